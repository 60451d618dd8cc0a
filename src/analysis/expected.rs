//! What a question and its result, read together, expect of an answer.

use std::collections::HashSet;

use super::written::{Written, is_noise, may_be_double, noise};
use crate::calculator;
use crate::number::Number;
use crate::reply::{Form, expression_in, numbers};

pub(super) struct Expected {
    /// The file's result, without any noise of a double.
    pub(super) result: Number,
    /// The calculator's value, if the file's result is a shortened form of it.
    pub(super) unrounded: Option<Number>,
    /// Whether it is a sum, a difference, a product, or a choice among the question's numbers.
    pub(super) must_be_exact: bool,
    /// Whether the question is plain arithmetic and no more.
    pub(super) is_arithmetic: bool,
    pub(super) form: Form,
    /// The question's numbers, without their signs.
    pub(super) numbers: Vec<Number>,
}

/// An expression of the question, and its value.
struct Calculation {
    value: Number,
    is_exact: bool,
}

impl Expected {
    pub(super) fn of(question: &str, language: Option<&str>, result: &Number) -> Self {
        let numbers = numbers(question);
        let whole_question = calculator::from_question(question);
        let expression = whole_question.as_deref().or_else(|| expression_in(question));
        let calculation = expression.and_then(|expression| {
            let value = calculator::calculate(expression).ok()?.value().clone();
            Some(Calculation { value, is_exact: calculator::only_adds_and_multiplies(expression) })
        });
        let mut expected = Self {
            result: result.clone(),
            unrounded: None,
            must_be_exact: false,
            is_arithmetic: whole_question.is_some(),
            form: Form::asked_by(question, language),
            numbers,
        };
        match calculation {
            Some(calculation) if expected.is_noisy_form_of(&calculation) => {
                expected.must_be_exact = calculation.is_exact;
                expected.result = calculation.value;
            }
            Some(calculation) if expected.is_shortened_form_of(&calculation.value) => {
                expected.must_be_exact = calculation.is_exact;
                expected.unrounded = Some(calculation.value);
            }
            _ => {
                expected.result = without_noise(result);
                expected.must_be_exact = expected.is_made_of_its_numbers();
            }
        }
        expected
    }

    /// Whether the result is the calculation's value, or what doubles make of it.
    fn is_noisy_form_of(&self, calculation: &Calculation) -> bool {
        let Calculation { value, is_exact } = calculation;
        let result = &self.result;
        if result == value {
            return true;
        }
        if result.is_integer() {
            // Below 2^53 a double holds every integer.
            let is_double = result.ends_by(16 - result.order_of_magnitude());
            return is_double && result.to_f64().abs() >= 2f64.powi(53) && is_noise(result, value);
        }
        // A difference has the noise of its operands, which may be far larger than it is.
        let has_noise_of_operands =
            *is_exact && self.numbers.iter().any(|size| result.is_within(value, &noise(size)));
        may_be_double(result) && (is_noise(result, value) || has_noise_of_operands)
    }

    fn is_shortened_form_of(&self, value: &Number) -> bool {
        let written = Written::plain(self.result.clone());
        written.rounds(value) || written.shortens(value) || is_noise(&self.result, value)
    }

    /// Whether the result is one of the question's numbers, the sum, difference or product of two, or the
    /// sum or product of all. "A third" is no such number, since it divides.
    fn is_made_of_its_numbers(&self) -> bool {
        let result = self.result.abs();
        let decimals: Vec<_> =
            self.numbers.iter().filter(|number| number.decimal_places().is_some()).collect();
        let known: HashSet<_> = decimals.iter().copied().collect();
        let makes_it_with_another = |number: &Number| {
            let others = [Some((&result - number).abs()), Some(&result + number), result.checked_div(number)];
            others.iter().flatten().any(|other| known.contains(other))
        };
        let sum = || decimals.iter().fold(Number::ZERO, |sum, number| &sum + number);
        let product = || decimals.iter().fold(1.into(), |product: Number, number| &product * number);
        known.contains(&result)
            || decimals.iter().any(|number| makes_it_with_another(number))
            || (decimals.len() <= MOST_OPERANDS && (sum() == result || product() == result))
    }

    /// Whether `percent` may stand for a hundredth of itself. It may not where it only repeats the
    /// question, or where the result is in percent itself, as 0.25 is for "What percent of 400 is 1?".
    pub(super) fn takes_share(&self, percent: &Number) -> bool {
        let share = &self.result * &Number::power_of_ten(-2);
        match &self.numbers[..] {
            [only] => only != percent,
            [a, b] if self.form.is_percentage => &share * a != *b && &share * b != *a,
            _ => true,
        }
    }
}

/// The most numbers of a story that are summed or multiplied to see if that gives its result.
const MOST_OPERANDS: usize = 20;

/// 0.1 for 0.09999999999999964: a double whose first ten digits end in a run of six or more zeros or nines.
fn without_noise(result: &Number) -> Number {
    let short = Number::parse(&format!("{:.9e}", result.to_f64()));
    let is_same =
        |short: &Number| short.decimal_places().is_some_and(|places| result.rounds_to(short, places + 6));
    match short {
        Some(short) if !result.is_integer() && may_be_double(result) && is_same(&short) => short,
        _ => result.clone(),
    }
}
