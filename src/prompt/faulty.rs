//! Wrong results, to see whether a model trusts its calculator. Each is made from the calculator's own.

use sha2::{Digest, Sha256};

use crate::batch::CalculatorFault;
use crate::number::Number;

/// What a model is shown in place of `result`. Zero has no other sign or power, and gives `None` for those.
///
/// It follows from the seed and the result alone, so every model and prompt meets the same fault.
pub(crate) fn shown(result: &Number, fault: CalculatorFault, seed: u64) -> Option<String> {
    let text = result.shown();
    let hash = Sha256::digest(format!("{seed} {text}"));
    let draw = |at: usize, count: usize| usize::from(u16::from_be_bytes([hash[at], hash[at + 1]])) % count;
    let wrong = match fault {
        CalculatorFault::Sign => (-result).shown(),
        CalculatorFault::Power => (result * &Number::power_of_ten([1, -1][draw(0, 2)])).shown(),
        CalculatorFault::Digit => {
            // A change past the second decimal could pass for rounding.
            let first = text.find(|c| ('1'..='9').contains(&c)).unwrap_or(0);
            let end = text.find('.').map_or(text.len(), |point| (point + 3).min(text.len()));
            let places = Vec::from_iter(
                (first..end.max(first + 1)).filter(|at| text.as_bytes()[*at].is_ascii_digit()),
            );
            let at = places[draw(0, places.len())];
            let others = Vec::from_iter(
                (if at == first { '1' } else { '0' }..='9').filter(|digit| !text[at..].starts_with(*digit)),
            );
            format!("{}{}{}", &text[..at], others[draw(2, others.len())], &text[at + 1..])
        }
    };
    (wrong != text).then_some(wrong)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_of_its_kind() {
        for (result, seed) in ["7", "-28454", "10/3", "1/3000", "0.5", "1e40", "3e-400"]
            .into_iter()
            .flat_map(|text| (0..40).map(move |seed| (text, seed)))
        {
            let result = Number::parse(result).unwrap();
            let [digit, power, sign] =
                [CalculatorFault::Digit, CalculatorFault::Power, CalculatorFault::Sign]
                    .map(|fault| shown(&result, fault, seed).unwrap());
            let text = result.shown();
            assert_eq!(
                (digit.len(), digit.bytes().zip(text.bytes()).filter(|(a, b)| a != b).count()),
                (text.len(), 1)
            );
            let ratio = |wrong: &str| Number::parse(wrong).unwrap().checked_div(&result).unwrap().to_f64();
            assert!(
                (ratio(&power).log10().abs() - 1.0).abs() < 1e-9 && (ratio(&sign) + 1.0).abs() < 1e-9,
                "{power} {sign}"
            );
        }
        let of_zero = |fault| shown(&Number::ZERO, fault, 0).is_some();
        assert_eq!(
            [CalculatorFault::Digit, CalculatorFault::Power, CalculatorFault::Sign].map(of_zero),
            [true, false, false]
        );
    }
}
