//! What a user can say about an operations file.

use encoding_rs::Encoding;

use crate::number::lexer::DecimalMark;

/// How to read an operations file where its content does not say.
#[derive(Debug, Clone, Default)]
pub(crate) struct ReadOptions {
    pub(crate) question_field: Option<String>,
    pub(crate) result_field: Option<String>,
    /// What goes before the question, beside the fields with the usual names. `none` turns those off.
    pub(crate) context_fields: Vec<String>,
    /// Whether "Q: … A:" stays around questions.
    pub(crate) keep_wrappers: bool,
    pub(crate) decimal_mark: Option<DecimalMark>,
    /// The sheet of a workbook, or the list in a JSON object.
    pub(crate) sheet: Option<String>,
    /// Whether rows with no usable result are left out, with a warning each.
    pub(crate) skip_unreadable: bool,
    /// For text without a byte-order mark.
    pub(crate) encoding: Option<&'static Encoding>,
}

impl ReadOptions {
    pub(super) fn takes_usual_context(&self) -> bool {
        self.context_fields.iter().all(|name| name != "none")
    }
}
