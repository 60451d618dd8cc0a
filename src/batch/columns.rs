//! Declaring a struct and its Parquet columns at once, so that each column is written down in one place.

use std::borrow::Cow;

use crate::number::Number;

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Text that differs from row to row.
    Text,
    /// Text with few distinct values, which a dictionary stores well.
    Label,
    Time,
    /// An exact number, as its nearest double.
    Result,
    /// Seconds or dollars.
    Measure,
    Count,
    Flag,
}

impl Kind {
    /// The type's name in the `datasets` library.
    pub(crate) fn dtype(self) -> &'static str {
        match self {
            Self::Text | Self::Label => "string",
            Self::Time => "timestamp[ms, tz=UTC]",
            Self::Result | Self::Measure => "float64",
            Self::Count => "int64",
            Self::Flag => "bool",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Column {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// For the card, in Markdown.
    pub(crate) meaning: &'static str,
}

/// A field's value on its way into a column.
pub(crate) enum Datum<'a> {
    Null,
    Text(&'a str),
    Double(f64),
    Integer(i64),
    Flag(bool),
}

macro_rules! cell_from {
    ($($value:ident: $type:ty => $cell:expr;)*) => {$(
        impl<'a> From<&'a $type> for Datum<'a> {
            fn from($value: &'a $type) -> Self {
                $cell
            }
        }
    )*};
}

cell_from! {
    text: String => Self::Text(text);
    text: &'a str => Self::Text(text);
    number: Number => number.nearest().map_or(Self::Null, Self::Double);
    measure: f64 => Self::Double(*measure);
    count: u64 => Self::Integer((*count).try_into().unwrap_or(i64::MAX));
    flag: bool => Self::Flag(*flag);
}

impl<'a, T> From<&'a Option<T>> for Datum<'a>
where
    &'a T: Into<Datum<'a>>,
{
    fn from(value: &'a Option<T>) -> Self {
        value.as_ref().map_or(Self::Null, Into::into)
    }
}

/// Declares a struct whose fields each have a [`Kind`] and a meaning. It gets `COLUMNS`, and `cells`,
/// which gives its values in their order.
macro_rules! with_columns {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident $(<$lifetime:lifetime>)? {
        $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty, $kind:ident, $meaning:literal;)*
    }) => {
        $(#[$attribute])*
        $visibility struct $name $(<$lifetime>)? {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            pub(crate) const COLUMNS: &'static [$crate::batch::columns::Column] = &[$(
                $crate::batch::columns::Column {
                    name: stringify!($field),
                    kind: $crate::batch::columns::Kind::$kind,
                    meaning: $meaning,
                }
            ),*];

            pub(crate) fn cells(&self) -> impl Iterator<Item = $crate::batch::columns::Datum<'_>> {
                [$((&self.$field).into()),*].into_iter()
            }
        }
    };
}

pub(crate) use with_columns;

impl<'a> Datum<'a> {
    /// `None` if it is null.
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Null => None,
            Self::Text(text) => Some(text.into()),
            Self::Double(number) => Some(number.to_string().into()),
            Self::Integer(count) => Some(count.to_string().into()),
            Self::Flag(flag) => Some(flag.to_string().into()),
        }
    }
}
