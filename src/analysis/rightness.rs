//! Whether a number is the right one, in exact arithmetic.

use std::cell::OnceCell;

use num_rational::BigRational;
use num_traits::Signed;

use crate::calculator;
use crate::number::Number;

/// The fewest decimals that make a rounded or cut answer right.
const FEWEST_DECIMALS: u32 = 2;
/// Doubles that went through a few operations agree to this many digits.
const NOISE_DIGITS: u32 = 15;

/// A number as it was written.
#[derive(Debug, Clone, Copy)]
pub(super) struct Written<'a> {
    pub(super) value: &'a Number,
    /// The decimal place of its last digit; `None` for a fraction, which claims to be exact.
    pub(super) decimals: Option<u32>,
}

impl Written<'_> {
    /// Whether this is `exact`, or a form of it that counts as right.
    pub(super) fn stands_for(self, exact: &Number) -> bool {
        self.value == exact || (!exact.is_integer() && (self.shortens(exact) || is_noise(self.value, exact)))
    }

    /// Whether this copies `result` faithfully, which a correct rounding at any place does.
    pub(super) fn copies(self, result: &Number) -> bool {
        self.stands_for(result)
            || result.stored().is_some_and(|shown| shown == *self.value)
            || self.decimals.is_some_and(|places| result.rounds_to(self.value, places))
    }

    /// Whether this is `exact` rounded or cut at two decimals or more, and not to zero.
    fn shortens(self, exact: &Number) -> bool {
        self.decimals.is_some_and(|places| {
            places >= FEWEST_DECIMALS
                && !self.value.is_zero()
                && (exact.rounds_to(self.value, places) || cuts_to(exact, self.value, places))
        })
    }
}

/// What is known of how exact a result is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Exact,
    /// The operation says that it is rounded.
    Marked,
    /// It comes from a file that holds every number as a double.
    Double,
}

/// The known result of a question.
pub(super) struct Reference<'a> {
    pub(super) result: &'a Number,
    pub(super) question: &'a str,
    /// The tag of that name.
    pub(super) language: Option<&'a str>,
    /// The base that its replies are in, unless that is ten.
    pub(super) base: Option<u8>,
    precision: Precision,
    tolerance: Option<&'a Number>,
    /// The calculator's value, if the result is that or a shortened form of it.
    unrounded: OnceCell<Option<Number>>,
}

impl<'a> Reference<'a> {
    pub(super) fn new(
        question: &'a str,
        result: &'a Number,
        precision: Precision,
        tolerance: Option<&'a Number>,
    ) -> Self {
        Self {
            result,
            question,
            language: None,
            base: None,
            precision,
            tolerance,
            unrounded: OnceCell::new(),
        }
    }

    pub(super) fn accepts(&self, answer: Written<'_>) -> bool {
        match self.tolerance {
            Some(tolerance) => is_within(answer.value, self.result, &tolerance.ratio()),
            None => answer.stands_for(self.result) || self.accepts_as_rounded(answer),
        }
    }

    /// Whether the calculator's own `value` is right. It may carry a double's noise.
    pub(super) fn accepts_computed(&self, value: &Number) -> bool {
        self.accepts(Written { value, decimals: None })
            || (self.tolerance.is_none() && !value.is_integer() && is_noise(value, self.result))
    }

    /// Whether `held` is `value` as a lone Parquet file stores it. Above 2^53, such a file has only the
    /// nearest double.
    pub(super) fn is_held_as(&self, value: &Number, held: &Number) -> bool {
        let near = held.to_f64();
        self.precision == Precision::Double
            && value.to_f64() == near
            && Number::from_f64(near).as_ref() == Some(held)
            && near.abs() >= 2f64.powi(53)
    }

    /// Whether the result is itself rounded, and `answer` is a finer form of the same value.
    fn accepts_as_rounded(&self, answer: Written<'_>) -> bool {
        // Most wrong answers leave here, which spares reading their questions.
        if answer.value.gap_in_units(self.result, 0, 1).is_ge() && !is_noise(answer.value, self.result) {
            return false;
        }
        let Some(shown) = self.result.decimal_places() else { return false };
        let marked = self.precision == Precision::Marked;
        let Some(exact) = self.unrounded.get_or_init(|| self.unrounded(shown)) else {
            return (marked && answer.value.rounds_to(self.result, shown))
                || self.is_held_as(answer.value, self.result);
        };
        if answer.stands_for(exact) || exact == self.result {
            return answer.stands_for(exact);
        }
        // A result loses its trailing zeros, so 2.5 may be 2.5000: the true value tells.
        let places = (shown..shown + NOISE_DIGITS).take_while(|at| exact.rounds_to(self.result, *at)).last();
        (marked || shown > 0) && answer.value.rounds_to(self.result, places.unwrap_or(shown))
    }

