//! Which field of a row is which, from the fields' names.

use super::{ReadOptions, limits};
use crate::text::excerpt;

// Each list is in order of preference, spelled as `key` leaves it.
const QUESTIONS: &[&str] = &[
    "question",
    "operation",
    "query",
    "problem",
    "input",
    "prompt",
    "questiontext",
    "squestion",
    "expression",
    "context",
    "instruction",
    "text",
    "q",
    "message",
];
const RESULTS: &[&str] = &[
    "correctresult",
    "correctanswer",
    "expectedresult",
    "expectedanswer",
    "expected",
    "groundtruth",
    "result",
    "finalanswer",
    "answernumber",
    "answer",
    "target",
    "response",
    "completion",
    "expectedoutput",
    "output",
    "solution",
    "lsolution",
    "label",
    "a",
    "ideal",
    "golden",
    "gold",
    "goldanswer",
    "rewardmodel",
];
/// What goes before the question, where the two are apart.
const BODIES: &[&str] = &["body", "context", "passage", "instruction"];
const IDS: &[&str] = &["id", "operationid"];

/// The positions of a row's fields.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) names: Vec<String>,
    pub(super) question: usize,
    pub(super) result: usize,
    /// The members to follow inside the question's field, and inside the result's.
    pub(super) paths: [Vec<String>; 2],
    pub(super) body: Option<usize>,
    pub(super) id: Option<usize>,
    pub(super) approximate: Option<usize>,
    pub(super) tags: Option<usize>,
    /// The fields with no other role, each of which is a tag.
    pub(super) others: Vec<usize>,
    /// Choices between names that a person should know of.
    pub(super) doubts: Vec<String>,
}

/// A name without its letter case, spaces, punctuation and plural.
fn key(name: &str) -> String {
    let mut key: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if key.len() > 2 && key.ends_with('s') && !key.ends_with("ss") {
        key.pop();
    }
    key
}

/// The fields that may have one role, best first.
fn candidates<S: AsRef<str>>(
    names: &[S],
    keys: &[String],
    chosen: Option<&str>,
    usual: &[&str],
) -> Vec<usize> {
    let with_key = |wanted: &str| (0..keys.len()).filter(|&at| keys[at] == wanted).collect::<Vec<_>>();
    let Some(chosen) = chosen else { return usual.iter().flat_map(|name| with_key(name)).collect() };
    let exact: Vec<_> = (0..names.len()).filter(|&at| names[at].as_ref().trim() == chosen.trim()).collect();
    let found = if exact.is_empty() && !key(chosen).is_empty() { with_key(&key(chosen)) } else { exact };
    if found.is_empty() {
        (0..keys.len()).filter(|&at| !path(names[at].as_ref(), Some(chosen)).is_empty()).collect()
    } else {
        found
    }
}

/// The members that lead from the field `name` to the `chosen` one: `a.b.c` is `b` and `c` from `a`.
fn path(name: &str, chosen: Option<&str>) -> Vec<String> {
    let inside = chosen.and_then(|chosen| chosen.trim().strip_prefix(name.trim())?.strip_prefix('.'));
    inside.map_or(Vec::new(), |inside| inside.split('.').map(Into::into).collect())
}

/// Which of an object's members is the result.
pub(super) fn result_among<S: AsRef<str>>(names: &[S]) -> Option<usize> {
    let keys = keys(names);
    RESULTS.iter().chain(&["value", "number"]).find_map(|usual| keys.iter().position(|key| key == usual))
}

/// Whether a name such as `m_query` or `question_de` may be that of the question in another form.
fn is_like_question(name: &str) -> bool {
    let has = |list: &[&str]| name.split(['_', ' ', '-']).any(|word| list.contains(&&*key(word)));
    has(&["question", "query", "problem"])
        && !has(&[
            "id", "idx", "index", "no", "num", "number", "type", "kind", "category", "length", "level",
            "source",
        ])
}

/// The fields that may be the question, and those that may be the result.
fn roles<S: AsRef<str>>(names: &[S], keys: &[String], options: &ReadOptions) -> (Vec<usize>, Vec<usize>) {
    let mut questions = candidates(names, keys, options.question_field.as_deref(), QUESTIONS);
    let mut results = candidates(names, keys, options.result_field.as_deref(), RESULTS);
    // Flattening leaves the name of a nested field after a dot: `reward_model.ground_truth`.
    if results.is_empty() && options.result_field.is_none() {
        let inner: Vec<_> = names
            .iter()
            .take(keys.len())
            .map(|name| name.as_ref().rsplit_once('.').map_or(String::new(), |(_, last)| key(last)))
            .collect();
        results = candidates(names, &inner, None, &RESULTS[..10]);
    }
    // Without a `q` beside it, `a` is an operand.
    if options.result_field.is_none() && !keys.iter().any(|key| key == "q") {
        results.retain(|&at| keys[at] != "a");
    }
    if options.question_field.is_none() {
        questions.retain(|at| !results.contains(at));
    } else if options.result_field.as_ref().is_none_or(|chosen| !chosen.contains('.')) {
        results.retain(|at| !questions.contains(at));
    }
    (questions, results)
}

