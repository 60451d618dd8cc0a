//! What a report says of searches.

use serde::Serialize;
use serde_json::json;

use super::posterior::{LEVELS, Posterior, counts};
use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, ByOperator, operator_order};
use crate::batch::Mode;
use crate::report::sections::wording::{self, amount, count, listed, manner, name};
use crate::report::sections::{
    Curve, CurveChart, Entry, Figure, Form, Guide, Highlight, MAX_CURVES, Section, Table, TableRow, distinct,
};
use crate::spec::Search;

/// Up to this many searches get a sentence each.
const FEW: usize = 12;

/// The search of one setup, mode and operator.
struct Found<'a> {
    label: &'a str,
    mode: Mode,
    score: usize,
    part: ByOperator,
    posterior: Posterior,
    /// At each of [`LEVELS`].
    limits: [Limit; 2],
}

#[derive(Clone, Copy)]
struct Limit {
    outcome: Course,
    digits: Estimate,
    longest: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Course {
    Found,
    FailsFromOneDigit,
    NeverBreaks,
}

impl Limit {
    fn new(digits: Estimate, longest: u32) -> Self {
        let outcome = match digits.value {
            ..1.0 => Course::FailsFromOneDigit,
            length if length > longest.into() => Course::NeverBreaks,
            _ => Course::Found,
        };
        Self { outcome, digits, longest }
    }

    /// The end of the interval that lies among the lengths that can be asked, where the estimate does not.
    fn bound(self) -> Option<f64> {
        match self.outcome {
            Course::Found => None,
            Course::FailsFromOneDigit => Some(self.digits.high).filter(|high| *high >= 1.05),
            Course::NeverBreaks => Some(self.digits.low).filter(|low| *low < self.longest.into()),
        }
    }

    /// Such as `at 4.4 digits (4.1–4.7)`.
    fn place(self) -> String {
        let (Estimate { value, low, high }, longest) = (self.digits, amount(self.longest.into(), "digit"));
        let doubt = self
            .bound()
            .map(|bound| format!(" (or as {} as {bound:.1})", if value < 1.0 { "late" } else { "early" }));
        match self.outcome {
            Course::Found => format!("at {value:.1} digits ({low:.1}–{high:.1})"),
            Course::FailsFromOneDigit => format!("from one digit{}", doubt.unwrap_or_default()),
            Course::NeverBreaks => format!("at no length up to {longest}{}", doubt.unwrap_or_default()),
        }
    }
}

impl Found<'_> {
    fn operator(&self) -> String {
        wording::operator(&self.part.operator).0
    }

    fn sentence(&self) -> String {
        let course = match self.limits {
            [first, _] if first.outcome == Course::NeverBreaks => {
                format!("never breaks: it falls below 90% {}", first.place())
            }
            [_, half] if half.outcome == Course::FailsFromOneDigit => {
                format!("fails: it is below 50% {}", half.place())
            }
            [first, half] => format!("falls below 90% {}, and below 50% {}", first.place(), half.place()),
        };
        format!("At {} {}, {} {course}.", self.operator(), manner(self.mode), name(self.label))
    }
}

/// The section for the batches that searches made, and its rows as JSON.
pub(in crate::study) fn analyse(answers: &Answers) -> (Section, serde_json::Value) {
    let mut all = Vec::new();
    for (score, group, setup) in answers.all().filter(|(.., setup)| setup.is_adaptive()) {
        for part in answers.by_operator(group) {
            let asked = part.by_digits.last().map_or(0, |(digits, _)| u32::from(*digits));
            let search = setup.study.as_ref().and_then(|study| study.search().ok()?);
            let longest = asked.max(search.map_or(Search::MAX_DIGITS, |search| search.max_digits).into());
            let posterior = Posterior::of(counts(&part));
            let limits = LEVELS.map(|level| Limit::new(posterior.limit(level), longest));
            all.push(Found { label: &setup.label, mode: group.mode, score, part, posterior, limits });
        }
    }
    let rows = all.iter().flat_map(|found| {
        LEVELS.into_iter().zip(found.limits).map(|(level, limit)| {
            json!({
                "label": found.label, "mode": found.mode, "operator": found.part.operator, "level": level,
                "outcome": limit.outcome, "digits": (limit.outcome == Course::Found).then_some(limit.digits),
                "bound": limit.bound(), "max_digits": limit.longest, "questions": found.part.slice.tally.questions,
            })
        })
    });
    let findings = match all.len() {
        ..=FEW => all.iter().map(Found::sentence).collect(),
        searches => vec![format!(
            "The table of limits has the lengths that {} found.",
            amount(searches as u64, "search")
        )],
    };
    let (tables, figures) = (vec![table(&all)], vec![Figure::Curves(chart(&all))]);
    (
        Section { highlights: highlights(&all), findings, tables, figures, ..Section::default() },
        rows.collect(),
    )
}

