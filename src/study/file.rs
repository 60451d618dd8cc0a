//! The study file: what it may say. The comments on its fields go into its JSON Schema.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::batch::{Calculator, CalculatorFault, Modes};
use crate::operations::generate::Family;

/// A study: its questions, how they are asked, and how the answers are reported. Each model is asked in
/// every combination of the values that are lists.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    /// What batches and reports call it. By default, the file's name.
    pub(crate) name: Option<String>,
    /// What it finds out, in a line.
    pub(crate) about: Option<String>,
    /// The seed of the generators, and of the faults.
    pub(crate) seed: Option<u64>,
    /// How many questions to take: for each y of a table, for each cell or operator of the other
    /// generators that have those, and else in all.
    pub(crate) sample: Option<u32>,
    /// Whether each question gets a twin with other spaces around its operators.
    pub(crate) whitespace_twins: Option<bool>,
    /// Built-in prompts, or those under `prompts`. By default all of those, or else `plain`.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) prompt: Vec<String>,
    /// By default `llm-only`.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<Modes>")]
    pub(crate) modes: Vec<Modes>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<Calculator>")]
    pub(crate) calculator: Vec<Calculator>,
    /// From 0 to 2; by default 0. A negative one sends none.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<f64>")]
    pub(crate) temperature: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<u32>")]
    pub(crate) max_tokens: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<bool>")]
    pub(crate) thinking: Vec<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) reasoning_effort: Vec<String>,
    /// Whether the model continues raw text. One that has no chat template always does.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<bool>")]
    pub(crate) completion: Vec<bool>,
    /// A reply ends before the first of these. This list is not swept.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) stop: Vec<String>,
    /// For each of these, the questions are asked once more, with a calculator that shows such a wrong result.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<CalculatorFault>")]
    pub(crate) fault: Vec<CalculatorFault>,
    pub(crate) fast: Option<bool>,
    pub(crate) logprobs: Option<bool>,
    pub(crate) max_rounds: Option<u32>,
    pub(crate) provider: Option<String>,
    /// How many samples of each question.
    pub(crate) repeats: Option<u32>,
    /// The sampling seed, or that which the samples' seeds come from.
    pub(crate) sampling_seed: Option<i64>,
    /// `stated`, `last`, `first` or `tagged`. With two, the first gives the accuracy.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) rule: Vec<String>,
    /// The tag whose values are tested against each other, on the forms of each problem.
    pub(crate) compare: Option<String>,
    /// The one value of that tag that each other is tested against.
    pub(crate) reference: Option<String>,
    /// The tags to give accuracy by.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) by: Vec<String>,
    /// The figure to draw by default, as `--figure` calls it.
    pub(crate) figure: Option<String>,
    /// A further section of the report.
    pub(crate) analysis: Option<Analysis>,
    /// Further fields for each request.
    pub(crate) extra_body: Option<Map<String, Value>>,
    /// Prompts of its own, by name, each in the form of a prompt file.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub(crate) prompts: Map<String, Value>,
    /// Where the questions come from, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) questions: Vec<Source>,
    /// In place of `questions`.
    pub(crate) search: Option<SearchKeys>,
}

/// A search for the length of operands at which a model breaks.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SearchKeys {
    /// By default `add`.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) operator: Vec<String>,
    /// The most for each setup, mode and operator; by default 300.
    pub(crate) calls: Option<u32>,
    /// The longest operands to ask; by default 60.
    pub(crate) max_digits: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Analysis {
    /// Draws the questions as tables of x and y, under each rule.
    Tables,
    /// Tests originals against twins, on the pairs in which both follow the tagged format.
    Whitespace,
}

/// An operations file, or a generator with the options of `llmcalc generate`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Source {
    /// Its path from the study file's folder.
    pub(crate) file: Option<String>,
    pub(crate) question_field: Option<String>,
    pub(crate) result_field: Option<String>,
    /// The fields that go before each question, beside those with the usual names.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) context_field: Vec<String>,
    pub(crate) generator: Option<Generator>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) operator: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) notation: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<Family>")]
    pub(crate) function: Vec<Family>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) language: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "several")]
    #[schemars(with = "Several<u8>")]
    pub(crate) base: Vec<u8>,
    /// The least and the greatest operand of a table.
    pub(crate) range: Option<[i32; 2]>,
    pub(crate) count: Option<u32>,
    pub(crate) digits: Option<u32>,
    pub(crate) min_digits: Option<u32>,
    pub(crate) max_digits: Option<u32>,
    pub(crate) same_length: Option<bool>,
    pub(crate) separators: Option<bool>,
    pub(crate) decimals: Option<u32>,
    pub(crate) swapped: Option<bool>,
    pub(crate) operands: Option<u32>,
    /// Tags for each of its questions, in place of any of the same names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) tags: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Generator {
    Table,
    Digits,
    Expression,
    Function,
    Languages,
    Bases,
}

/// One value, or a list of them.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what `several` reads")]
enum Several<T> {
    One(T),
    Many(Vec<T>),
}

/// Reads [`Several`]. An untagged enum would hide why a value is wrong.
fn several<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct Visitor<T>(PhantomData<T>);
    macro_rules! one {
        ($($method:ident: $type:ty),*) => {$(
            fn $method<E: de::Error>(self, value: $type) -> Result<Vec<T>, E> {
                T::deserialize(value.into_deserializer()).map(|one| vec![one])
            }
        )*};
    }
    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a value, or a list of values")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        one!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);
    }
    deserializer.deserialize_any(Visitor(PhantomData))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_matches_the_type() {
        let mut schema = schemars::schema_for!(super::File);
        schema.insert("title".into(), "llmcalc study".into());
        crate::batch::schema::assert_published("study", &schema);
    }
}
