//! One question with its known result.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::number::{Number, base};

/// A question with its known result: one line of a batch's `operations.jsonl`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    /// Unique within its file, such as `op_000001`.
    pub(crate) id: String,
    /// The question, byte for byte.
    #[serde(rename = "operation")]
    pub(crate) question: String,
    /// The source of truth.
    pub(crate) result: Number,
    /// Whether the result is itself rounded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) approximate: bool,
    /// Free-form labels.
    #[serde(default, skip_serializing_if = "Tags::is_empty")]
    #[schemars(with = "Map<String, Value>")]
    pub(crate) tags: Tags,
    /// How many decimals the file wrote: `7.3890` claims more than `7.389`. Only checks use it.
    #[serde(skip)]
    pub(crate) written_places: u32,
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        (&self.id, &self.question, &self.result, self.approximate, &self.tags)
            == (&other.id, &other.question, &other.result, other.approximate, &other.tags)
    }
}

impl Operation {
    /// An operation with an exact result and no tags. `id` must be unique within an experiment.
    pub fn new(id: impl Into<String>, question: impl Into<String>, result: Number) -> Self {
        let (id, question) = (id.into(), question.into());
        Self { id, question, result, approximate: false, tags: Tags::default(), written_places: 0 }
    }

    /// The operation's id, such as `op_000001`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The question, byte for byte as a model gets it.
    pub fn question(&self) -> &str {
        &self.question
    }

    /// The correct result.
    pub fn result(&self) -> &Number {
        &self.result
    }
}

/// The id of an operation that has none, from its position counted from 0.
pub(crate) fn positional_id(index: usize) -> String {
    format!("op_{:06}", index + 1)
}

/// For each operation whose `key` an earlier one has, the positions of the first and of itself.
pub(crate) fn repeats(operations: &[Operation], key: fn(&Operation) -> &str) -> Vec<(usize, usize)> {
    // Sorted hashes take a third of the memory of a map.
    let hasher = RandomState::new();
    let mut hashed: Vec<_> =
        operations.iter().map(|operation| hasher.hash_one(key(operation))).zip(0..).collect();
    let text = |at: usize| key(&operations[at]);
    hashed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (text(a.1), a.1).cmp(&(text(b.1), b.1))));
    let groups = hashed.chunk_by(|a, b| a.0 == b.0 && text(a.1) == text(b.1));
    let mut repeats: Vec<_> =
        groups.flat_map(|same| same[1..].iter().map(|again| (same[0].1, again.1))).collect();
    repeats.sort_unstable_by_key(|(_, again)| *again);
    repeats
}

/// An operation's tags, kept as one line of JSON: a million maps would take a gigabyte.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Tags(Option<Box<RawValue>>);

impl Tags {
    /// Tags whose values are already JSON on one line, which keeps every digit of a long number.
    pub(super) fn from_json<'a>(tags: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) -> Self {
        let mut object = String::new();
        for (name, json) in tags {
            object.push(if object.is_empty() { '{' } else { ',' });
            object.extend([&Value::from(name).to_string(), ":", json.as_ref()]);
        }
        Self::from_object(&(object + "}"))
    }

    /// Tags that are already a JSON object with no spaces between its tokens.
    pub(super) fn from_object(json: &str) -> Self {
        Self(serde_json::from_str(json).ok().filter(|_| json != "{}"))
    }

    /// These tags, with the text tags `changes` in place of any of the same names.
    pub(crate) fn with(&self, changes: &[(&str, &str)]) -> Self {
        let old = self.members();
        let kept = old.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
        let changed = changes.iter().map(|(name, text)| (*name, Value::from(*text).to_string()));
        Self::from_json(kept.map(|(name, json)| (&**name, json.get().to_owned())).chain(changed))
    }

    /// These tags, with those of `newer` added or put in their place. `pair` stays as it is, since its value
    /// means something only within its own file.
    pub(crate) fn updated_by(&self, newer: &Self) -> Self {
        if self == newer {
            return self.clone();
        }
        let mut all = self.members();
        let mut has_changed = false;
        for (name, json) in newer.members().into_iter().filter(|(name, _)| name != "pair") {
            has_changed |= all.insert(name, json).is_none_or(|old| old.get() != json.get());
        }
        if has_changed {
            Self::from_json(all.iter().map(|(name, json)| (&**name, json.get())))
        } else {
            self.clone()
        }
    }

    /// What the tag `base` names, unless that is ten.
    pub(crate) fn base(&self) -> Option<u8> {
        base::named(&self.text("base")?)
    }

    /// Those of these tags whose names are `wanted`.
    pub(crate) fn only(&self, is_wanted: impl Fn(&str) -> bool) -> Self {
        let members = self.members();
        if members.keys().all(|name| is_wanted(name)) {
            return self.clone();
        }
        Self::from_json(
            members.iter().filter(|(name, _)| is_wanted(name)).map(|(name, json)| (&**name, json.get())),
        )
    }

    fn members(&self) -> BTreeMap<String, &RawValue> {
        self.json().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The tags as a JSON object.
    pub(crate) fn json(&self) -> Option<&str> {
        self.0.as_deref().map(RawValue::get)
    }

    /// The tag `name`, as text or else as JSON.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        // Most operations lack the tag, which shows without parsing.
        let is_escaped = !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let json = self.json().filter(|json| is_escaped || json.contains(name))?;
        let tags: BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
        let value = tags.get(name)?.get();
        serde_json::from_str(value).unwrap_or_else(|_| Some(value.into()))
    }
}

impl PartialEq for Tags {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}
