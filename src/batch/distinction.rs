//! Telling ways of asking apart by their settings, in words.

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::text::excerpt;

/// The names of the settings that are not the same in `all`.
pub(crate) fn differing<'a>(all: &[&'a Map<String, Value>]) -> Vec<&'a str> {
    let differs = |name: &&str| all.iter().any(|other| other.get(*name) != all[0].get(*name));
    // Some settings are left out at their defaults, so the first need not have them all.
    let names = all.iter().flat_map(|settings| settings.keys()).map(String::as_str);
    names.unique().filter(differs).collect()
}

/// Such as `prompt tagged, temperature 0.7`: enough of `names` to tell `own` from the rest of `all`.
pub(crate) fn distinction(own: &Map<String, Value>, names: &[&str], all: &[&Map<String, Value>]) -> String {
    let (mut others, mut parts) = (all.to_vec(), Vec::new());
    for name in names {
        let before = others.len();
        others.retain(|other| other.get(*name) == own.get(*name));
        if others.len() < before {
            let value = match own.get(*name).unwrap_or(&Value::Null) {
                Value::Null if *name == "thinking_budget" => "unlimited".into(),
                Value::Null => "unset".into(),
                Value::String(text) => excerpt(text, 40),
                other => excerpt(&other.to_string(), 40),
            };
            parts.push(format!("{name} {value}"));
        }
    }
    if parts.is_empty() {
        format!("prompt {}", own.get("prompt").and_then(Value::as_str).unwrap_or_default())
    } else {
        parts.join(", ")
    }
}

/// Numbers all `names` if any two of them are the same.
pub(crate) fn numbered_if_alike(names: Vec<String>) -> Vec<String> {
    if names.iter().all_unique() {
        return names;
    }
    names.iter().zip(1..).map(|(name, number)| format!("{name} #{number}")).collect()
}