fn keys<S: AsRef<str>>(names: &[S]) -> Vec<String> {
    names.iter().take(limits::FIELDS).map(|name| key(name.as_ref())).collect()
}

/// How many of the two fields that an operation needs are among `names`.
pub(super) fn recognised<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> usize {
    let (questions, results) = roles(names, &keys(names), options);
    usize::from(!questions.is_empty()) + usize::from(!results.is_empty())
}

/// Whether `names` have a question, but no result.
pub(super) fn lacks_result<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> bool {
    let (questions, results) = roles(names, &keys(names), options);
    !questions.is_empty() && results.is_empty()
}

/// `"a", "b", "c"`, for a message.
pub(super) fn listed<S: AsRef<str>>(names: &[S]) -> String {
    let names = names.iter().map(|name| name.as_ref().trim()).filter(|name| !name.is_empty());
    let quoted: Vec<_> = names.take(20).map(|name| format!("\"{}\"", excerpt(name, 40))).collect();
    if quoted.is_empty() { "none".into() } else { quoted.join(", ") }
}

impl Layout {
    pub(super) fn new<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> Result<Self, String> {
        if names.len() > limits::FIELDS {
            return Err(format!("there are more than {} fields; remove those not needed", limits::FIELDS));
        }
        let keys = keys(names);
        let (mut questions, results) = roles(names, &keys, options);
        let named = |usual: &[&str]| candidates(names, &keys, None, usual);
        let mut bodies = named(BODIES).into_iter().filter(|at| !results.contains(at));
        let body = bodies.find(|at| options.question_field.is_none() && questions.first() != Some(at));
        questions.retain(|at| Some(*at) != body);

        let mut doubts = Vec::new();
        let mut choose = |found: &[usize], role: &str, chosen: &Option<String>| {
            let name = |at: usize| excerpt(names[at].as_ref().trim(), 40);
            match (found, chosen) {
                ([], Some(chosen)) => Err(format!(
                    "no field is called \"{chosen}\"; give --{role}-field one of {}",
                    listed(names)
                )),
                ([], None) => Err(format!(
                    "there is no {role} among the fields ({}); add one, or name it with --{role}-field",
                    listed(names)
                )),
                (&[first, second, ..], _) if name(first).eq_ignore_ascii_case(&name(second)) => {
                    Err(format!("two fields are called \"{}\"; rename or remove one", name(first)))
                }
                (&[first, ref rest @ ..], _) => {
                    doubts.extend(rest.first().map(|&second| {
                        let (first, second) = (name(first), name(second));
                        format!(
                            "the {role} is taken from \"{first}\", not \"{second}\"; --{role}-field chooses"
                        )
                    }));
                    Ok(first)
                }
            }
        };
        let question = choose(&questions, "question", &options.question_field);
        let (question, result) = match (question, choose(&results, "result", &options.result_field)) {
            (Err(_), Err(_))
                if options.question_field.is_none() && questions.is_empty() && results.is_empty() =>
            {
                return Err(format!(
                    "no question or result is among the fields ({}); name them with --question-field and --result-field",
                    listed(names)
                ));
            }
            (question, result) => (question?, result?),
        };
        let free = |at: &usize| ![Some(question), Some(result), body].contains(&Some(*at));
        let [id, approximate, tags] =
            [IDS, &["approximate"], &["tag"]].map(|usual| named(usual).into_iter().find(free));
        let is_row_number =
            |at: usize| keys[at].is_empty() || keys[at].starts_with("unnamed") || keys[at] == "indexlevel0";
        // A batch's other fields are what some model said, and no labels of the question.
        let is_batch =
            ["experimentid", "llmonlyanswer"].iter().all(|field| keys.iter().any(|key| key == field));
        if is_batch {
            doubts.push("this is a batch, so only its questions and results are taken; `llmcalc run --like` takes its tags, prompts and settings too".into());
        }
        let others: Vec<_> = (0..names.len())
            .filter(|&at| {
                free(&at) && ![id, approximate, tags].contains(&Some(at)) && !is_row_number(at) && !is_batch
            })
            .collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let rival = others.iter().find(|at| !questions.contains(at) && is_like_question(&names[**at]));
        if let Some(&rival) = rival.filter(|_| options.question_field.is_none()) {
            let [taken, rival] = [question, rival].map(|at| listed(&names[at..=at]));
            doubts.push(format!("the question is taken from {taken}, but {rival} may be the question; --question-field chooses"));
        }
        let paths = [(question, &options.question_field), (result, &options.result_field)]
            .map(|(at, chosen)| path(&names[at], chosen.as_deref()));
        Ok(Self { names, question, result, paths, body, id, approximate, tags, others, doubts })
    }

    /// Whether the question is an `input` that goes with an `instruction`.
    pub(super) fn is_instructed(&self) -> bool {
        self.body.is_some_and(|body| key(&self.names[body]) == "instruction")
            && key(&self.names[self.question]) == "input"
    }

    /// The name of the field at `position`, for a message.
    pub(super) fn name(&self, position: usize) -> String {
        listed(&self.names[position..=position])
    }
}
