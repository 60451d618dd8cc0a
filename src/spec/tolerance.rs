//! How far an answer may be from the result, where the user says so.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::number::Number;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Tolerance {
    Absolute(Number),
    /// In percent of the result.
    Relative(Number),
}

impl Tolerance {
    pub(crate) fn allows(&self, answer: &Number, result: &Number) -> bool {
        match self {
            Self::Absolute(limit) => answer.is_within(result, limit),
            Self::Relative(percent) => {
                answer.is_within(result, &(result * &(percent * &Number::power_of_ten(-2))))
            }
        }
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.trim().strip_suffix('%');
        match Number::parse(percent.unwrap_or(text).trim()).filter(|size| !size.is_negative()) {
            Some(size) if percent.is_some() => Ok(Self::Relative(size)),
            Some(size) => Ok(Self::Absolute(size)),
            None => Err("write a number from 0 up, such as 0.01 or 1e-6, or a percentage, such as 0.5%"),
        }
    }
}

impl Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absolute(limit) => write!(f, "{limit}"),
            Self::Relative(percent) => write!(f, "{percent}%"),
        }
    }
}

impl Serialize for Tolerance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Tolerance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::values::as_flag(deserializer)
    }
}
