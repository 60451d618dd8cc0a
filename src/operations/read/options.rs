//! What a user can say about an operations file, in flags or in a study file.

use std::str::FromStr;

use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::number::lexer::DecimalMark;
use crate::several::{Several, several};

/// How to read an operations file where its content does not say.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Reading operations", about = None, long_about = None)]
pub(crate) struct ReadOptions {
    /// The field or column that holds the question, if it has an unusual name; a dot reaches inside it
    #[arg(long, value_name = "NAME")]
    pub(crate) question_field: Option<String>,
    /// The field or column that holds the correct result, if it has an unusual name, such as reward.value
    #[arg(long, value_name = "NAME")]
    pub(crate) result_field: Option<String>,
    /// The field that holds a model's reply, in a table that is imported.
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) answer_field: Option<String>,
    /// A field, such as a table or a passage, that goes before the question; repeat it for more, or give
    /// "none" to leave out those with the usual names
    #[arg(long = "context-field", value_name = "NAME")]
    #[serde(rename = "context_field", deserialize_with = "several")]
    #[schemars(with = "Several<String>")]
    pub(crate) context_fields: Vec<String>,
    /// Keep "Q: … A:" and "Question: … Answer:" around questions
    #[arg(long)]
    pub(crate) keep_wrappers: bool,
    /// What starts the decimals in results, which settles what 1,234 means
    #[arg(long, value_name = "MARK")]
    pub(crate) decimal_mark: Option<DecimalMark>,
    /// The sheet of a workbook, or the list in a JSON object, if there are several
    #[arg(long, value_name = "NAME")]
    pub(crate) sheet: Option<String>,
    /// Leave out, and list, the rows that have no usable result
    #[arg(long)]
    pub(crate) skip_unreadable: bool,
    /// The encoding of text that is not Unicode, such as macintosh or shift_jis [default: windows-1252]
    #[arg(long, value_name = "NAME")]
    #[schemars(with = "Option<String>")]
    pub(crate) encoding: Option<NamedEncoding>,
}

impl ReadOptions {
    pub(super) fn takes_usual_context(&self) -> bool {
        self.context_fields.iter().all(|name| name != "none")
    }
}

/// It takes a name from the web's standard, or one of the usual spellings in Python.
#[derive(Debug, Clone, Copy)]
pub(crate) struct NamedEncoding(pub(super) &'static Encoding);

impl FromStr for NamedEncoding {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let name = name.to_lowercase();
        let bare =
            name.replace(['-', '_', ' '], "").replace("macroman", "macintosh").replace("utf8sig", "utf8");
        let spellings = [name.replace('_', "-"), name, bare];
        let found = spellings.iter().find_map(|name| Encoding::for_label_no_replacement(name.as_bytes()));
        found.map(Self).ok_or("name one such as utf-8, utf-16le, windows-1251, macintosh, gbk or shift_jis")
    }
}

impl Serialize for NamedEncoding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name())
    }
}

impl<'de> Deserialize<'de> for NamedEncoding {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
