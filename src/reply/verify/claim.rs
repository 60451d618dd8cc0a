//! Two sides that are said to be equal, and the verdict on them.

use std::collections::HashSet;
use std::ops::Range;

use super::reading::{Reading, Text, Value};
use super::rounding::{Outcome, is_same};
use super::{Mend, phrase};
use crate::number::language::{Cue, Separators};
use crate::number::{Number, base};
use crate::reply::equation::Equation;
use crate::reply::mention::Mention;
use crate::reply::token::{Kind, Place};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Holds,
    False,
    Doubtful,
}

/// One side of a claim.
pub(super) struct Side {
    pub(super) tokens: Range<usize>,
    /// The token of its number, if it is that one number.
    pub(super) number: Option<usize>,
    pub(super) value: Number,
    pub(super) expression: String,
    pub(super) is_approximate: bool,
    reading: Reading,
}

pub(super) struct Claim<'t, 'a> {
    pub(super) text: Text<'t, 'a>,
    pub(super) left: Side,
    pub(super) right: Side,
    /// Whether its left side starts its equation, and whether its right side ends it.
    pub(super) is_first: bool,
    pub(super) is_last: bool,
}

impl<'t, 'a> Claim<'t, 'a> {
    /// Of the side at `index` and the one before it. `None` unless both have a value, and one computes something.
    pub(super) fn new(text: Text<'t, 'a>, equation: &Equation, index: usize) -> Option<Self> {
        let side = |index: usize| {
            let side = &equation.sides[index];
            let read = |reading| Some((text.value(&side.tokens, reading)?, reading));
            let in_decimal = || text.locale.base.and_then(|_| read(Reading::Decimal));
            let (Value { value, expression, is_approximate }, reading) =
                read(Reading::Usual).or_else(in_decimal)?;
            Some(Side {
                tokens: side.tokens.clone(),
                number: side.number,
                value,
                expression,
                is_approximate,
                reading,
            })
        };
        let is_first = index == 1 && !equation.is_named;
        let claim = Self {
            text,
            left: side(index - 1)?,
            right: side(index)?,
            is_first,
            is_last: index + 1 == equation.sides.len(),
        };
        (claim.computes(&claim.left) || claim.right.number.is_none()).then_some(claim)
    }

    pub(super) fn span(&self) -> Range<usize> {
        let start = self.left.tokens.start;
        // The words "sum of" belong to it.
        let start = if phrase::sign(self.text.place(start + 1)).is_some() { start - 2 } else { start };
        self.text.span(&(start..self.right.tokens.end))
    }

    pub(super) fn mention(&self, side: &Side) -> Option<&'t Mention<'a>> {
        self.text.tokens[side.number?].kind.number()
    }

    /// A fraction divides, and a power of ten multiplies.
    pub(super) fn computes(&self, side: &Side) -> bool {
        self.mention(side).is_none_or(|number| number.parts().len() > 1)
    }

