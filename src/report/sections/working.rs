//! What the equations in the answers show.

use super::tables::{of_breakdowns, out_of};
use super::wording::{self, amount, count, listed, manner, name};
use super::{Entry, Form, Table, TableRow, distinct};
use crate::analysis::Summary;
use crate::analysis::score::Score;

/// For a score that has a false equation.
pub(super) fn finding(score: &Score, names_mode: bool) -> Option<String> {
    let working = &score.working;
    let [slipped, holding, unchecked] = [0, 1, 2].map(|kind| working.wrong_answers.0[kind].2);
    let mode = if names_mode { format!(" {}", manner(score.mode)) } else { String::new() };
    let mut sentence = format!(
        "{} wrote {} among {} that could be checked{mode}.",
        name(&score.label),
        amount(working.false_equations, "false equation"),
        count(working.equations)
    );
    if score.wrong > 0 {
        let kinds = [(slipped, "a false one"), (holding, "only true ones"), (unchecked, "none to check")];
        let parts = kinds
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, kind)| format!("{} had {kind}", count(*number)));
        sentence +=
            &format!(" Of its {}, {}.", amount(score.wrong, "wrong answer"), listed(&Vec::from_iter(parts)));
    }
    if working.right_after_false_equation > 0 {
        sentence += &format!(
            " {} passed through a false one.",
            amount(working.right_after_false_equation, "right answer")
        );
    }
    (working.false_equations > 0).then_some(sentence)
}

pub(super) fn tables(summary: &Summary) -> Vec<Table> {
    vec![wrong_answers(summary), slips(summary)]
}

fn wrong_answers(summary: &Summary) -> Table {
    let caption = "By the equations in the reply and its reasoning. Where they all hold, the mistake is elsewhere: in \
                   the plan, in a copied number, or in a step that was not written as an equation.";
    let about = ("The working behind wrong answers", caption, Form::Counts);
    let mut table = of_breakdowns(summary, about, "working", |score| {
        let has_news = score.wrong > 0 || score.working.false_equations > 0;
        Some(&score.working.wrong_answers).filter(|_| has_news && score.working.equations > 0)
    });
    table.columns.push("right despite a false equation".into());
    for row in &mut table.rows {
        let lucky = summary.scores[row.score].working.right_after_false_equation;
        row.entries.push(Entry::count(lucky, "working", "right_after_false_equation"));
    }
    table
}

fn slips(summary: &Summary) -> Table {
    let mut scores: Vec<_> = summary.ranked().into_iter().flatten().collect();
    scores.retain(|(_, score)| score.working.false_equations > 0);
    let lengths = distinct(scores.iter().flat_map(|(_, score)| &score.working.slips).map(|part| part.digits));
    let mut rows = Vec::new();
    for (index, score) in scores {
        for parts in score.working.slips.chunk_by(|a, b| a.operator == b.operator) {
            let entry = |digits: &u16| {
                let part = parts.iter().find(|part| part.digits == *digits);
                Entry::of(part, |part| {
                    out_of(part.false_equations as f64 / part.equations as f64, part.equations)
                })
            };
            rows.push(TableRow {
                group: format!("{}, {}", name(&score.label), wording::mode(score.mode)),
                name: wording::operator(parts[0].operator).0,
                score: index,
                entries: lengths.iter().map(entry).collect(),
            });
        }
    }
    Table {
        title: "False equations by operator and operand length".into(),
        caption: "The share that is false, of the equations with one operator on two numbers. The length is that of the longer.",
        form: Form::Figures,
        stub: ["setup", "operator"],
        columns: lengths.iter().map(|digits| amount((*digits).into(), "digit")).collect(),
        rows,
    }
}
