//! Why an equation whose sides differ may still be no mistake.

use std::collections::HashSet;

use super::claim::{Claim, Side};
use super::reading::is_blank;
use super::rounding::is_near;
use crate::calculator::qualifies_number;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::token::{Kind, Place};

/// How many tokens of its sentence are looked at on each side of an equation.
const REACH: usize = 16;

/// Words that do something to the expression after them, as in "half of 8 + 2".
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "half", "twice", "double", "triple", "third", "quarter", "average", "mean", "median", "root", "square", "cube",
    "floor", "ceiling", "ceil", "absolute", "reciprocal", "inverse", "negative", "opposite", "remainder", "factorial",
    "choose", "and", "or", "xor",
];
/// Words of working in columns, where a result is a digit, has a carry in it, or is moved along.
#[rustfmt::skip]
const COLUMNS: &[&str] = &[
    "carry", "carried", "carrying", "carries", "carryover", "borrow", "borrowed", "borrowing", "digit", "digits",
    "shift", "shifted", "shifting", "place", "zero", "zeros", "zeroes", "ones", "units", "tens", "hundreds", "thousands",
];
/// Words that compare the number before them with something else.
const COMPARISONS: &[&str] =
    &["more", "less", "fewer", "greater", "smaller", "larger", "times", "short", "away"];
const CLOCK: &[&str] = &["am", "pm", "o'clock"];
const DENIALS: &[&str] = &["false", "wrong", "incorrect", "untrue", "impossible", "contradiction"];
const SUPPOSITIONS: &[&str] =
    &["if", "whether", "suppose", "assume", "assuming", "not", "claim", "claims", "claimed"];
/// By which one measure is converted to another.
const FACTORS: [i64; 15] = [2, 3, 4, 7, 8, 10, 12, 16, 24, 30, 52, 60, 100, 1000, 3600];

fn is_among(kind: &Kind<'_>, words: &[&str]) -> bool {
    words.iter().any(|word| kind.spells(word))
}

fn is_value(kind: &Kind<'_>) -> bool {
    matches!(kind, Kind::Number(_) | Kind::Symbol | Kind::Postfix | Kind::Ordinal)
}

impl<'t, 'a> Claim<'t, 'a> {
    pub(super) fn is_in_doubt(&self, rounded: &HashSet<Number>) -> bool {
        self.may_start_earlier()
            || self.may_go_on()
            || self.is_loosely_linked()
            || self.is_not_asserted()
            || self.may_name_something()
            || self.may_be_an_estimate(rounded)
            || self.may_convert_units()
            || self.may_be_column_work()
            || self.has_uncertain_notation()
    }

    /// The rest of its sentence.
    pub(super) fn words_after(&self) -> impl Iterator<Item = &'t Kind<'a>> + Clone + use<'t, 'a> {
        let end = self.right.tokens.end;
        let kinds = self.places(end..end + REACH).map(Place::kind);
        kinds.take_while(|kind| !kind.ends_sentence() && !matches!(kind, Kind::Equals))
    }

    /// The start of its sentence, backwards.
    fn words_before(&self) -> impl Iterator<Item = &'t Kind<'a>> + Clone + use<'t, 'a> {
        let start = self.left.tokens.start;
        self.places(start.saturating_sub(REACH)..start)
            .rev()
            .map(Place::kind)
            .take_while(|kind| !kind.ends_sentence())
    }

