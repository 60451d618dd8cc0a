//! The columns of the two tables: their names, types and meanings.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};

/// What a column holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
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
    fn data_type(self) -> DataType {
        match self {
            Self::Text | Self::Label => DataType::Utf8,
            Self::Time => DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
            Self::Result | Self::Measure => DataType::Float64,
            Self::Count => DataType::Int64,
            Self::Flag => DataType::Boolean,
        }
    }

    /// The type's name in the `datasets` library.
    pub(super) fn dtype(self) -> &'static str {
        match self {
            Self::Text | Self::Label => "string",
            Self::Time => "timestamp[ms, tz=UTC]",
            Self::Result | Self::Measure => "float64",
            Self::Count => "int64",
            Self::Flag => "bool",
        }
    }
}

pub(super) struct Column {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    /// For the card, in Markdown.
    pub(super) meaning: &'static str,
}

macro_rules! columns {
    ($($name:ident: $kind:ident, $meaning:literal;)*) => {
        [$(Column { name: stringify!($name), kind: Kind::$kind, meaning: $meaning }),*]
    };
}

/// The columns of `data/`: the fields of a record, in their order.
pub(super) static RECORD: [Column; 28] = columns! {
    experiment_id: Text, "With `batch_id`, the row's key";
    batch_id: Label, "The run that made the row";
    timestamp: Time, "When the question's first call began";
    operation_id: Text, "The question's id in its file. Other files use the same ids for other questions";
    question: Text, "The question, unchanged";
    correct_result: Result, "The known result";
    model: Label, "The model; `NAME:QUANT` for a local one";
    llm_only_answer: Text, "The reply, unchanged";
    llm_only_result: Result, "The last number in that reply";
    llm_only_latency_seconds: Measure, "From sending the call to its last byte, without waits and failed attempts";
    llm_only_cost: Measure, "US dollars as the provider reported them; null if it reported none";
    llm_only_prompt_tokens: Count, "As reported";
    llm_only_completion_tokens: Count, "As reported";
    llm_only_total_tokens: Count, "As reported";
    llm_only_error: Label, "Null, or an error code and perhaps `: detail`";
    llm_with_calculator_answer: Text, "The final reply, unchanged";
    llm_with_calculator_result: Result, "The last number in that reply. The model wrote it; it was not computed";
    llm_with_calculator_latency_seconds: Measure, "The sum over the mode's calls";
    llm_with_calculator_cost: Measure, "The sum over the mode's calls, in US dollars";
    llm_with_calculator_prompt_tokens: Count, "The sum over the mode's calls";
    llm_with_calculator_completion_tokens: Count, "The sum over the mode's calls";
    llm_with_calculator_total_tokens: Count, "The sum over the mode's calls";
    llm_with_calculator_error: Label, "Null, or an error code and perhaps `: detail`";
    llm_with_calculator_calculator_expression: Text, "The expression that the model wrote, even if it failed to evaluate";
    llm_with_calculator_calculator_result: Result, "What the calculator computed from it";
    difference: Result, "`llm_only_result` − `llm_with_calculator_result`, taken before rounding";
    latency_difference_seconds: Measure, "The latency alone − the latency with the calculator";
    cost_difference: Measure, "The cost alone − the cost with the calculator";
};

// Places in `RECORD`.
pub(super) const EXPERIMENT_ID: usize = 0;
pub(super) const BATCH_ID: usize = 1;
pub(super) const TIMESTAMP: usize = 2;
pub(super) const OPERATION_ID: usize = 3;
const QUESTION: usize = 4;
pub(super) const CORRECT_RESULT: usize = 5;
pub(super) const MODEL: usize = 6;
/// Each mode's answer and result.
pub(super) const ANSWERS: [(usize, usize); 2] = [(7, 8), (15, 16)];
pub(super) const CALCULATOR_RESULT: usize = 24;
pub(super) const DIFFERENCE: usize = 25;
/// The fields that are never null.
pub(super) const REQUIRED: [usize; 6] = [EXPERIMENT_ID, BATCH_ID, TIMESTAMP, OPERATION_ID, QUESTION, MODEL];

/// The columns of `details/`.
pub(super) static DETAIL: [Column; 19] = columns! {
    batch_id: Label, "As in `data/`";
    experiment_id: Text, "As in `data/`";
    correct_result_exact: Text, "Every digit, as a decimal or as `a/b`";
    llm_only_result_exact: Text, "Every digit";
    llm_with_calculator_result_exact: Text, "Every digit";
    llm_with_calculator_calculator_result_exact: Text, "Every digit, as a decimal or as `a/b`";
    difference_exact: Text, "Every digit";
    correct_result_approximate: Flag, "Whether the known result is itself rounded";
    llm_with_calculator_calculator_result_approximate: Flag, "Whether the true value is irrational, and the calculator's only near it";
    tags: Text, "The question's tags, as a JSON object";
    llm_only_provider: Label, "The company that served the call";
    llm_only_finish_reason: Label, "Why the reply ended, such as `stop` or `length`";
    llm_only_reasoning_tokens: Count, "The part of the completion tokens that was reasoning, as reported";
    llm_with_calculator_provider: Label, "The companies that served the mode's calls, separated by commas";
    llm_with_calculator_expression_finish_reason: Label, "Why the reply that was to give the expression ended";
    llm_with_calculator_finish_reason: Label, "Why the mode's last reply ended";
    llm_with_calculator_reasoning_tokens: Count, "The sum over the mode's calls that reported any";
    settings_id: Label, "The same for batches with the same prompts and settings";
    retry_of: Label, "The batch in which this row replaces the one with the same `operation_id`";
};

/// One schema for every file, with every column nullable.
pub(super) fn schema(columns: &[Column]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(column.name, column.kind.data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_columns_are_the_fields_of_a_record_in_order() {
        let record = serde_json::to_value(crate::Record::default()).unwrap();
        assert!(record.as_object().unwrap().keys().eq(RECORD.iter().map(|column| column.name)));
    }
}