    fn unrounded(&self, shown: u32) -> Option<Number> {
        let exact = calculator::solve(self.question)?.value().clone();
        let written = Written { value: self.result, decimals: Some(shown) };
        let shortened =
            exact.rounds_to(self.result, shown) || written.shortens(&exact) || is_noise(self.result, &exact);
        shortened.then_some(exact)
    }
}

/// Whether `|a - b| ≤ |limit|`.
fn is_within(a: &Number, b: &Number, limit: &BigRational) -> bool {
    let (above, below) = a.gap(b).into_raw();
    above * limit.denom() <= below * limit.numer().abs()
}

fn cuts_to(exact: &Number, cut: &Number, places: u32) -> bool {
    exact.is_negative() == cut.is_negative()
        && cut.abs() <= exact.abs()
        && exact.gap_in_units(cut, places.into(), 1).is_lt()
}

fn is_noise(a: &Number, b: &Number) -> bool {
    let (above, below) = b.ratio().into_owned().into_raw();
    is_within(a, b, &BigRational::new_raw(above, below * 10i64.pow(NOISE_DIGITS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_written<T>(text: &str, test: impl FnOnce(Written<'_>) -> T) -> T {
        let decimals = text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        test(Written { value: &text.parse().unwrap(), decimals: (!text.contains('/')).then_some(decimals) })
    }

    #[track_caller]
    fn check(question: &str, result: &str, marked: bool, right: &[&str], wrong: &[&str]) {
        let result = result.parse().unwrap();
        let reference = Reference::new(
            question,
            &result,
            if marked { Precision::Marked } else { Precision::Exact },
            None,
        );
        for answer in right.iter().chain(wrong) {
            let accepted = with_written(answer, |written| reference.accepts(written));
            assert_eq!(accepted, right.contains(answer), "{answer} for {result}");
        }
    }

    #[test]
    fn an_integer_must_match_exactly() {
        check("7 * 8", "56", false, &["56", "56.00", "112/2"], &["56.001", "55.999", "56.00000000000001"]);
        check("?", "100000000000000000000", false, &[], &["100000000000000000001"]);
    }

    #[test]
    fn any_other_result_may_be_rounded_or_cut_from_two_decimals_on() {
        check("?", "10/3", false, &["3.33", "3.333", "3.3333333333333335"], &["3.3", "3.34", "3.330", "3"]);
        check("?", "2/3", false, &["0.66", "0.67", "0.666"], &["0.7", "0.65", "0.68", "-0.66", "33/50"]);
        check("?", "-2/3", false, &["-0.66", "-0.67"], &["0.66", "-0.65"]);
        check("?", "0.125", false, &["0.12", "0.13", "0.1250"], &["0.1", "0.120", "0.126"]);
        check("?", "1/3000", false, &["0.0003"], &["0.00", "0.000", "0"]);
        check("?", "0.3", false, &["0.30000000000000004"], &["0.29", "0.3000001"]);
        check("?", "0.30000000000000004", false, &["0.3"], &["0.4"]);
    }

    #[test]
    fn the_rule_agrees_with_long_division_on_every_small_fraction() {
        for (above, below) in (1..40i64).flat_map(|above| (2..40).map(move |below| (above, below))) {
            let (cut, left) = (100 * above / below, 100 * above % below);
            let exact: Number = format!("{above}/{below}").parse().unwrap();
            for hundredths in cut - 1..=cut + 2 {
                let right = hundredths == cut || (hundredths == cut + 1 && 2 * left >= below);
                let value = format!("{hundredths}/100").parse().unwrap();
                assert_eq!(
                    Written { value: &value, decimals: Some(2) }.stands_for(&exact),
                    right,
                    "{value} for {exact}"
                );
            }
        }
    }

    #[test]
    fn a_rounded_reference_takes_what_rounds_to_it() {
        check("?", "1.4142", true, &["1.41421356", "1.41"], &["1.41426", "1.4"]);
        check("?", "1.4142", false, &["1.41"], &["1.41421356"]);
        check("What is sqrt(2)?", "1.4142", false, &["1.41421356", "1.41424"], &["1.41426"]);
        check("What is 2 / 3?", "0.6666", false, &["2/3", "0.66667"], &["0.6668"]);
        check("What is 250003 / 100000?", "2.5", false, &["2.50003", "2.50001"], &["2.54"]);
        check("What is 5 / 2?", "2.5", false, &[], &["2.51"]);
        check("What is 10 / 3?", "3", false, &["3", "3.33"], &["3.2"]);
        check(
            "What is 3^40?",
            "12157665459056929000",
            false,
            &["12157665459056928801"],
            &["12157665459056928802"],
        );
    }

    #[test]
    fn a_correct_rounding_is_a_faithful_copy() {
        let result = "20/3".parse().unwrap();
        for (answer, faithful) in [("7", true), ("6.7", true), ("6.66", true), ("6.6", false), ("6", false)] {
            assert_eq!(with_written(answer, |written| written.copies(&result)), faithful, "{answer}");
        }
    }
}