    /// Whether the left side may be only the end of what was computed.
    fn may_start_earlier(&self) -> bool {
        let start = self.text.place(self.left.tokens.start);
        let gap = self.text.gap(start.index).rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_attached =
            !is_blank(gap.trim_start_matches(['"', '“', '\'', '{'])) || gap.contains(['-', '.']);
        let clause = || {
            self.words_before().take_while(|kind| !matches!(kind, Kind::Comma | Kind::Colon | Kind::Equals))
        };
        let has_number = || clause().take(5).any(is_value);
        // As in "20 × 47 is 940, minus 1 × 47 is 47".
        let may_subtract = self.text.written(start.index).starts_with(char::is_alphabetic)
            && self.left.expression.trim_start_matches(['(', ' ']).starts_with('-');
        is_attached
            || may_subtract
            || match start.before(1) {
                // The limits of a sum, as in `\sum_{i=1}`.
                Kind::Equals => self.text.gap(start.index.saturating_sub(2)).contains("_{"),
                Kind::Box => false,
                Kind::Bullet => self.holds_if_negated(),
                Kind::Operator(_) | Kind::Prefix | Kind::Comparison | Kind::Close(_) => true,
                // A function, or a factor, as in `f(3 + 4)` and `2 (3 + 4)`.
                Kind::Open(_) => {
                    let bracket = Place::new(start.tokens, start.index - 1);
                    (bracket.is_joined() && !bracket.before(1).ends_sentence())
                        || matches!(bracket.before(1), Kind::Operator(_))
                }
                // The digits of a group, a time or a ratio.
                Kind::Comma | Kind::Colon | Kind::Stop => {
                    let is_zeros = self.text.written(start.index).starts_with("00");
                    is_value(start.before(2))
                        && (start.is_joined() || is_zeros || self.text.gap(start.index - 1) == " ")
                }
                Kind::Newline => matches!(start.before(2), Kind::Operator(_)),
                word if is_value(word) || word.is_any(&[Cue::Operator, Cue::Percent]) => true,
                _ if start.is_joined() && matches!(start.kind(), Kind::Open(_)) => true,
                word if word.is(Cue::And) => {
                    has_number()
                        && !self.words_before().any(|kind| matches!(kind, Kind::Equals) || kind.is(Cue::Link))
                }
                word if word.is_any(&[Cue::Of, Cue::Disowns, Cue::Passing]) || word.spells("into") => {
                    has_number()
                        || clause().take(4).any(|word| is_among(word, FUNCTIONS) && !word.is(Cue::And))
                }
                word => is_among(word, FUNCTIONS) && !matches!(start.kind(), Kind::Prefix),
            }
    }

    /// Whether it holds if the dash of its list is a minus sign.
    fn holds_if_negated(&self) -> bool {
        crate::calculator::calculate(&format!("-{}", self.left.expression))
            .is_ok_and(|left| *left.value() == self.right.value)
    }

    /// Whether the right side may be only the start of what was meant.
    fn may_go_on(&self) -> bool {
        if !self.is_last {
            return false;
        }
        let next = self.text.place(self.right.tokens.end);
        let gap = self.text.gap(next.index);
        let attached = gap.split(char::is_whitespace).next().unwrap_or_default();
        let has_dots = gap.contains(['…']) || gap.contains("..") || gap.contains("dots");
        let unit =
            self.words_after().take(3).take_while(|kind| kind.noun().is_some() || kind.is(Cue::And)).count();
        let compares = self.words_after().take(3).any(|word| is_among(word, COMPARISONS));
        let has_sign = self.places(self.relation()).any(|place| matches!(place.kind(), Kind::Equals));
        let has_unexplained_rest =
            self.words_after().any(|word| word.is(Cue::Remainder)) && self.right.number.is_none();
        (!is_blank(attached.trim_end_matches(['"', '”', '\'', '|'])) && !attached.starts_with("</"))
            || (has_dots && self.right.number.is_none())
            || gap.contains("mod")
            || has_unexplained_rest
            || is_among(next.kind(), CLOCK)
            || (compares && (!has_sign || self.words_after().take(4).any(is_value)))
            || match next.kind() {
                Kind::Operator('/') => !next.after(1).is_word(),
                Kind::Operator('-') => next.is_joined() || !next.after(1).is_word(),
                Kind::Operator(_) | Kind::Prefix => true,
                Kind::Open(_) => next.is_joined() && !next.after(1).is_word(),
                Kind::Stop if next.is_joined() && matches!(next.after(1), Kind::Stop) => true,
                // The digits of a group, a time or a ratio.
                Kind::Comma | Kind::Colon | Kind::Stop => {
                    let more = Place::new(next.tokens, next.index + 1);
                    let is_group = matches!(next.kind(), Kind::Comma)
                        && self.text.written(more.index).bytes().take_while(u8::is_ascii_digit).count() == 3;
                    let starts_equation =
                        matches!(more.after(1), Kind::Operator(_)) || more.after(1).is(Cue::Operator);
                    more.kind().is_number()
                        && (more.is_joined()
                            || (is_group
                                && (!starts_equation || self.text.written(more.index).starts_with('0'))))
                }
                word if is_value(word) || word.is(Cue::Remark) || (word.is(Cue::Operator) && !compares) => {
                    true
                }
                // As in "2 hours 30 minutes".
                _ => {
                    unit > 0
                        && next.after(unit).is_number()
                        && next.after(unit + 1).word().is_some_and(qualifies_number)
                }
            }
    }

