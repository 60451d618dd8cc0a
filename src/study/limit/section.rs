//! What a report says of searches.

use serde::Serialize;
use serde_json::json;

use super::posterior::{LEVELS, Posterior, counts};
use crate::analysis::slices::Slice;
use crate::analysis::statistics::Estimate;
use crate::analysis::{Answers, ByOperator, operator_order};
use crate::batch::Mode;
use crate::report::sections::wording::{self, amount, count, manner, name};
use crate::report::sections::{
    Curve, CurveChart, Entry, Figure, Form, Guide, Point, Replies, Scale, Section, Table, TableRow, distinct,
    keep_best,
};
use crate::spec::Search;

/// Up to this many searches get a sentence each.
const FEW: usize = 12;
/// The interval of fewer questions would span most of the chart.
const FEWEST_WITH_INTERVAL: u64 = 10;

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
            Course::NeverBreaks => format!("beyond {longest}{}", doubt.unwrap_or_default()),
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
                format!("never breaks: if it falls below 90%, that is {}", first.place())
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
    let mut searches: Vec<_> = all.chunk_by(|a, b| a.score == b.score).collect();
    let reach = |own: &[Found<'_>]| {
        own.iter().map(|found| found.limits[1].digits.value.ln()).sum::<f64>() / own.len() as f64
    };
    searches.sort_by(|a, b| reach(b).total_cmp(&reach(a)));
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
    let section = Section {
        results: vec![result(&searches)],
        findings,
        tables: vec![table(&searches)],
        figures: vec![Figure::Curves(chart(searches))],
        ..Section::default()
    };
    (section, rows.collect())
}

/// Each of `searches` has those of one setup and mode, from the one that goes furthest.
fn subject(searches: &[&[Found<'_>]], own: &Found<'_>) -> String {
    let has_both = searches.iter().any(|other| other[0].mode != own.mode);
    name(own.label) + &if has_both { format!(", {}", wording::mode(own.mode)) } else { String::new() }
}

fn result(searches: &[&[Found<'_>]]) -> Table {
    let operators =
        distinct(searches.iter().copied().flatten().map(|found| operator_order(&found.part.operator)));
    let entry = |found: &Found<'_>| {
        let text = match found.limits[1] {
            Limit { outcome: Course::Found, digits, .. } => format!("{:.1}", digits.value),
            Limit { outcome: Course::NeverBreaks, longest, .. } => format!("over {longest}"),
            _ => "under 1".into(),
        };
        Entry::new(text).opening(&Replies::of(found.score).with("operator", &found.part.operator))
    };
    let row = |own: &&[Found<'_>]| {
        let find = |(_, operator): &(usize, &str)| own.iter().find(|found| found.part.operator == *operator);
        let entries =
            operators.iter().map(|operator| find(operator).map_or(Entry::new(wording::NONE.into()), entry));
        TableRow {
            group: subject(searches, &own[0]),
            name: String::new(),
            score: own[0].score,
            entries: entries.collect(),
        }
    };
    Table {
        title: "At how many digits is the model right half of the time?".into(),
        caption: "The length of each operand, from a curve that is fitted to the answers.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: operators.iter().map(|(_, operator)| wording::operator(operator).0).collect(),
        rows: searches.iter().map(row).collect(),
    }
}

fn table(searches: &[&[Found<'_>]]) -> Table {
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
        stub: ["setup", "operator, mode"],
        columns: ["below 90%", "below 50%", "questions"].map(String::from).into(),
        rows: searches.iter().copied().flatten().map(row).collect(),
    }
}

fn chart(mut drawn: Vec<&[Found<'_>]>) -> CurveChart {
    let rest = keep_best(&mut drawn);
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
        let point = |(digits, slice): &(u16, Slice)| {
            let whole = slice.accuracy?;
            let bare = Estimate { low: whole.value, high: whole.value, ..whole };
            let replies =
                Replies::of(found.score).with("operator", &found.part.operator).with("length", digits);
            Some(Point::new(
                *digits,
                if slice.tally.questions < FEWEST_WITH_INTERVAL { bare } else { whole },
                replies,
            ))
        };
        Curve { fit, ..points.filter_map(point).collect() }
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
    let left_out = (beyond > 0).then(|| format!("{} with longer operands", amount(beyond, "question")));
    CurveChart {
        name: "limit",
        title: "Where each model breaks".into(),
        caption: format!(
            "Points are the lengths that were asked, with 95% intervals from {FEWEST_WITH_INTERVAL} questions on. Curves are fitted to them, \
             and the dashed lines are 90% and 50%.{}{rest}",
            left_out.map(|text| format!(" It leaves out {text}.")).unwrap_or_default()
        ),
        across: "digits of each operand".into(),
        scale: Scale::Whole,
        guide: Guide::Levels(&LEVELS),
        series: drawn.iter().map(|own| subject(&drawn, &own[0])).collect(),
        panels: distinct(searches().map(|found| operator_order(&found.part.operator)))
            .into_iter()
            .map(panel)
            .collect(),
    }
}
