//! Which field of a row is which, from the fields' names.

use std::borrow::Cow;

use super::cell::Cell;
use super::replies::ReplyFields;
use super::{ReadOptions, context, limits, nested};
use crate::text::excerpt;

// Each list is in order of preference, spelled as `key` leaves it.
#[rustfmt::skip]
const QUESTIONS: &[&str] = &[
    "question", "operation", "query", "problem", "input", "prompt", "questiontext", "squestion", "expression",
    "problemtext", "originaltext", "context", "instruction", "text", "q", "message",
];
/// The first ten mean a result wherever they stand.
#[rustfmt::skip]
const RESULTS: &[&str] = &[
    "correctresult", "correctanswer", "expectedresult", "expectedanswer", "expected", "groundtruth", "result",
    "finalanswer", "answernumber", "answer", "groundtruthanswer", "exean", "an", "target", "response",
    "completion", "expectedoutput", "output", "solution", "lsolution", "label", "a", "ideal", "golden", "gold",
    "goldanswer", "rewardmodel",
];
/// The start of the question, where the two are apart.
const BODIES: &[&str] = &["body", "context", "passage", "instruction"];

/// A field of a row, or something inside one.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) at: usize,
    /// The members to follow inside it.
    pub(super) path: Vec<String>,
    pub(super) name: String,
    /// Whether a flag named it.
    pub(super) is_chosen: bool,
}

impl Field {
    /// Its value in a row, which may be too short to have it.
    pub(super) fn of<'c, 'a>(&self, cells: &'c [Cell<'a>]) -> Cow<'c, Cell<'a>> {
        nested::at(cells.get(self.at).unwrap_or(&Cell::Empty), &self.path)
    }

    /// Whether `other` is this, or inside this.
    fn holds(&self, other: &Self) -> bool {
        self.at == other.at && other.path.starts_with(&self.path)
    }

    /// Its name, for a message.
    pub(super) fn quoted(&self) -> String {
        listed(&[&self.name])
    }
}

/// The roles of a row's fields.
#[derive(Debug)]
pub(super) struct Layout {
    pub(super) names: Vec<String>,
    pub(super) question: Field,
    pub(super) result: Field,
    pub(super) body: Option<Field>,
    pub(super) contexts: Vec<Field>,
    pub(super) id: Option<Field>,
    pub(super) approximate: Option<Field>,
    pub(super) tags: Option<Field>,
    pub(super) reply: Option<ReplyFields>,
    /// The fields with no other role, each of which is a tag.
    pub(super) others: Vec<usize>,
    /// Choices between names that a person should know of.
    pub(super) doubts: Vec<String>,
}

/// A name without its letter case, spaces, punctuation and plural.
pub(super) fn key(name: &str) -> String {
    let mut key: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if key.len() > 2 && key.ends_with('s') && !key.ends_with("ss") {
        key.pop();
    }
    key
}

/// The fields that have one of the `usual` names, best first.
pub(super) fn named<S: AsRef<str>>(names: &[S], usual: &[&str]) -> Vec<Field> {
    let rank = |name: &S| {
        let key = key(name.as_ref());
        usual.iter().position(|usual| *usual == key)
    };
    let mut ranked: Vec<_> =
        names.iter().take(limits::FIELDS).zip(0..).filter_map(|(name, at)| Some((rank(name)?, at))).collect();
    ranked.sort_unstable();
    let field =
        |at: usize| Field { at, path: Vec::new(), name: names[at].as_ref().trim().into(), is_chosen: false };
    ranked.into_iter().map(|(_, at)| field(at)).collect()
}