    /// Whether an arrow or loose words join its sides, which may then be steps and not equals.
    fn is_loosely_linked(&self) -> bool {
        let relation = || self.places(self.relation());
        if self.relation().any(|index| !is_blank(self.text.gap(index))) {
            return true;
        }
        if let Some(sign) = relation().find(|place| matches!(place.kind(), Kind::Equals)) {
            let written = self.text.written(sign.index);
            return written.contains(['>', '→', '⇒']) || written.ends_with("arrow") || written == "\\implies";
        }
        let is_direct =
            relation().all(|place| place.kind().noun().is_none() && !place.kind().spells("means"));
        let has_pause = relation().any(|place| matches!(place.kind(), Kind::Comma));
        let has_which = relation().any(|place| place.kind().spells("which"));
        let is_range = self.left.tokens.len() == 3
            && self.text.text[self.text.span(&self.left.tokens)]
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'-');
        // "20% of 50 are 12 years old" says something else of them.
        let has_predicate =
            relation().any(|place| is_among(place.kind(), &["are", "were", "get"]) && !has_pause);
        !is_direct || (has_pause && !has_which) || is_range || has_predicate || self.right.number.is_none()
    }

    /// Whether it is asked, supposed or denied.
    fn is_not_asserted(&self) -> bool {
        let end = self.right.tokens.end;
        let is_asked = matches!(self.text.place(end + self.words_after().count()).kind(), Kind::QuestionMark)
            && !self.words_after().any(|kind| matches!(kind, Kind::Comma));
        is_asked
            || self.words_before().take(3).any(|word| is_among(word, SUPPOSITIONS))
            || self.words_after().take(5).any(|word| word.is(Cue::Disowned) || is_among(word, DENIALS))
    }

    /// Whether its left side may be a name, as in "Day 2 = 3 × 4" and "3/4 = 15 pupils".
    fn may_name_something(&self) -> bool {
        let Some(number) = self.mention(&self.left) else { return false };
        if self.computes(&self.left) {
            let is_share = number.size().is_some_and(|size| size < 1.into());
            return is_share && self.right.value.abs() >= 1.into();
        }
        let start = self.text.place(self.left.tokens.start);
        let is_named =
            start.before(1).noun().is_some() || self.relation().len() > 1 || self.has_percent(&self.left);
        !self.is_first || is_named || !is_near(&self.right.value, &self.left.value, 0.25)
    }

    /// Whether the difference is no more than rounding explains: of its result, or of numbers that it computes with.
    fn may_be_an_estimate(&self, rounded: &HashSet<Number>) -> bool {
        if self.holds_with_remainder().is_some() {
            return false;
        }
        let (exact, stated) = (&self.left.value, &self.right.value);
        let outcome = self.written(&self.right, stated.clone());
        let is_whole =
            outcome.as_ref().is_some_and(|outcome| outcome.places.is_some_and(|places| places <= 0));
        let is_rounded_up = outcome.as_ref().is_some_and(|outcome| outcome.is_within_a_unit(exact));
        let is_approximate = self.is_approximate();
        let is_rough = outcome.as_ref().is_none_or(|outcome| outcome.places.is_none_or(|places| places < 0));
        if (is_rounded_up && (is_whole || is_approximate))
            || (is_approximate && is_rough && is_near(stated, exact, 0.2))
        {
            return true;
        }
        let mut slack = if self.left.is_approximate || self.right.is_approximate { 1e-3 } else { 0.0 };
        let mut absolute_slack = Number::ZERO;
        for side in [&self.left, &self.right].into_iter().filter(|side| side.number.is_none()) {
            for number in self.places(side.tokens.clone()).filter_map(|place| place.kind().number()) {
                let (Some(size), Some(places @ 1..)) = (number.size(), number.decimals()) else { continue };
                let digits = size.to_string();
                let looks_rounded =
                    ["33", "66", "67", "3.14"].iter().any(|end| digits.ends_with(end)) || places >= 4;
                let is_new = side.tokens == self.right.tokens && !self.left.expression.contains(&digits);
                if looks_rounded || is_new || is_approximate || rounded.contains(&size) {
                    let unit = Number::power_of_ten(-i64::from(places));
                    slack += unit.to_f64() / size.to_f64();
                    absolute_slack = &absolute_slack + &unit;
                }
            }
        }
        let only_adds = !self.left.expression.contains(['*', '/', '^'])
            && !self.right.expression.contains(['*', '/', '^']);
        if only_adds && !absolute_slack.is_zero() {
            stated.is_within(exact, &absolute_slack)
        } else {
            is_near(stated, exact, slack)
        }
    }

    /// The words that say what each number of `side` counts, with the unit after its last.
    fn labels(&self, side: &Side) -> Vec<Vec<&'a str>> {
        let numbers = self.places(side.tokens.clone()).filter(|place| place.kind().is_number());
        let label = |number: Place<'t, 'a>| {
            let after = (1..=6).map(|steps| number.after(steps));
            let is_label = |kind: &&Kind<'_>| {
                kind.is_word()
                    && !kind.is_any(&[
                        Cue::Operator,
                        Cue::Link,
                        Cue::And,
                        Cue::Percent,
                        Cue::Qualifier,
                        Cue::Conclusion,
                    ])
                    || matches!(kind, Kind::Operator('/'))
            };
            let words: Vec<_> = after.take_while(is_label).filter_map(Kind::word).collect();
            // The "of" of "3/4 of 8" is an operator.
            if words.len() == 1 && number.after(1).is(Cue::Of) { Vec::new() } else { words }
        };
        numbers.map(label).collect()
    }

    /// Whether its numbers may count different things, as in `2 feet + 6 inches = 30 inches`.
    fn may_convert_units(&self) -> bool {
        let [left, right] = [&self.left, &self.right].map(|side| self.labels(side));
        let words = || left.iter().chain(&right).flatten();
        // A letter may be an unknown, or a scale.
        let is_letter = |word: &&str| word.len() == 1 && *word != "a";
        if left.iter().chain(&right).any(|label| label.len() == 1 && is_letter(&label[0]))
            && !self.has_one_unit(&left, &right)
        {
            return true;
        }
        let is_far = !is_near(&self.right.value, &self.left.value, 0.25);
        let adds = self.left.expression.contains(" + ") || self.left.expression.contains(" - ");
        let are_mixed = left.iter().any(|label| label.first() != left[0].first());
        let measures: HashSet<_> = words()
            .filter(|word| qualifies_number(word) || COLUMNS.contains(word))
            .map(|word| word.trim_end_matches('s'))
            .collect();
        let has_money = self.text.text[self.span()].contains(['$', '€', '£', '¢'])
            || self.text.gap(self.left.tokens.start).ends_with('$');
        let kinds = measures.len() + usize::from(has_money);
        let is_wordy =
            left.iter().any(|label| label.len() > 3 || label.iter().any(|word| FUNCTIONS.contains(word)));
        let has_scale = self.places(self.left.tokens.start..self.right.tokens.end).any(|place| {
            place.kind().number().is_some_and(|number| !number.is_worded())
                && self.text.written(place.index).ends_with(char::is_alphabetic)
        });
        // As in `64 feet / 4 feet/log = 16 logs`. A rate may still be converted: `60 km/hour × 30 minutes = 30 km`.
        let singular = |word: &&'a str| word.trim_end_matches('s');
        let unit = right.first().and_then(|label| label.first()).map(singular);
        let keeps_unit = kinds <= 2
            && left.iter().flatten().any(|word| Some(singular(word)) == unit)
            && !self.differs_by(&FACTORS[11..]);
        let has_percent = self.has_percent(&self.left) || self.has_percent(&self.right);
        (adds && are_mixed && (is_far || kinds > 1))
            || (is_wordy && is_far)
            || (!measures.is_empty()
                && !keeps_unit
                && self.differs_by(if kinds > 1 { &FACTORS } else { &FACTORS[3..] }))
            || (kinds > 1 && self.right.number.is_none())
            || ((has_money || has_percent) && self.differs_by(&[100]))
            || (has_scale && self.differs_by(&[1000, 1_000_000, 1_000_000_000]))
    }

    /// Whether the left side has the right side's unit, and no other.
    fn has_one_unit(&self, left: &[Vec<&str>], right: &[Vec<&str>]) -> bool {
        let units: HashSet<_> = left.iter().chain(right).filter_map(|label| label.first()).collect();
        let has_unit = |labels: &[Vec<&str>]| labels.iter().any(|label| !label.is_empty());
        units.len() == 1 && has_unit(left) && has_unit(right)
    }

    /// Whether one side is about one of these `factors` times the other.
    fn differs_by(&self, factors: &[i64]) -> bool {
        let is_multiple =
            |a: &Number, b: &Number| factors.iter().any(|factor| is_near(&(a * &(*factor).into()), b, 0.01));
        is_multiple(&self.left.value, &self.right.value) || is_multiple(&self.right.value, &self.left.value)
    }

    /// Whether it is a step of working in columns: `8 + 5 = 3, carry 1`, or `347 × 8 = 27760 (shifted)`.
    fn may_be_column_work(&self) -> bool {
        let inside = self.places(self.left.tokens.start..self.right.tokens.end).map(Place::kind);
        let mut sentence = self.words_before().chain(inside).chain(self.words_after());
        if !sentence.any(|word| is_among(word, COLUMNS)) {
            return false;
        }
        let (exact, stated) = (&self.left.value, &self.right.value);
        let is_last_digits = exact.to_string().ends_with(&stated.to_string());
        let is_small = exact.abs() < 100.into();
        let is_shifted = (1..=12).any(|power| &(exact * &Number::power_of_ten(power)) == stated);
        is_last_digits || is_shifted || (is_small && stated.is_within(exact, &10.into()))
    }

    /// Whether its signs may mean something else than they do to the calculator.
    fn has_uncertain_notation(&self) -> bool {
        let sides = [&self.left, &self.right];
        let kinds = || self.places(self.left.tokens.start..self.right.tokens.end).map(Place::kind);
        let has =
            |signs: &[&str]| sides.iter().any(|side| signs.iter().any(|sign| side.expression.contains(sign)));
        // Words have no brackets, so their order of operations is anyone's guess.
        let has_words = kinds().any(|kind| kind.is_any(&[Cue::Operator, Cue::Of]));
        let is_mixed = |side: &&Side| {
            let has = |signs: &[&str]| signs.iter().any(|sign| side.expression.contains(sign));
            has(&[" + ", " - "]) && has(&[" * ", " / ", "^", "sqrt", " mod "])
        };
        let has_time = self
            .places(self.left.tokens.start..self.right.tokens.end)
            .any(|place| place.kind().is_number() && self.text.written(place.index).contains(':'));
        // "Pages 10-20 = 11".
        let is_span = self.left.value.is_negative()
            && !self.right.value.is_negative()
            && self.left.tokens.len() == 3
            && !self.text.text[self.text.span(&self.left.tokens)].contains(' ');
        let is_congruence = has(&[" mod "])
            && (self.right.expression.contains(" mod ") || self.left.expression.contains(['+', '-']));
        has(&["log", "ln", "sin", "cos", "tan"])
            || (has_words && sides.iter().any(is_mixed))
            || has_time
            || is_span
            || is_congruence
            || self.words_before().chain(self.words_after()).any(|word| is_among(word, &["mod", "modulo"]))
    }
}