/// For each operator, the search that went furthest.
fn highlights(all: &[Found<'_>]) -> Vec<Highlight> {
    let operators = distinct(all.iter().map(|found| operator_order(&found.part.operator)));
    let highlight = |(_, operator): (usize, &str)| {
        let own = Vec::from_iter(all.iter().filter(|found| found.part.operator == operator));
        let best = own.iter().max_by(|a, b| a.limits[1].digits.value.total_cmp(&b.limits[1].digits.value))?;
        let answer = match best.limits[1] {
            Limit { outcome: Course::Found, digits, .. } => format!("{:.1} digits", digits.value),
            Limit { outcome: Course::NeverBreaks, longest, .. } => {
                format!("over {}", amount(longest.into(), "digit"))
            }
            _ => "under 1 digit".into(),
        };
        let who = if own.len() > 1 { format!(": {} goes furthest", name(best.label)) } else { String::new() };
        Some(Highlight {
            topic: "Right half of the time at",
            answer,
            detail: format!("At {} {}{who}.", best.operator(), manner(best.mode)),
        })
    };
    operators.into_iter().filter_map(highlight).collect()
}

fn table(all: &[Found<'_>]) -> Table {
    let row = |found: &Found<'_>| {
        let [first, half] = found.limits.map(|limit| Entry::new(limit.place()));
        let asked = Entry {
            filter: Some(("operator", found.part.operator.clone())),
            ..Entry::new(count(found.part.slice.tally.questions))
        };
        let subject = format!("{}, {}", found.operator(), wording::mode(found.mode));
        TableRow {
            group: name(found.label),
            name: subject,
            score: found.score,
            entries: vec![first, half, asked],
        }
    };
    Table {
        title: "Limits".into(),
        caption: "The length of both operands at which the fitted accuracy falls below each level, with its 95% interval.",
        form: Form::Whole,
        stub: ["model", "operator, mode"],
        columns: ["below 90%", "below 50%", "questions"].map(String::from).into(),
        rows: all.iter().map(row).collect(),
    }
}

fn chart(all: &[Found<'_>]) -> CurveChart {
    let scores = Vec::from_iter(all.chunk_by(|a, b| a.score == b.score));
    let drawn = &scores[..scores.len().min(MAX_CURVES)];
    let searches = || drawn.iter().copied().flatten();
    // The first questions go to every length, and would leave the curves no room.
    let reach = searches()
        .map(|found| 1.5 * found.limits[1].digits.high + 3.0)
        .fold(0.0, f64::max)
        .min(100.0)
        .floor();
    let curve = |found: &Found<'_>| {
        let points = found.part.by_digits.iter().filter(|(digits, _)| f64::from(*digits) <= reach);
        let fit =
            found.posterior.accuracies((0..=100).map(|step| 1.0 + (reach - 1.0) * f64::from(step) / 100.0));
        Curve { fit, ..points.filter_map(|(digits, slice)| Some((*digits, slice.accuracy?))).collect() }
    };
    let panel = |(_, operator): (usize, &str)| {
        let curves = drawn.iter().map(|own| {
            own.iter().find(|found| found.part.operator == operator).map(curve).unwrap_or_default()
        });
        (wording::operator(operator).0, curves.collect())
    };
    let beyond =
        searches().flat_map(|found| &found.part.by_digits).filter(|(digits, _)| f64::from(*digits) > reach);
    let beyond: u64 = beyond.map(|(_, slice)| slice.tally.questions).sum();
    let left_out = [
        (beyond > 0).then(|| format!("{} with longer operands", amount(beyond, "question"))),
        (scores.len() > drawn.len()).then(|| amount((scores.len() - drawn.len()) as u64, "more curve")),
    ];
    let left_out =
        Some(listed(&Vec::from_iter(left_out.into_iter().flatten()))).filter(|text| !text.is_empty());
    CurveChart {
        name: "limit",
        title: "Where each model breaks",
        caption: format!(
            "Points are the lengths that were asked, with 95% intervals, and curves are fitted to them. The dashed lines are 90% and 50%.{}",
            left_out.map(|text| format!(" It leaves out {text}.")).unwrap_or_default()
        ),
        across: "digits of each operand",
        ticks: Vec::new(),
        guide: Guide::Levels(&LEVELS),
        series: drawn
            .iter()
            .map(|own| format!("{}, {}", name(own[0].label), wording::mode(own[0].mode)))
            .collect(),
        panels: distinct(searches().map(|found| operator_order(&found.part.operator)))
            .into_iter()
            .map(panel)
            .collect(),
    }
}
