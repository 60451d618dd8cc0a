//! Whether a number is the right one, in exact arithmetic.

use std::cell::OnceCell;

use super::expected::Expected;
use super::written::{NOISE_DIGITS, Written, is_noise};
use crate::number::Number;
use crate::reply::Asked;
use crate::spec::Tolerance;

/// What is known of how exact a result is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Precision {
    Exact,
    /// The operation says that it is rounded.
    Marked,
    /// It comes from a file that holds every number as a double.
    Double,
}

/// How an answer is right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    /// It is the result, or is as near as was asked for.
    Full,
    /// It is a quotient or a function's value that the model rounded or cut unasked.
    Shortened,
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
    tolerance: Option<&'a Tolerance>,
    expected: OnceCell<Expected>,
}

impl<'a> Reference<'a> {
    pub(super) fn new(
        question: &'a str,
        result: &'a Number,
        precision: Precision,
        tolerance: Option<&'a Tolerance>,
    ) -> Self {
        Self { result, question, language: None, base: None, precision, tolerance, expected: OnceCell::new() }
    }

    fn expected(&self) -> &Expected {
        self.expected.get_or_init(|| Expected::of(self.question, self.language, self.result))
    }

    /// `None` if `answer` is wrong.
    pub(super) fn judge(&self, answer: &Written) -> Option<Match> {
        // Most answers are settled here, which spares reading their questions. Only one that ends in a
        // zero can be a rounding of another whole number, or that number in thousands.
        if let (Some(value), Some(result)) = (answer.value.to_i64(), self.result.to_i64())
            && i32::try_from(result).is_ok()
            && !answer.is_percent
            && (value == result || (value % 10 != 0 && self.tolerance.is_none()))
        {
            return (value == result).then_some(Match::Full);
        }
        self.meanings(answer).iter().filter_map(|meaning| self.compare(meaning)).min()
    }

    /// Whether the calculator's own `value` is right. It is not yet rounded, and may be held as a double.
    pub(super) fn accepts_computed(&self, value: &Number) -> bool {
        if self.judge(&Written { value: value.clone(), decimals: None, is_percent: false }).is_some() {
            return true;
        }
        if self.tolerance.is_some() {
            return false;
        }
        let Expected { result, form, .. } = self.expected();
        (!value.is_integer() && is_noise(value, result))
            || form.rounding.is_some_and(|rounding| value.rounds_to(result, rounding.places(result)))
    }

