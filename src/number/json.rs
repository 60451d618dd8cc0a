//! Numbers in JSON. Side files spell them as exact strings, and batch fields as JSON numbers.
//! Both are read as text, never through a double.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use super::Number;

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Number {
    fn schema_name() -> Cow<'static, str> {
        "ExactNumber".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An exact decimal, or a fraction a/b.",
            "type": "string",
            "pattern": "^-?[0-9]+([./][0-9]+)?$",
        })
    }
}

/// Writes a batch field.
pub(crate) fn serialize<S: Serializer>(number: &Option<Number>, serializer: S) -> Result<S::Ok, S::Error> {
    match number.as_ref().and_then(Number::field_spelling) {
        Some(digits) => RawValue::from_string(digits).map_err(ser::Error::custom)?.serialize(serializer),
        None => serializer.serialize_none(),
    }
}

/// Reads a batch field from borrowed JSON text. Other programs sometimes quote the number.
pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Number>, D::Error> {
    Option::<&RawValue>::deserialize(deserializer)?
        .map(|raw| raw.get().trim_matches('"').parse().map_err(de::Error::custom))
        .transpose()
}
