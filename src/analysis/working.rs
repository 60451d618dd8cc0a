//! The equations in a model's answers: which are false, and what that says of its wrong answers.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::Serialize;

use super::answers::{Answer, Group};
use super::score::Breakdown;
use super::slices::operator_order;
use super::verdict::Verdict;
use crate::number::Number;
use crate::operations::{Operator, Shape, Tags};
use crate::reply::reasoning::final_text;
use crate::reply::{Asked, Equation, verify_reply};

/// What an answer's equations show.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Finding {
    FalseEquation,
    /// The mistake may be in the plan, in a copied number, or in a step that was not written as an equation.
    EquationsHold,
    NoEquation,
}

impl Finding {
    const HEADINGS: [(Self, &str); 3] = [
        (Self::FalseEquation, "a false equation"),
        (Self::EquationsHold, "all checked equations hold"),
        (Self::NoEquation, "none that can be checked"),
    ];
}

impl Answer {
    pub(super) fn finding(&self) -> Finding {
        match (self.equations, self.false_equations) {
            (0, _) => Finding::NoEquation,
            (_, 0) => Finding::EquationsHold,
            _ => Finding::FalseEquation,
        }
    }
}

/// The equations of one answer, each with the text that it stands in. Those of its reasoning come first.
#[derive(Default)]
pub(super) struct Checked<'a> {
    equations: Vec<(&'a str, Equation)>,
    in_reasoning: usize,
}

/// An answer's first false equation.
pub(super) struct Slip<'a> {
    pub(super) text: &'a str,
    pub(super) exact: &'a Number,
    pub(super) is_in_reasoning: bool,
    /// How often the same words stand before it.
    pub(super) occurrence: usize,
}

/// An equation of one of the five basic operators on two numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sum {
    /// The number of its answer.
    answer: u32,
    /// Its place in [`Operator::BASIC`].
    operator: u8,
    digits: u16,
    holds: bool,
}

impl<'a> Checked<'a> {
    /// `may_be_cut` says whether a limit may have ended any of the texts in the middle of a number.
    pub(super) fn of(
        reasoning: &'a [String],
        answer: Option<&'a str>,
        asked: Asked<'_>,
        may_be_cut: [bool; 2],
    ) -> Self {
        let mut checked = Self::default();
        for text in reasoning {
            checked.add(text, 0..text.len(), asked, may_be_cut[0]);
        }
        checked.in_reasoning = checked.equations.len();
        if let Some(text) = answer {
            checked.add(text, final_text(text), asked, may_be_cut[1]);
        }
        checked
    }

    fn add(&mut self, text: &'a str, part: Range<usize>, asked: Asked<'_>, may_be_cut: bool) {
        for mut equation in verify_reply(&text[part.clone()], asked) {
            equation.span = part.start + equation.span.start..part.start + equation.span.end;
            if !may_be_cut || text[equation.span.end..].contains(|c: char| c.is_alphabetic() || c == '\n') {
                self.equations.push((text, equation));
            }
        }
    }

    /// How many there are, and how many of them are false.
    pub(super) fn counts(&self) -> [u32; 2] {
        [self.equations.len(), self.equations.iter().filter(|(_, equation)| !equation.holds).count()]
            .map(|count| count as u32)
    }

    pub(super) fn first_slip(&self) -> Option<Slip<'_>> {
        let index = self.equations.iter().position(|(_, equation)| !equation.holds)?;
        let (text, Equation { span, exact, .. }) = &self.equations[index];
        let occurrence = text[..span.start].matches(&text[span.clone()]).count();
        Some(Slip {
            text: &text[span.clone()],
            exact,
            is_in_reasoning: index < self.in_reasoning,
            occurrence,
        })
    }

    pub(super) fn sums(&self, answer: u32) -> impl Iterator<Item = Sum> {
        self.equations.iter().filter_map(move |(_, equation)| {
            let shape = Shape::of(equation.expression.trim_matches(['(', ')']), &Tags::default());
            Some(Sum {
                answer,
                operator: Operator::BASIC.iter().position(|basic| Some(basic) == shape.operator.as_ref())?
                    as u8,
                digits: shape.x_digits.max(shape.y_digits)?.try_into().ok()?,
                holds: equation.holds,
            })
        })
    }
}

/// What the equations of a setup's answers show.
#[derive(Debug, Serialize)]
pub(crate) struct Working {
    /// Those that could be checked.
    pub(crate) equations: u64,
    pub(crate) false_equations: u64,
    pub(crate) wrong_answers: Breakdown,
    pub(crate) right_after_false_equation: u64,
    pub(crate) slips: Vec<Slips>,
}

/// The equations of one operator, on operands of which the longer has so many digits.
#[derive(Debug, Serialize)]
pub(crate) struct Slips {
    pub(crate) operator: &'static str,
    pub(crate) digits: u16,
    pub(crate) equations: u64,
    pub(crate) false_equations: u64,
}

impl Working {
    pub(super) fn of(group: &Group) -> Self {
        let rows = || group.rows.iter().filter(|row| row.is_scored());
        let standing: HashSet<_> = rows().filter(|row| row.equations > 0).map(|row| row.number).collect();
        let mut slips = BTreeMap::new();
        for sum in group.sums.iter().filter(|sum| standing.contains(&sum.answer)) {
            static BASIC: [Operator; 5] = Operator::BASIC;
            let (operator, digits) = (BASIC[usize::from(sum.operator)].name(), sum.digits);
            let part = Slips { operator, digits, equations: 0, false_equations: 0 };
            let part = slips.entry((operator_order(operator), digits)).or_insert(part);
            part.equations += 1;
            part.false_equations += u64::from(!sum.holds);
        }
        let of_wrong = |row: &Answer| (row.verdict() == Verdict::Wrong).then(|| row.finding());
        Self {
            equations: rows().map(|row| u64::from(row.equations)).sum(),
            false_equations: rows().map(|row| u64::from(row.false_equations)).sum(),
            wrong_answers: Breakdown::of(&group.rows, &Finding::HEADINGS, of_wrong),
            right_after_false_equation: rows()
                .filter(|row| row.verdict() == Verdict::Right && row.false_equations > 0)
                .count() as u64,
            slips: slips.into_values().collect(),
        }
    }
}
