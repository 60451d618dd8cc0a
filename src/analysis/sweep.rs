//! What varies between the setups of a report, and the order that its values have of their own.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::labels::differences;
use super::setups::{SERVING, Setup};
use crate::number::Number;

const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// A model's name, and the quantisation that it ends in.
pub(super) fn split_quantization(model: &str) -> (&str, Option<&str>) {
    match model.rsplit_once(':') {
        Some((base, ending)) if bits(ending).is_some() => (base, Some(ending)),
        _ => (model, None),
    }
}

/// About how many bits a weight has, from a name such as `Q4_K_M`, `UD-IQ2_XXS` or `BF16`.
fn bits(quantization: &str) -> Option<f64> {
    let name = quantization.to_uppercase();
    let name = name.trim_start_matches("UD-");
    let (kind, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (whole, size) = rest.split_once('_').unwrap_or((rest, ""));
    let more = match (kind, size.trim_start_matches("K_")) {
        ("F" | "BF" | "FP", _) => 0.0,
        ("MXFP" | "NVFP", _) => 0.25,
        ("IQ", "XXS") => 0.05,
        ("IQ", "XS") => 0.25,
        ("IQ", "S" | "NL") => 0.45,
        ("IQ", _) => 0.52,
        ("Q" | "TQ", "0") => 0.5,
        ("Q" | "TQ", "S") => 0.55,
        ("Q" | "TQ", "K") => 0.6,
        ("Q" | "TQ", "M") => 0.8,
        ("Q" | "TQ", "1") => 0.95,
        ("Q" | "TQ", _) => 0.9,
        _ => return None,
    };
    Some(f64::from(whole.parse::<u8>().ok()?) + more)
}

/// Where `value` stands among the values of `name`, if they have an order of their own.
pub(crate) fn position(name: &str, value: &str) -> Option<f64> {
    match (name, value) {
        ("quantization", _) => bits(value),
        ("reasoning_effort", _) => EFFORTS.iter().position(|effort| *effort == value).map(|at| at as f64),
        ("thinking_budget", "unlimited") => Some(u32::MAX.into()),
        _ => Number::parse(value)?.nearest(),
    }
}

/// The settings in which `setups` differ, apart from those that follow from the model or from other settings.
pub(super) fn chosen_differences<'a>(setups: &[&'a Setup]) -> Vec<&'a str> {
    let mut names = differences(setups);
    names.retain(|name| !SERVING.contains(name));
    names
}

/// What tells a report's setups apart.
#[derive(Debug, Default)]
pub(crate) struct Sweep {
    /// Whether they are of several models.
    pub(crate) has_models: bool,
    /// Whether some model has several.
    pub(crate) has_variants: bool,
    /// The settings and run tags that vary within a model, and `quantization` if that does.
    pub(crate) names: Vec<String>,
}

impl Sweep {
    pub(super) fn of(setups: &[&Setup]) -> Self {
        let mut by_model = BTreeMap::<_, Vec<_>>::new();
        for setup in setups {
            by_model.entry(setup.base_model()).or_default().push(*setup);
        }
        let has_variants = by_model.len() < setups.len();
        // Checkpoints often have names of their own.
        if let Some(tag) = Self::numbering(setups).filter(|_| !has_variants) {
            return Self { has_models: false, has_variants: true, names: vec![tag.clone()] };
        }
        let mut names = Vec::new();
        for variants in by_model.values() {
            let is_quantized = variants.iter().any(|other| other.model != variants[0].model);
            names.extend(
                chosen_differences(variants).into_iter().chain(is_quantized.then_some("quantization")),
            );
        }
        let names = names.into_iter().unique().map(String::from).collect();
        Self { has_models: by_model.len() > 1, has_variants, names }
    }

    /// A run tag for which each of several `setups` has a number of its own.
    fn numbering<'a>(setups: &[&'a Setup]) -> Option<&'a String> {
        setups.get(1)?.run_tags.keys().find(|tag| {
            let mut numbers: Vec<_> = setups.iter().filter_map(|it| position(tag, &it.value(tag)?)).collect();
            numbers.sort_by(f64::total_cmp);
            numbers.dedup();
            numbers.len() == setups.len()
        })
    }

    /// The one thing that varies within a model, if there is just one.
    pub(crate) fn only(&self) -> Option<&str> {
        self.names.first().filter(|_| self.names.len() == 1).map(String::as_str)
    }

    /// Where `setup` stands in the sweep's own order, if there is one.
    pub(crate) fn position(&self, setup: &Setup) -> Option<f64> {
        position(self.only()?, &setup.value(self.only()?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantisations_go_by_size_and_other_endings_are_none() {
        let names = "IQ1_S UD-IQ2_XXS Q2_K IQ3_XS Q3_K_M IQ4_XS Q4_0 Q4_K_S q4_k_m Q4_1 Q5_0 Q5_K_M Q6_K Q8_0 BF16 F32";
        assert!(names.split(' ').map(|name| bits(name).unwrap()).is_sorted_by(|a, b| a < b));
        for model in ["qwen3:8b", "acme/small:free", "llama3:70b-instruct", "plain"] {
            assert_eq!(split_quantization(model), (model, None));
        }
    }
}