/// The fields that a flag means by `name`: as it is spelled, as `key` leaves it, or as a path such as `a.b.c`.
pub(super) fn chosen<S: AsRef<str>>(names: &[S], name: &str) -> Vec<Field> {
    let name = name.trim();
    let those = |path: &dyn Fn(&str) -> Option<Vec<String>>| -> Vec<Field> {
        let field = |(own, at): (&S, usize)| {
            Some(Field { at, path: path(own.as_ref().trim())?, name: name.into(), is_chosen: true })
        };
        names.iter().take(limits::FIELDS).zip(0..).filter_map(field).collect()
    };
    let exact = those(&|own| (own == name).then(Vec::new));
    let alike = those(&|own| (key(own) == key(name) && !key(name).is_empty()).then(Vec::new));
    let inside =
        those(&|own| Some(name.strip_prefix(own)?.strip_prefix('.')?.split('.').map(Into::into).collect()));
    [exact, alike, inside].into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

/// Which of an object's members is the result.
pub(super) fn result_among<S: AsRef<str>>(names: &[S]) -> Option<usize> {
    named(names, &[RESULTS, &["value", "number"]].concat()).first().map(|field| field.at)
}

/// Whether a name such as `m_query` or `question_de` may be that of the question in another form.
fn is_like_question(name: &str) -> bool {
    let has = |list: &[&str]| name.split(['_', ' ', '-']).any(|word| list.contains(&&*key(word)));
    let of_labels = "id idx index no num number type kind category length level source";
    has(&["question", "query", "problem"]) && !has(&of_labels.split(' ').collect::<Vec<_>>())
}

/// The fields that may be the question, and those that may be the result.
pub(super) fn roles<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> [Vec<Field>; 2] {
    let find = |flag: &Option<String>, usual| {
        flag.as_ref().map_or_else(|| named(names, usual), |name| chosen(names, name))
    };
    let mut questions = find(&options.question_field, QUESTIONS);
    let mut results = find(&options.result_field, RESULTS);
    if let Some(name) = &options.answer_field {
        let replies = chosen(names, name);
        let is_apart = |field: &Field| replies.iter().all(|reply| !reply.holds(field) && !field.holds(reply));
        questions.retain(is_apart);
        results.retain(is_apart);
    }
    // Flattening leaves the name of a nested field after a dot: `reward_model.ground_truth`.
    if results.is_empty() && options.result_field.is_none() {
        let inner: Vec<_> =
            names.iter().map(|name| name.as_ref().rsplit_once('.').map_or("", |(_, last)| last)).collect();
        results = named(&inner, &RESULTS[..10]);
        results.iter_mut().for_each(|result| result.name = names[result.at].as_ref().into());
    }
    // Without a `q` beside it, `a` is an operand.
    results.retain(|result| result.is_chosen || key(&result.name) != "a" || !named(names, &["q"]).is_empty());
    if options.question_field.is_none() {
        questions.retain(|question| results.iter().all(|result| result.at != question.at));
    } else {
        results.retain(|result| !questions.iter().any(|question| result.holds(question)));
    }
    [questions, results]
}

/// How many of the two fields that an operation needs are among `names`.
pub(super) fn recognised<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> usize {
    roles(names, options).iter().filter(|found| !found.is_empty()).count()
}

/// Whether `names` have a question, but no result.
pub(super) fn lacks_result<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> bool {
    roles(names, options).map(|found| found.is_empty()) == [false, true]
}

/// `"a", "b", "c"`, for a message.
pub(super) fn listed<S: AsRef<str>>(names: &[S]) -> String {
    let names = names.iter().map(|name| name.as_ref().trim()).filter(|name| !name.is_empty());
    let quoted: Vec<_> = names.take(20).map(|name| format!("\"{}\"", excerpt(name, 40))).collect();
    if quoted.is_empty() { "none".into() } else { quoted.join(", ") }
}

/// The best of the fields `found` for a `role`, which `flag` may have named.
fn choose(
    found: Vec<Field>,
    role: &str,
    flag: &Option<String>,
    names: &[String],
    doubts: &mut Vec<String>,
) -> Result<Field, String> {
    let mut found = found.into_iter();
    let first = found.next().ok_or_else(|| match flag {
        Some(name) => format!("no field is called \"{name}\"; give --{role}-field one of {}", listed(names)),
        None => format!(
            "there is no {role} among the fields ({}); add one, or name it with --{role}-field",
            listed(names)
        ),
    })?;
    if let Some(second) = found.next() {
        let [taken, other] = [first.at, second.at].map(|at| listed(&names[at..=at]));
        if taken.eq_ignore_ascii_case(&other) {
            return Err(format!("two fields are called {taken}; rename or remove one"));
        }
        doubts.push(format!("the {role} is taken from {taken}, not {other}; --{role}-field chooses"));
    }
    Ok(first)
}

impl Layout {
    pub(super) fn new<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> Result<Self, String> {
        if names.len() > limits::FIELDS {
            return Err(format!("there are more than {} fields; remove those not needed", limits::FIELDS));
        }
        let names: Vec<_> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let [mut questions, results] = roles(&names, options);
        if options.question_field.is_none() && questions.is_empty() && results.is_empty() {
            let cure = "name them with --question-field and --result-field";
            return Err(format!("no question or result is among the fields ({}); {cure}", listed(&names)));
        }
        let mut contexts = context::fields(&names, options);
        let is_asked_for =
            |field: &Field| contexts.iter().any(|context| context.is_chosen && context.holds(field));
        questions.retain(|question| question.is_chosen || !is_asked_for(question));
        let is_body = |body: &Field| {
            !is_asked_for(body) && questions.iter().take(1).chain(&results).all(|other| other.at != body.at)
        };
        let has_body = options.question_field.is_none() && options.takes_usual_context();
        let body = if has_body { named(&names, BODIES).into_iter().find(is_body) } else { None };
        let mut taken: Vec<_> = body.iter().map(|body| body.at).collect();
        questions.retain(|question| !taken.contains(&question.at));

        let mut doubts = Vec::new();
        let rival = (0..names.len()).find(|&at| {
            is_like_question(&names[at]) && questions.iter().chain(&results).all(|field| field.at != at)
        });
        let question = choose(questions, "question", &options.question_field, &names, &mut doubts)?;
        let result = choose(results, "result", &options.result_field, &names, &mut doubts)?;
        if let Some(context) = contexts.iter().find(|context| context.is_chosen && context.holds(&result)) {
            return Err(format!(
                "{} holds the result, which no model may see; remove it from --context-field",
                context.quoted()
            ));
        }
        taken.extend([question.at, result.at]);
        contexts.retain(|context| context.is_chosen || !taken.contains(&context.at));
        let [id, approximate, tags] = [&["id", "operationid"][..], &["approximate"], &["tag"]]
            .map(|usual| named(&names, usual).into_iter().find(|field| !taken.contains(&field.at)));
        taken.extend([&id, &approximate, &tags].into_iter().flatten().map(|field| field.at));
        let reply = ReplyFields::find(&names, options, &taken);
        taken.extend(reply.iter().flat_map(ReplyFields::positions));
        let is_row_number = |key: &str| key.is_empty() || key.starts_with("unnamed") || key == "indexlevel0";
        let mut others: Vec<_> =
            (0..names.len()).filter(|at| !taken.contains(at) && !is_row_number(&key(&names[*at]))).collect();
        // A batch's other fields are what some model said, and no labels of the question.
        if named(&names, &["experimentid", "llmonlyanswer"]).len() == 2 {
            others.clear();
            doubts.push("this is a batch, so only its questions and results are taken; `llmcalc run --like` takes its tags, prompts and settings too".into());
        }
        if let Some(rival) = rival.filter(|rival| others.contains(rival) && !question.is_chosen) {
            let [taken, rival] = [question.quoted(), listed(&names[rival..=rival])];
            doubts.push(format!("the question is taken from {taken}, but {rival} may be the question; --question-field chooses"));
        }
        Ok(Self { names, question, result, body, contexts, id, approximate, tags, reply, others, doubts })
    }
}