    /// What a reader of a reply may know.
    pub(super) fn asked(&self) -> Asked<'_> {
        Asked { question: self.question, language: self.language, base: self.base }
    }

    /// Whether `answer` copies the calculator's `value` faithfully, which a correct rounding at any place does.
    pub(super) fn is_copy(&self, answer: &Written, value: &Number) -> bool {
        let copies = |written: &Written| written.stands_for(value) || written.rounds(value);
        copies(answer) || self.is_held_as(&answer.value, value) || self.meanings(answer).iter().any(copies)
    }

    /// What `answer` can mean here: itself, 0.25 for `25%`, and 765 for "765 million" when millions are asked for.
    fn meanings(&self, answer: &Written) -> Vec<Written> {
        let expected = self.expected();
        let mut meanings = Vec::new();
        // 20% of 2 is 0.4, and not 0.4%.
        if !(answer.is_percent && expected.is_arithmetic) {
            meanings.push(Written { is_percent: false, ..answer.clone() });
        }
        if answer.is_percent && expected.takes_share(&answer.value) {
            let value = &answer.value * &Number::power_of_ten(-2);
            meanings.push(Written {
                value,
                decimals: answer.decimals.map(|places| places + 2),
                is_percent: true,
            });
        }
        let scaled = expected.form.scale.as_ref().and_then(|scale| answer.value.checked_div(scale));
        meanings.extend(scaled.map(Written::plain));
        meanings
    }

    fn compare(&self, answer: &Written) -> Option<Match> {
        let expected = self.expected();
        let result = &expected.result;
        let is_right = if let Some(tolerance) = self.tolerance {
            tolerance.allows(&answer.value, result)
        } else if answer.value == *result
            || self.is_held_as(&answer.value, self.result) && !expected.is_arithmetic
        {
            true
        } else if expected.form.rounding.is_some() {
            self.is_rounded_as_asked(answer)
        } else if expected.must_be_exact {
            // Where the file's result is rounded, a finer rounding of the true value is as good.
            let is_as_fine = answer.decimals.is_none_or(|places| result.ends_by(places.into()));
            let unrounded = expected.unrounded.as_ref();
            unrounded.is_some_and(|exact| {
                answer.value == *exact || (is_as_fine && answer.rounds(exact) && self.refines(answer))
            })
        } else {
            return self.compare_leniently(answer);
        };
        is_right.then_some(Match::Full)
    }

    fn is_rounded_as_asked(&self, answer: &Written) -> bool {
        let Expected { result, unrounded, form, .. } = self.expected();
        let Some(places) = form.rounding.map(|rounding| rounding.places(result)) else { return false };
        let is_rounded_at = |places: i64| {
            // The file may show fewer places than were asked for.
            let truth = unrounded.as_ref().filter(|_| result.ends_by(places - 1)).unwrap_or(result);
            answer.value.ends_by(places) && truth.rounds_to(&answer.value, places)
        };
        // The places of a percentage are two further on in its share.
        is_rounded_at(places) || (answer.is_percent && is_rounded_at(places + 2))
    }

    /// For quotients and functions.
    fn compare_leniently(&self, answer: &Written) -> Option<Match> {
        let Expected { result, unrounded, .. } = self.expected();
        let forms = || [result, self.result].into_iter().chain(unrounded);
        if forms().any(|form| answer.is_in_full(form)) || self.refines(answer) {
            Some(Match::Full)
        } else {
            [result]
                .into_iter()
                .chain(unrounded)
                .any(|form| answer.shortens(form))
                .then_some(Match::Shortened)
        }
    }

    /// Whether the result is itself rounded, and `answer` rounds to it.
    fn refines(&self, answer: &Written) -> bool {
        let Expected { result, unrounded, .. } = self.expected();
        let Some(shown) = result.decimal_places() else { return false };
        let is_marked = self.precision == Precision::Marked;
        let Some(exact) = unrounded else { return is_marked && answer.value.rounds_to(result, shown) };
        // A result loses its trailing zeros, so 2.5 may be 2.5000: the true value tells.
        let places = (shown..shown + NOISE_DIGITS).take_while(|at| exact.rounds_to(result, *at)).last();
        (is_marked || shown > 0) && answer.value.rounds_to(result, places.unwrap_or(shown))
    }

    /// Whether `held` is `value` as a lone Parquet file stores it. Above 2^53, such a file has only the
    /// nearest double.
    fn is_held_as(&self, value: &Number, held: &Number) -> bool {
        let near = held.to_f64();
        self.precision == Precision::Double
            && value.to_f64() == near
            && Number::from_f64(near).as_ref() == Some(held)
            && near.abs() >= 2f64.powi(53)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(text: &str) -> Written {
        let digits = text.trim_end_matches('%');
        let decimals = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
        let decimals = (!text.contains('/')).then_some(decimals);
        Written { value: digits.parse().unwrap(), decimals, is_percent: text.ends_with('%') }
    }

    #[track_caller]
    fn check_as(precision: Precision, question: &str, result: &str, right: &[&str], wrong: &[&str]) {
        let result = result.parse().unwrap();
        let reference = Reference::new(question, &result, precision, None);
        for answer in right.iter().chain(wrong) {
            assert_eq!(
                reference.judge(&written(answer)).is_some(),
                right.contains(answer),
                "{answer} for {question}"
            );
        }
    }

    #[track_caller]
    fn check(question: &str, result: &str, right: &[&str], wrong: &[&str]) {
        check_as(Precision::Exact, question, result, right, wrong);
    }

    #[test]
    fn an_integer_must_match_exactly() {
        check("7 * 8", "56", &["56", "56.00", "112/2"], &["56.001", "55.999", "56.00000000000001", "60"]);
        check("?", "100000000000000000000", &[], &["100000000000000000001"]);
    }

    #[test]
    fn a_sum_a_difference_a_product_and_a_choice_must_be_exact() {
        check("What is 0.25 × 0.35?", "0.0875", &["0.0875", "0.08750", "7/80"], &["0.08", "0.09", "0.088"]);
        check("What is 15% of 3.33?", "0.4995", &[], &["0.50", "0.49"]);
        check("Work this out for me: (1.25 + 0.5) * 0.15 - 0.01 = ?", "0.2525", &[], &["0.25"]);
        check("A mat is 1.25 m by 0.75 m. What is its area?", "0.9375", &[], &["0.93", "0.94"]);
        check("Bags weigh 0.125, 0.25 and 1.003 kg. What do all weigh?", "1.378", &[], &["1.38"]);
        check("Which is larger, 3.218 or 3.21?", "3.218", &["3.218"], &["3.21", "3.22"]);
        check("98765432.19 * 12345678.91", "1219326315222648.1129", &[], &["1219326315222648.1429"]);
        check("Was ist 0,25 mal 0,35?", "0.0875", &[], &["0.09"]);
    }

    #[test]
    fn a_quotient_may_be_rounded_or_cut_from_two_decimals_on() {
        check(
            "?",
            "10/3",
            &["3.33", "3.333", "3.3333333333333335"],
            &["3.3", "3.34", "3.330", "3", "3.3333333333333339"],
        );
        check("?", "2/3", &["0.66", "0.67", "0.666"], &["0.7", "0.65", "0.68", "-0.66", "33/50"]);
        check("?", "-2/3", &["-0.66", "-0.67"], &["0.66", "-0.65"]);
        check("What is 1 / 8?", "0.125", &["0.12", "0.13", "0.1250"], &["0.1", "0.120", "0.126"]);
        check("What is 0.125 / 1?", "0.125", &["0.13"], &[]);
        check("?", "1/3000", &["0.0003"], &["0.00", "0.000", "0"]);
    }

    #[test]
    fn only_an_unasked_shortening_is_counted_as_one() {
        for (question, result, answer, how) in [
            ("2 / 3", "2/3", "0.67", Match::Shortened),
            ("2 / 3", "2/3", "0.6666666666666666", Match::Full),
            ("2 / 3 to two decimal places", "2/3", "0.67", Match::Full),
            ("sqrt(2)", "1.4142", "1.41", Match::Shortened),
            ("sqrt(2)", "1.4142", "1.41421", Match::Full),
        ] {
            let result = result.parse().unwrap();
            let reference = Reference::new(question, &result, Precision::Exact, None);
            assert_eq!(reference.judge(&written(answer)), Some(how), "{answer} for {question}");
        }
    }

    #[test]
    fn the_rounding_that_is_asked_for_counts() {
        check("What is 20 / 3, to one decimal place?", "20/3", &["6.7", "6.70"], &["6.6", "6.67", "7"]);
        check("Round 2.71828 to 3 decimal places.", "2.718", &["2.718"], &["2.72", "2.71828"]);
        check("What is 1 / 8, to 2 decimal places?", "0.125", &["0.12", "0.13", "0.125"], &["0.1"]);
        check("What is 0.25 × 0.35, to 2 decimal places?", "0.0875", &["0.09"], &["0.08"]);
        check("What is 58 / 9, to the nearest whole number?", "58/9", &["6"], &["7", "6.44"]);
        check("What is 347 × 82, to the nearest hundred?", "28454", &["28500"], &["28400", "28450"]);
        check("What is 2 / 3, to 3 significant figures?", "0.67", &["0.667"], &["0.666"]);
        check("What percent is 1 of 3, to one decimal place?", "1/3", &["33.3%"], &["33.4%", "33%"]);
    }

    #[test]
    fn the_noise_of_a_double_is_forgiven_in_the_result_and_never_in_the_answer() {
        check("What is 0.1 + 0.2?", "0.30000000000000004", &["0.3"], &["0.30000000000000004", "0.4"]);
        check("What is 0.1 + 0.2?", "0.3", &[], &["0.30000000000000004"]);
        check("?", "0.3", &[], &["0.30000000000000004", "0.29"]);
        check("What is 123456.789012 - 123456.001?", "0.7880119999899762", &["0.788012"], &["0.79"]);
        check("What is 0.1 + 0.2 - 0.3?", "5.551115123125783e-17", &["0"], &[]);
        check("What is left?", "0.6999999999999886", &["0.7"], &["0.69"]);
        check("What is left?", "18.000000000000004", &["18"], &["18.01"]);
        check("What is a share?", "3.3333333333333335", &["10/3", "3.33"], &["3.3"]);
        check("What is 3^40?", "12157665459056929000", &["12157665459056928801"], &["12157665459056928802"]);
    }

    #[test]
    fn a_rounded_result_takes_what_rounds_to_it() {
        check_as(Precision::Marked, "?", "1.4142", &["1.41421356", "1.41"], &["1.41426", "1.4"]);
        check("?", "1.4142", &["1.41"], &["1.41421356"]);
        check("What is sqrt(2)?", "1.4142", &["1.41421356", "1.41424"], &["1.41426"]);
        check("What is 2 / 3?", "0.6666", &["2/3", "0.66667"], &["0.6668"]);
        check("What is 250003 / 100000?", "2.5", &["2.50003", "2.50001"], &["2.54"]);
        check("What is 5 / 2?", "2.5", &[], &["2.51"]);
        check("What is 10 / 3?", "3", &["3", "3.33"], &["3.2"]);
        check("5.123 * 3.456", "17.7051", &["17.7051", "17.705088", "17.70509"], &["17.71", "17.70512"]);
    }

    #[test]
    fn a_percentage_is_right_for_its_share_and_an_amount_in_the_scale_that_was_asked_for() {
        check("What is the chance of rain?", "0.35", &["35%", "0.35"], &["35", "3.5%"]);
        check("What is the return?", "12.5", &["12.5%"], &["0.125"]);
        check("What is 30% of 3?", "0.9", &["0.9"], &["0.9%"]);
        check("What percent of 800 is 2?", "0.25", &["0.25%"], &["25%"]);
        check("Write 35% as a decimal.", "0.35", &["0.35"], &["35%"]);
        check("What are the sales, in millions?", "42", &["42", "42000000"], &["42000", "43000000"]);
        check("What are the sales?", "42", &[], &["42000000"]);
    }

    #[test]
    fn a_correct_rounding_is_a_faithful_copy() {
        let value = "2/3".parse().unwrap();
        let reference = Reference::new("What is the chance?", &value, Precision::Exact, None);
        for (answer, faithful) in
            [("1", true), ("0.7", true), ("0.66", true), ("67%", true), ("0.6", false), ("67", false)]
        {
            assert_eq!(reference.is_copy(&written(answer), &value), faithful, "{answer}");
        }
    }
}
