//! Values that a flag and a study file spell in the same way, and the ranges of numbers.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// What is wrong with the value of a key. The `problem` follows the key's name, or its flag.
pub(super) struct Invalid {
    pub(super) key: &'static str,
    pub(super) problem: String,
}

impl Invalid {
    pub(super) fn new(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }
}

/// Refuses any of the `values` of `key` that is outside `range`.
pub(super) fn within<'a, T: PartialOrd + Display + 'a>(
    key: &'static str,
    values: impl IntoIterator<Item = &'a T>,
    range: RangeInclusive<T>,
) -> Result<(), Invalid> {
    if values.into_iter().all(|value| range.contains(value)) {
        return Ok(());
    }
    Err(Invalid::new(key, format!("must be from {} to {}", range.start(), range.end())))
}

/// A text, a number or a truth value of a study file, as a flag would have it.
fn spelled(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Reads a value of a study file as its flag is read.
pub(super) fn as_flag<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<T, D::Error> {
    spelled(Value::deserialize(deserializer)?).parse().map_err(D::Error::custom)
}

/// `None` sends no temperature.
#[derive(Debug, Clone, Copy, PartialEq, JsonSchema)]
pub(crate) struct Temperature(#[schemars(schema_with = "number_or_text")] pub(crate) Option<f64>);

pub(super) fn number_or_text(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["number", "string"]})
}

impl FromStr for Temperature {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(temperature) if (0.0..=2.0).contains(&temperature) => Ok(Self(Some(temperature))),
            _ if ["none", "omit", "default"].contains(&text) => Ok(Self(None)),
            _ => Err("write a number from 0 to 2, or none"),
        }
    }
}

impl Serialize for Temperature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.map_or(Value::from("none"), Value::from).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Temperature {
    /// In a file, a negative one is `none` too.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            value if value.as_f64().is_some_and(|temperature| temperature < 0.0) => Ok(Self(None)),
            value => spelled(value).parse().map_err(D::Error::custom),
        }
    }
}

/// Tokens of reasoning. `None` is as many as the model takes.
#[derive(Debug, Clone, Copy, PartialEq, JsonSchema)]
pub(crate) struct Budget(#[schemars(schema_with = "number_or_text")] pub(crate) Option<u32>);

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(tokens) => Ok(Self(Some(tokens))),
            Err(_) if text == "unlimited" => Ok(Self(None)),
            Err(_) => Err("write a number of tokens, such as 0 or 1024, or unlimited"),
        }
    }
}

impl Serialize for Budget {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.map_or(Value::from("unlimited"), Value::from).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Budget {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        as_flag(deserializer)
    }
}

/// US dollars for a million tokens of the prompt, and for a million of the reply.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub(crate) struct PerMillion(#[schemars(schema_with = "pair_or_text")] pub(crate) [f64; 2]);

fn pair_or_text(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["array", "string"]})
}

impl FromStr for PerMillion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let dollars = |text: &str| {
            let dollars = text.trim().trim_start_matches('$').parse().ok()?;
            (0.0..1e9).contains(&dollars).then_some(dollars)
        };
        let pair = text.split_once(',').and_then(|(prompt, reply)| Some([dollars(prompt)?, dollars(reply)?]));
        pair.map(Self)
            .ok_or("write the dollars for a million tokens in and for a million out, such as 0.15,0.6")
    }
}

impl<'de> Deserialize<'de> for PerMillion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        spelled(Value::deserialize(deserializer)?).trim_matches(['[', ']']).parse().map_err(D::Error::custom)
    }
}

/// `NAME=VALUE`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Assignment {
    pub(crate) name: String,
    pub(crate) value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() => {
                Ok(Self { name: name.trim().into(), value: value.trim().into() })
            }
            _ => Err("write a name and a value, such as level=hard"),
        }
    }
}

impl Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

impl Serialize for Assignment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads `"step=2000"`, a list of those, or a table such as `{ step = 2000 }`, whose values may be lists.
pub(super) fn assignments<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Assignment>, D::Error> {
    let each = |value| match value {
        Value::Array(values) => values.into_iter().map(spelled).collect(),
        value => vec![spelled(value)],
    };
    let texts: Vec<String> = match Value::deserialize(deserializer)? {
        Value::Object(table) => table
            .into_iter()
            .flat_map(|(name, values)| each(values).into_iter().map(move |value| format!("{name}={value}")))
            .collect(),
        other => each(other),
    };
    texts.iter().map(|text| text.parse().map_err(D::Error::custom)).collect()
}

pub(super) fn assignments_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": ["object", "array", "string"]})
}