    pub(super) fn places(
        &self,
        tokens: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Place<'t, 'a>> + Clone + use<'t, 'a> {
        let text = self.text;
        tokens.map(move |index| text.place(index))
    }

    /// The tokens from the left side's unit to the right side.
    pub(super) fn relation(&self) -> Range<usize> {
        self.left.tokens.end..self.right.tokens.start
    }

    pub(super) fn has_percent(&self, side: &Side) -> bool {
        self.places(side.tokens.clone()).any(|place| place.kind().is(Cue::Percent))
    }

    /// Whether it says only that its sides are near each other.
    pub(super) fn is_approximate(&self) -> bool {
        let between =
            &self.text.text[self.text.span(&self.left.tokens).end..self.text.span(&self.right.tokens).start];
        let is_exact =
            |word: &Kind<'_>| ["exactly", "precisely", "indeed", "actually"].iter().any(|it| word.spells(it));
        let is_hedge = |word: &Kind<'_>| word.is(Cue::Round) || (word.is(Cue::Qualifier) && !is_exact(word));
        between.contains(['≈', '≃', '≅', '~'])
            || between.contains("\\approx")
            || between.contains("\\simeq")
            || self.places(self.relation()).any(|place| is_hedge(place.kind()) && !place.kind().spells("to"))
            || self
                .words_after()
                .any(|word| word.is(Cue::Round) && !word.spells("to") || word.spells("approximately"))
    }

    /// The value of its right side, if that is one number.
    pub(super) fn outcome(&self) -> Option<Number> {
        self.right.number.map(|_| self.right.value.clone())
    }

    /// The one number of `side` if it is read as `value`, with the place of its last digit.
    pub(super) fn written(&self, side: &Side, value: Number) -> Option<Outcome> {
        let mention = self.mention(side)?;
        let size = mention.size()?;
        let spelling = self.text.written(side.number?);
        let is_scaled =
            spelling.contains(|c: char| c.is_alphabetic() || "×*^".contains(c)) && !mention.is_worded();
        let places = match mention.decimals() {
            Some(0) if (is_scaled && self.text.locale.base.is_none()) || self.is_approximate() => {
                Some(Outcome::last_significant_place(&size))
            }
            decimals => decimals.map(i64::from),
        };
        // A percentage has two more.
        let shift = size.order_of_magnitude() - value.order_of_magnitude();
        Some(Outcome { value, places: places.map(|places| places + shift) })
    }

    /// `rounded` are the sizes that earlier equations have rounded their results to.
    pub(super) fn verdict(&self, rounded: &HashSet<Number>) -> Verdict {
        if let Some(holds) = self.holds_with_remainder() {
            return if holds { Verdict::Holds } else { self.unless_doubted(rounded) };
        }
        if self.agree(&self.left.value, &self.right.value) {
            return Verdict::Holds;
        }
        let [lefts, rights] = [&self.left, &self.right].map(|side| self.values(side));
        let agrees = |left: &Number| rights.iter().any(|right| self.agree(left, right));
        if lefts.iter().any(agrees) || self.runs_on(&lefts) {
            Verdict::Holds
        } else {
            self.unless_doubted(rounded)
        }
    }

    fn unless_doubted(&self, rounded: &HashSet<Number>) -> Verdict {
        if self.is_in_doubt(rounded) { Verdict::Doubtful } else { Verdict::False }
    }

    /// What `side` comes to in each reading.
    pub(super) fn values(&self, side: &Side) -> Vec<Number> {
        let has = |wanted: &[char]| self.text.text[self.text.span(&side.tokens)].contains(wanted);
        let applies = |reading: &Reading| match reading {
            Reading::Usual => false,
            Reading::Slashes => has(&['/']),
            Reading::PercentAsUnit | Reading::PercentOfTotal => self.has_percent(side),
            Reading::OtherSeparators => has(&['.']) || self.text.locale.separators != Separators::English,
            Reading::Decimal => self.text.locale.base.is_some(),
        };
        let others = Reading::ALL
            .into_iter()
            .filter(applies)
            .filter_map(|reading| self.text.value(&side.tokens, reading));
        others.map(|other| other.value).chain([side.value.clone()]).collect()
    }

    fn agree(&self, left: &Number, right: &Number) -> bool {
        match (self.written(&self.right, right.clone()), self.written(&self.left, left.clone())) {
            _ if is_same(left, right) => true,
            (Some(outcome), _) if outcome.places.is_some() => outcome.stands_for(left),
            (_, Some(explained)) => explained.stands_for(right),
            _ => false,
        }
    }

    /// Whether the right side starts with the left side's value and goes on from there, as in `5 + 3 = 8 × 2 = 16`.
    fn runs_on(&self, lefts: &[Number]) -> bool {
        let first = self.text.place(self.right.tokens.start).kind().number();
        let outcome = first.and_then(|first| {
            Some(Outcome { value: first.value()?, places: first.decimals().map(i64::from) })
        });
        let stands_for = |left: &Number| outcome.as_ref().is_some_and(|outcome| outcome.stands_for(left));
        self.right.number.is_none()
            && !self.is_last
            && self.computes(&self.left)
            && lefts.iter().any(stands_for)
    }

    /// The dividend and the divisor, if its left side is one division.
    fn division(&self) -> Option<[Number; 2]> {
        let (dividend, divisor) = self.left.expression.trim_matches(['(', ')']).split_once(" / ")?;
        Some([Number::parse(dividend)?, Number::parse(divisor)?])
    }

    /// The number that is given as a remainder after its right side, as in `3 R 2` and "3 with a remainder of 2".
    fn remainder(&self) -> Option<Number> {
        let end = self.right.tokens.end;
        let mut words = self.places(end..end + 6).take_while(|place| !place.kind().is_number());
        let word = words.find(|place| place.kind().is(Cue::Remainder) || place.kind().ends_sentence())?;
        let number = (1..=2).find_map(|steps| word.after(steps).number());
        word.kind().is(Cue::Remainder).then(|| number?.value())?
    }

    /// `None` unless it is a division with a remainder.
    pub(super) fn holds_with_remainder(&self) -> Option<bool> {
        let (remainder, [dividend, divisor]) = (self.remainder()?, self.division()?);
        let quotient =
            self.outcome().filter(|quotient| quotient.is_integer() && self.text.locale.base.is_none())?;
        Some(&(&quotient * &divisor) + &remainder == dividend)
    }

    /// What to put in place of its right side.
    pub(super) fn mend(&self) -> Option<Mend> {
        if !self.computes(&self.left) {
            return None;
        }
        let number = self.right.number.map_or(self.right.tokens.clone(), |number| number..number + 1);
        let mut value = self.left.value.clone();
        if self.right.number.is_some() && self.has_percent(&self.right) {
            // The left side may be a share, or a number of percent already.
            let written = self.mention(&self.right)?.value()?;
            let percent = &value * &100.into();
            if (&percent - &written).abs() < (&value - &written).abs() {
                value = percent;
            }
        }
        let is_fraction = self.mention(&self.right).is_some_and(|number| number.decimals().is_none());
        let text = match self.text.locale.base.filter(|_| self.left.reading != Reading::Decimal) {
            Some(base) => base::spell(&value, base)?,
            None if is_fraction => value.to_string(),
            None if self.text.locale.separators == Separators::English => value.shown(),
            None => value.shown().replace('.', ","),
        };
        Some(Mend { span: self.text.span(&number), text })
    }
}
