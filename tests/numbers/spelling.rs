use llmcalc::{Number, Rule, calculate, extract};
use proptest::prelude::*;

use crate::support::seeded;

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_decimal_prints_without_its_idle_zeros(
        sign in "-?", whole in "0|[1-9][0-9]{0,40}", decimals in "[0-9]{0,40}[1-9]", zeros in "0{0,5}",
    ) {
        let padded = number(&format!("{sign}{zeros}{whole}.{decimals}{zeros}"));
        prop_assert_eq!(padded.to_string(), format!("{sign}{whole}.{decimals}"));
    }

    #[test]
    fn an_exponent_moves_the_point(whole in "[0-9]{1,30}", decimals in "[0-9]{1,30}") {
        let places = decimals.len();
        prop_assert_eq!(number(&format!("{whole}{decimals}e-{places}")), number(&format!("{whole}.{decimals}")));
        prop_assert_eq!(number(&format!("{whole}.{decimals}E+{places}")), number(&format!("{whole}{decimals}")));
    }

    #[test]
    fn any_fraction_reads_back_from_text_and_from_json(text in "-?[0-9]{1,30}/([1-9][0-9]{0,30}|[1248]0{0,9}|625)") {
        let fraction = number(&text);
        prop_assert_eq!(&number(&fraction.to_string()), &fraction);
        prop_assert_eq!(serde_json::from_str::<Number>(&serde_json::to_string(&fraction)?)?, fraction);
    }

    #[test]
    fn the_nearest_double_is_the_one_that_rust_reads(text in "-?[1-9][0-9]{0,25}\\.[0-9]{1,25}e-?[0-9]{1,2}") {
        prop_assert_eq!(number(&text).to_f64(), text.parse::<f64>()?);
    }

    #[test]
    fn thousands_separators_change_no_value(
        grouped in "-?[1-9][0-9]{0,2}(,[0-9]{3}){1,12}(\\.[0-9]{1,6})?",
        separator in prop::sample::select(&[",", "\u{2009}", "\u{202f}", ",\\!", "{,}", "\\,"][..]),
    ) {
        let (plain, written) = (number(&grouped.replace(',', "")), grouped.replace(',', separator));
        for rule in [Rule::Last, Rule::First, Rule::Stated] {
            prop_assert_eq!(extract(rule, &format!("It comes to {written}."), None), Some(plain.clone()));
        }
        let computed = calculate(&written)?;
        prop_assert_eq!(computed.value(), &plain);
    }
}
