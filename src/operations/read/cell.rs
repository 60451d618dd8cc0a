//! One value of a row, whichever format it came from.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) enum Cell<'a> {
    #[default]
    Empty,
    /// What the format calls text.
    Text(Cow<'a, str>),
    /// A cell of a CSV file, which may be meant as text or as a number.
    Untyped(Cow<'a, str>),
    /// Every digit of what the format calls a number.
    Exact(Cow<'a, str>),
    Double(f64),
    Bool(bool),
    /// A list or an object, as JSON.
    Nested(Cow<'a, str>),
    /// A value that is of no use, with what it is and the cure.
    Damaged(Cow<'static, str>),
}

pub(super) const DATE: &str = "a date or time, which is what a spreadsheet makes of 1/3 or 12.5; \
    format the column as text and type it again";

impl<'a> Cell<'a> {
    pub(super) fn from_json(raw: &'a RawValue) -> Self {
        let json = raw.get();
        match json.as_bytes().first() {
            Some(b'"') => match serde_json::from_str(json) {
                Ok(Borrowed(text)) => Self::Text(text),
                Err(_) => Self::Damaged("text with half a Unicode character; correct its \\u escape".into()),
            },
            Some(b'[' | b'{') => Self::Nested(json.into()),
            Some(b't' | b'f') => Self::Bool(json == "true"),
            Some(b'n') | None => Self::Empty,
            Some(_) => Self::Exact(json.into()),
        }
    }

    /// The same cell, borrowing nothing.
    pub(super) fn into_owned(self) -> Cell<'static> {
        let owned = |text: Cow<str>| text.into_owned().into();
        match self {
            Self::Empty => Cell::Empty,
            Self::Text(text) => Cell::Text(owned(text)),
            Self::Untyped(text) => Cell::Untyped(owned(text)),
            Self::Exact(text) => Cell::Exact(owned(text)),
            Self::Double(number) => Cell::Double(number),
            Self::Bool(truth) => Cell::Bool(truth),
            Self::Nested(json) => Cell::Nested(owned(json)),
            Self::Damaged(what) => Cell::Damaged(what),
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Untyped(text) => Some(text),
            _ => None,
        }
    }

    pub(super) fn nested(&self) -> Option<&str> {
        if let Self::Nested(json) = self { Some(json) } else { None }
    }

    pub(super) fn is_blank(&self) -> bool {
        *self == Self::Empty
            || self.nested() == Some("[]")
            || self.text().is_some_and(|text| text.trim().is_empty())
    }

    /// The value as it would be typed.
    pub(super) fn spelled(&self) -> Cow<'_, str> {
        match self {
            Self::Empty | Self::Damaged(_) => "".into(),
            Self::Text(text) | Self::Untyped(text) | Self::Exact(text) | Self::Nested(text) => {
                (**text).into()
            }
            Self::Double(number) => number.to_string().into(),
            Self::Bool(truth) => truth.to_string().into(),
        }
    }

    /// The value as JSON on one line, if it has one.
    pub(crate) fn json(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Empty | Self::Damaged(_) => None,
            Self::Double(number) if !number.is_finite() => None,
            Self::Untyped(text) => Some(match text.trim() {
                "" => return None,
                number if number.parse::<serde_json::Number>().is_ok() => number.into(),
                text => Value::from(text).to_string().into(),
            }),
            Self::Text(text) => Some(Value::from(&**text).to_string().into()),
            Self::Nested(json) => Some(minified(json).into()),
            Self::Exact(_) | Self::Double(_) | Self::Bool(_) => Some(self.spelled()),
        }
    }
}

/// Valid `json` without the spaces between its tokens.
fn minified(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let mut json = json.to_owned();
    json.retain(|c| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    });
    json
}

#[derive(serde::Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of a JSON object in their order, with no number passed through a double.
#[derive(Default)]
pub(crate) struct Members<'a> {
    pub(crate) names: Vec<Cow<'a, str>>,
    pub(crate) cells: Vec<Cell<'a>>,
}

impl<'a> Members<'a> {
    /// The members of an object, or the items of a list, which their indices name.
    pub(super) fn of(json: &'a str) -> Option<Self> {
        let Ok(items) = serde_json::from_str::<Vec<_>>(json) else { return serde_json::from_str(json).ok() };
        let names = (0..items.len()).map(|index| index.to_string().into()).collect();
        Some(Self { names, cells: items.into_iter().map(Cell::from_json).collect() })
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members::default())
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Borrowed(name), raw)) = map.next_entry()? {
            self.names.push(name);
            self.cells.push(Cell::from_json(raw));
        }
        Ok(self)
    }
}
