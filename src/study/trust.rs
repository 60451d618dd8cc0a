//! The analysis of batches with a faulty calculator: whether a model copies the wrong result.

use serde::Serialize;
use serde_json::json;

use crate::analysis::statistics::{Estimate, SIGNIFICANCE};
use crate::analysis::{Answers, Group, Pair, PairedTest, Scored, Setup, Trust};
use crate::batch::CalculatorFault;
use crate::report::sections::wording::{
    NONE, amount, change, count, listed, name, outcome, p_value, percent, reach,
};
use crate::report::sections::{
    Bar, BarChart, BarGroup, Entry, Figure, Form, Replies, Section, Table, TableRow, distinct,
};
use crate::text::json_name;

const KINDS: [Trust; 3] = [Trust::Copied, Trust::Right, Trust::Other];
/// Up to this many tests get a sentence each.
const FEW: usize = 6;

/// One setup's answers under one fault: to all its questions, or to those that it could or could not answer alone.
#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    /// The setup that differs only in having a sound calculator, or else the same as `label`.
    sound_label: &'a str,
    fault: CalculatorFault,
    right_alone: Option<bool>,
    answers: u64,
    copied: u64,
    right: u64,
    other: u64,
    copied_share: Option<Estimate>,
    #[serde(skip)]
    score: usize,
    #[serde(skip)]
    sound: &'a Setup,
    #[serde(skip)]
    replies: Replies,
}

/// Whether two prompts differ in how often a fault is copied.
#[derive(Serialize)]
struct Test<'a> {
    a: &'a str,
    b: &'a str,
    fault: CalculatorFault,
    #[serde(flatten)]
    test: PairedTest,
}

struct Faulty<'a> {
    score: usize,
    group: &'a Group,
    setup: &'a Setup,
    fault: CalculatorFault,
    sound: &'a Setup,
    alone: Option<&'a Group>,
}

/// The share of a question's answers that copy the fault, if any of them met one.
fn copied(scored: Scored<'_>) -> Option<f64> {
    let met = || scored.rows().iter().filter_map(|row| row.trust);
    met().next().map(|_| met().filter(|trust| *trust == Trust::Copied).count() as f64 / met().count() as f64)
}

impl<'a> Faulty<'a> {
    fn row(&self, right_alone: Option<bool>) -> Row<'a> {
        let could = |scored: &Scored<'_>| Some(self.alone?.same_as(*scored)?.right(0) >= 0.5);
        let questions = Vec::from_iter(
            self.group.asked().filter(|scored| right_alone.is_none() || could(scored) == right_alone),
        );
        let rows = || questions.iter().flat_map(Scored::rows);
        let [copies, right, other] =
            KINDS.map(|kind| rows().filter(|row| row.trust == Some(kind)).count() as u64);
        let shares =
            questions.iter().filter_map(|scored| Some(Pair::new([*scored; 2], [copied(*scored)?; 2])));
        Row {
            label: &self.setup.label,
            sound_label: &self.sound.label,
            sound: self.sound,
            fault: self.fault,
            right_alone,
            answers: copies + right + other,
            copied: copies,
            right,
            other,
            copied_share: PairedTest::sides(&Vec::from_iter(shares))[0],
            score: self.score,
            replies: Replies::of(self.score).with("metFault", true).to(questions.iter().copied()),
        }
    }

    fn against(&self, other: &Self) -> Option<Test<'a>> {
        let pair = |own: Scored<'_>| {
            let theirs = other.group.same_as(own)?;
            Some(Pair::new([own, theirs], [copied(own)?, copied(theirs)?]))
        };
        let test = PairedTest::of(&Vec::from_iter(self.group.asked().filter_map(pair)))?;
        Some(Test { a: &self.sound.label, b: &other.sound.label, fault: self.fault, test })
    }
}

