//! Arithmetic digit by digit: the carries of a question, and which digits of an answer are right.

use crate::number::{Number, base};
use crate::operations::generate::apply;
use crate::operations::{Operator, Shape};
use crate::reply::{Rule, extract};

/// The digits of a whole number without its sign, from the units up.
fn digits(number: &Number) -> Option<Vec<u8>> {
    number.is_integer().then(|| number.abs().to_string().bytes().rev().map(|digit| digit - b'0').collect())
}

/// How many columns carry or borrow when whole numbers are added or subtracted on paper.
pub(super) fn carries(shape: &Shape) -> Option<u8> {
    let (x, y) = shape.x.as_ref().zip(shape.y.as_ref())?;
    let adds = match shape.operator.as_ref()? {
        Operator::Add => x.is_negative() == y.is_negative(),
        Operator::Sub => x.is_negative() != y.is_negative(),
        _ => return None,
    };
    let (above, below) = (digits(&x.abs().max(y.abs()))?, digits(&x.abs().min(y.abs()))?);
    let (mut carry, mut count) = (0, 0u8);
    for (above, below) in above.into_iter().zip(below.into_iter().chain(std::iter::repeat(0))) {
        carry = u8::from(if adds { above + below + carry > 9 } else { above < below + carry });
        count = count.saturating_add(carry);
    }
    Some(count)
}

/// Whether `answer` is what the operands' digits in `base` give when they are taken for decimal ones.
pub(super) fn is_right_in_base_10(answer: &str, shape: &Shape, base: u8, rule: Rule, question: &str) -> bool {
    let as_decimal = |operand: &Option<Number>| {
        let digits = base::spell(operand.as_ref()?, base)?;
        Number::parse(&digits).filter(|_| !digits.contains(char::is_alphabetic))
    };
    let result = || apply(&as_decimal(&shape.x)?, shape.operator.as_ref()?, &as_decimal(&shape.y)?);
    result().is_some_and(|result| extract(rule, answer, Some(question)) == Some(result))
}

/// Which digits of a whole result an answer has right: a bit for each from the units up, and then a 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Places(u32);

impl Places {
    /// How many digits are looked at.
    pub(super) const MOST: usize = 31;

    /// An answer that is no whole number has no digit right. Signs do not count.
    pub(super) fn of(answer: Option<&Number>, result: &Number) -> Self {
        let (given, wanted) =
            (answer.and_then(digits).unwrap_or_default(), digits(result).unwrap_or_default());
        let places = wanted.iter().enumerate().take(Self::MOST).rev();
        Self(places.fold(1, |bits, (place, digit)| bits << 1 | u32::from(given.get(place) == Some(digit))))
    }

    /// 0 if the result is no whole number.
    pub(super) fn count(self) -> usize {
        self.0.ilog2() as usize
    }

    pub(super) fn is_right(self, place: usize) -> bool {
        self.0 >> place & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::operations::Tags;

    #[test]
    fn carries_are_counted_as_on_paper() {
        for (question, count) in [
            ("12 + 34", Some(0)),
            ("999 + 1", Some(3)),
            ("1000 - 1", Some(3)),
            ("18 - 51", Some(1)),
            ("5 - -5", Some(1)),
            ("1.5 + 1.5", None),
            ("9 * 9", None),
        ] {
            assert_eq!(carries(&Shape::of(question, &Tags::default())), count, "{question}");
        }
    }
}
