//! What a table of replies has beside each question and its result.

use super::ReadOptions;
use super::cell::Cell;
use super::layout::{Field, chosen, named};

/// The usual names of the further columns, as `layout::key` leaves them.
const MODELS: &[&str] = &["model", "modelname", "modelid"];
const REASONINGS: &[&str] = &["reasoning", "reasoningcontent", "thinking"];
const FINISH_REASONS: &[&str] = &["finishreason", "stopreason"];
const ERRORS: &[&str] = &["error"];
const PROMPT_TOKENS: &[&str] = &["prompttoken", "inputtoken"];
const COMPLETION_TOKENS: &[&str] = &["completiontoken", "outputtoken"];
#[rustfmt::skip]
const VERDICTS: &[&str] = &[
    "correct", "iscorrect", "right", "isright", "exactmatch", "em", "match", "score", "acc", "accuracy", "pass",
    "passed", "reward", "verdict", "grade", "outcome",
];

/// One row's cells, as they would be typed.
#[derive(Debug)]
pub(crate) struct RowReply {
    pub(crate) text: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) reasoning: Option<String>,
    pub(crate) finish_reason: Option<String>,
    pub(crate) error: Option<String>,
    pub(crate) prompt_tokens: Option<String>,
    pub(crate) completion_tokens: Option<String>,
    /// Each column that says whether the reply is right, with its name.
    pub(crate) verdicts: Vec<(String, String)>,
}

/// The fields that describe a reply, and so are no tags of its question.
#[derive(Debug)]
pub(super) struct ReplyFields {
    text: Option<Field>,
    /// In the order of the lists above.
    further: [Option<Field>; 6],
    verdicts: Vec<Field>,
}

impl ReplyFields {
    /// `None` unless `options` ask for replies. The fields at `taken` have other roles.
    pub(super) fn find(names: &[String], options: &ReadOptions, taken: &[usize]) -> Option<Self> {
        let text = chosen(names, options.answer_field.as_ref()?).into_iter().next();
        let is_free =
            |field: &Field| !taken.contains(&field.at) && text.iter().all(|text| text.at != field.at);
        let all = |usual: &[&str]| named(names, usual).into_iter().filter(is_free);
        let further = [MODELS, REASONINGS, FINISH_REASONS, ERRORS, PROMPT_TOKENS, COMPLETION_TOKENS]
            .map(|usual| all(usual).next());
        let verdicts = all(VERDICTS).collect();
        Some(Self { text, further, verdicts })
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = usize> {
        self.text.iter().chain(self.further.iter().flatten()).chain(&self.verdicts).map(|field| field.at)
    }

    pub(super) fn read(&self, cells: &[Cell]) -> Result<RowReply, String> {
        let filled = |field: &Field| {
            let cell = field.of(cells);
            (!cell.is_blank() && cell.spelled() != "NaN").then(|| cell.spelled().trim().to_owned())
        };
        let text = match self.text.as_ref().map(|field| (field, field.of(cells))) {
            None => None,
            Some((field, cell)) => match &*cell {
                Cell::Damaged(what) => return Err(format!("{} is {what}", field.quoted())),
                Cell::Nested(_) => {
                    return Err(format!(
                        "{} is a list or an object; give --answer-field the path to the text in it, such as {}.0",
                        field.quoted(),
                        field.name
                    ));
                }
                // Only a format with types can tell an empty reply from none.
                Cell::Text(text) if text != "NaN" => Some(text.to_string()),
                _ => filled(field).map(|_| cell.spelled().into_owned()),
            },
        };
        let [model, reasoning, finish_reason, error, prompt_tokens, completion_tokens] =
            self.further.each_ref().map(|field| filled(field.as_ref()?));
        let verdicts = self.verdicts.iter().filter_map(|field| Some((field.name.clone(), filled(field)?)));
        Ok(RowReply {
            text,
            model,
            reasoning,
            finish_reason,
            error,
            prompt_tokens,
            completion_tokens,
            verdicts: verdicts.collect(),
        })
    }
}