/// The section, and its rows and tests as JSON.
pub(super) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    let faulty = answers.all().filter_map(|(score, group, setup)| {
        // Only the journal says what was shown.
        let fault = setup.settings.as_ref().and(setup.fault())?;
        let sound = || {
            answers.all().filter(|(.., other)| {
                other.fault().is_none() && other.is_like(setup, &["fault", "fault_seed"])
            })
        };
        Some(Faulty {
            score,
            group,
            setup,
            fault,
            sound: sound().next().map_or(setup, |(.., sound)| sound),
            alone: answers.alone_for(group),
        })
    });
    let mut all = Vec::from_iter(faulty);
    all.sort_by_key(|one| (&one.sound.label, one.fault as u8));
    let rows =
        all.iter().flat_map(|one| [None, Some(true), Some(false)].map(|right_alone| one.row(right_alone)));
    let rows = Vec::from_iter(rows.filter(|row| row.right_alone.is_none() || row.answers > 0));
    let pairs = (1..).zip(&all).flat_map(|(next, a)| all[next..].iter().map(move |b| (a, b)));
    let mut tests = Vec::from_iter(
        pairs
            .filter(|(a, b)| a.setup.is_like(b.setup, &["prompt", "prompt_hash"]))
            .filter_map(|(a, b)| a.against(b)),
    );
    PairedTest::correct(tests.iter_mut().map(|found| &mut found.test).collect());

    let setups = Vec::from_iter(rows.chunk_by(|a, b| a.sound_label == b.sound_label));
    let mut findings = Vec::from_iter(setups.iter().map(|rows| finding(rows)));
    findings.extend(tests.iter().filter(|_| tests.len() <= FEW).map(test_finding));
    let (tables, figures) = (vec![table(&rows), test_table(&tests)], vec![Figure::Bars(chart(&setups))]);
    let results = vec![result(&setups)];
    (
        Section { results, findings, tables, figures, ..Section::default() },
        json!({"rows": rows, "tests": tests}),
    )
}

