//! What a report says of each setup against the baseline.

use super::wording::{self, NONE, amount, count, name};
use super::{Entry, Form, Table, TableRow};
use crate::analysis::Summary;
use crate::analysis::gate::BaselineTest;
use crate::analysis::statistics::Decision;
use crate::text::excerpt;

/// The most questions that are listed for one setup, of those that it lost and of those that it gained.
const MOST_LISTED: usize = 5;

fn subject(summary: &Summary, test: &BaselineTest) -> String {
    wording::score(summary, &summary.scores[test.scores[1]])
}

pub(super) fn verdicts(summary: &Summary) -> Option<Table> {
    let first = summary.verdicts.first()?;
    let is_one = summary.verdicts.iter().all(|test| test.baseline == first.baseline);
    let row = |test: &BaselineTest| {
        let counts = test
            .test
            .as_ref()
            .map(|paired| Entry::pairs(paired, test.scores, (0, false), &[], ["baseline", "this"]));
        let mut entries = Vec::from(counts.unwrap_or(["0", NONE, NONE].map(|text| Entry::new(text.into()))));
        entries.push(Entry::of(test.difference, wording::change));
        entries.extend(test.verdict.map(|verdict| {
            Entry::new(match (verdict, test.questions_to_settle) {
                (Decision::Pass, _) => "pass".into(),
                (Decision::Worse, _) => "worse".into(),
                (Decision::Undecided, Some(needed)) => format!("undecided: ask {}", count(needed)),
                (Decision::Undecided, None) => "undecided".into(),
            })
        }));
        let against = if is_one { String::new() } else { format!(" against {}", name(&test.baseline)) };
        TableRow {
            group: subject(summary, test) + &against,
            name: String::new(),
            score: test.scores[1],
            entries,
        }
    };
    let mut columns =
        ["questions", "lost", "gained", "change in points (95% interval)"].map(String::from).to_vec();
    columns.extend(summary.max_drop.map(|_| "verdict".into()));
    let allowed = summary
        .max_drop
        .map(|points| format!(", which each may trail by {points} points"))
        .unwrap_or_default();
    Some(Table {
        title: format!(
            "Against {}{allowed}",
            if is_one { name(&first.baseline) } else { "the baseline".into() }
        ),
        caption: match summary.max_drop {
            Some(_) => {
                "Pass: a larger drop is ruled out. Worse: a drop is shown. Undecided: neither, until about so many questions are asked in all."
            }
            None => "Over the questions that both answered.",
        },
        form: Form::Whole,
        stub: ["setup", ""],
        columns,
        rows: summary.verdicts.iter().map(row).collect(),
    })
}

/// The first few of the questions that flipped, which fit on a screen.
pub(super) fn first_flipped(summary: &Summary) -> Option<Table> {
    let most = (MOST_LISTED / summary.verdicts.len().max(1)).max(1);
    listed(summary, |questions| questions.iter().take(most).map(|text| excerpt(text, 60)).collect())
}

pub(super) fn flipped(summary: &Summary) -> Option<Table> {
    listed(summary, |questions| {
        let mut names: Vec<_> = questions.iter().take(MOST_LISTED).map(|text| excerpt(text, 60)).collect();
        if questions.len() > MOST_LISTED {
            names.push(format!("and {}", amount((questions.len() - MOST_LISTED) as u64, "more question")));
        }
        names
    })
}

/// A row for each of the `names` of each setup's lost questions, and of those that it gained.
fn listed(summary: &Summary, names: impl Fn(&[String]) -> Vec<String>) -> Option<Table> {
    let mut rows = Vec::new();
    for test in &summary.verdicts {
        for (change, questions) in [("lost", &test.lost), ("gained", &test.gained)] {
            let entries = vec![Entry::new(change.into())];
            let (group, score) = (subject(summary, test), test.scores[1]);
            rows.extend(names(questions).into_iter().map(|name| TableRow {
                group: group.clone(),
                name,
                score,
                entries: entries.clone(),
            }));
        }
    }
    (!rows.is_empty()).then(|| Table {
        title: "Questions that flipped against the baseline".into(),
        caption: "These are the shortest. --json and the page have them all.",
        form: Form::Figures,
        stub: ["setup", "question"],
        columns: vec!["change".into()],
        rows,
    })
}