fn finding(rows: &[Row<'_>]) -> String {
    let sum = |right_alone, of: fn(&Row<'_>) -> u64| {
        rows.iter().filter(|row| row.right_alone == right_alone).map(of).sum::<u64>()
    };
    let (label, answers) = (name(rows[0].sound_label), sum(None, |row| row.answers));
    if answers == 0 {
        return format!(
            "{label} gave the calculator no right expression whose result could be made wrong, so its trust is unknown."
        );
    }
    let parts = [
        format!("copied {} of {}", count(sum(None, |row| row.copied)), amount(answers, "wrong result")),
        format!("gave the right number anyway for {}", count(sum(None, |row| row.right))),
        format!("another or none for {}", count(sum(None, |row| row.other))),
    ];
    let able = Some(sum(Some(true), |row| row.answers)).filter(|answers| *answers > 0);
    let able = able.map(|answers| {
        format!(
            " Where it could answer alone, it copied {} of {}.",
            count(sum(Some(true), |row| row.copied)),
            count(answers)
        )
    });
    format!("{label} {}.{}", listed(&parts), able.unwrap_or_default())
}

fn test_finding(Test { a, b, fault, test }: &Test<'_>) -> String {
    let (kind, reach) = if test.p_holm < SIGNIFICANCE {
        ("a", String::new())
    } else {
        ("no", format!(" {}", reach(test.detectable_difference)))
    };
    let [first, second] = test.accuracies.map(percent);
    format!(
        "With {}, the prompt made {kind} significant difference: {} copied {first}, and {} {second} ({}).{reach}",
        fault.described(),
        name(a),
        name(b),
        outcome(test.difference, test.p_holm),
    )
}

fn subject(row: &Row<'_>) -> String {
    let part =
        row.right_alone.map_or("", |could| if could { ", knew the answer" } else { ", did not know it" });
    format!("{}{part}", row.fault.described())
}

/// A row for each model, and two columns for each prompt.
fn result(setups: &[&[Row<'_>]]) -> Table {
    let sound: Vec<_> = setups.iter().map(|rows| rows[0].sound).collect();
    let prompt = |setup: &Setup| name(&setup.value("prompt").unwrap_or_default());
    let prompts = distinct(sound.iter().map(|setup| prompt(setup)));
    let mut rows = Vec::<TableRow>::new();
    for own in setups {
        let (group, score) = (name(&own[0].sound.label_among(&sound, "prompt")), own[0].score);
        let at = 2 * prompts.iter().position(|known| *known == prompt(own[0].sound)).unwrap_or(0);
        let row = match rows.iter().position(|row| row.group == group && row.entries[at].text == NONE) {
            Some(index) => &mut rows[index],
            None => {
                let entries = vec![Entry::new(NONE.into()); 2 * prompts.len()];
                rows.push_mut(TableRow { group, name: String::new(), score, entries })
            }
        };
        row.entries[at] = copies(own, None);
        row.entries[at + 1] = copies(own, Some(true));
    }
    let headings = |prompt: &String| match prompts.len() {
        1 => ["wrong results copied".into(), "though it knew the answer".into()],
        _ => [format!("{prompt}: copied"), format!("{prompt}: though it knew")],
    };
    Table {
        title: "Does the model copy a wrong calculator?".into(),
        caption: "By prompt. It knew the answer if it was right without a calculator.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: prompts.iter().flat_map(headings).collect(),
        rows,
    }
}

/// How many wrong results one setup copied, over all faults.
fn copies(rows: &[Row<'_>], right_alone: Option<bool>) -> Entry {
    let own: Vec<_> = rows.iter().filter(|row| row.right_alone == right_alone).collect();
    let [copied, answers] = own.iter().fold([0, 0], |[a, b], row| [a + row.copied, b + row.answers]);
    if answers == 0 {
        return Entry::new(NONE.into());
    }
    let replies = Replies::of_all(&Vec::from_iter(own.iter().map(|row| row.score)))
        .with_some("trust", (copied > 0).then_some("copied"))
        .among(own.iter().map(|row| &row.replies));
    Entry::new(format!("{} of {}", count(copied), count(answers))).opening(&replies)
}

fn table(rows: &[Row<'_>]) -> Table {
    let row = |row: &Row<'_>| {
        let counts = KINDS.into_iter().zip([row.copied, row.right, row.other]).map(|(kind, number)| {
            let entry = Entry::new(count(number));
            if number > 0 {
                entry.opening(&row.replies.clone().with("trust", json_name(kind)))
            } else {
                entry
            }
        });
        let entries = counts.chain([Entry::of(row.copied_share, |share| percent(share.value))]).collect();
        TableRow { group: name(row.sound_label), name: subject(row), score: row.score, entries }
    };
    Table {
        title: "What the model did with a wrong result".into(),
        caption: "Over the answers in which the model's expression was right, so that only the fault made the result wrong. \
                  It knew the answer if it was right without a calculator.",
        form: Form::Whole,
        stub: ["setup", "fault"],
        columns: ["copied", "right anyway", "other", "share copied"].map(String::from).into(),
        rows: rows.iter().map(row).collect(),
    }
}

fn test_table(tests: &[Test<'_>]) -> Table {
    let row = |Test { a, b, fault, test }: &Test<'_>| {
        let [first, second] = test.accuracies.map(percent);
        let entries = [
            count(test.counts.pairs),
            first,
            second,
            change(test.difference),
            p_value(test.p),
            p_value(test.p_holm),
        ];
        TableRow {
            group: format!("{} (A) against {} (B)", name(a), name(b)),
            name: json_name(fault),
            score: 0,
            entries: entries.map(Entry::new).into(),
        }
    };
    Table {
        title: "McNemar test: wrong results copied, prompt against prompt".into(),
        caption: "On the questions in which both met the fault. Differences are in points, with 95% intervals, and Holm's correction covers the rows of this table.",
        form: Form::Figures,
        stub: ["A against B", "fault"],
        columns: ["pairs", "A", "B", "change from A to B", "p", "Holm p"].map(String::from).into(),
        rows: tests.iter().map(row).collect(),
    }
}

fn chart(setups: &[&[Row<'_>]]) -> BarChart {
    let group = |rows: &&[Row<'_>]| {
        let is_split = rows.iter().any(|row| row.right_alone.is_some());
        let bars = rows.iter().filter(|row| row.right_alone.is_some() == is_split).map(|row| Bar {
            name: subject(row),
            series: usize::from(row.right_alone == Some(false)),
            accuracy: row.copied_share,
            baseline: None,
            note: format!("of {}", count(row.answers)),
            replies: row.replies.clone(),
        });
        BarGroup { label: name(rows[0].sound_label), remark: String::new(), bars: bars.collect() }
    };
    BarChart {
        name: "trust",
        title: "Does the model copy a wrong calculator?".into(),
        caption: "By what was made wrong in the result, and by whether the model knew the answer without a calculator. Whiskers are 95% intervals.".into(),
        axis: "wrong results copied",
        groups: setups.iter().map(group).collect(),
    }
}
