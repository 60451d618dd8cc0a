//! Any table of questions, results and replies.

use super::{Log, Logged, LoggedCall, verdict, without_path};
use crate::error::Result;
use crate::model::{ErrorCode, Reply, Usage};
use crate::operations::{Input, ReadOptions, RowReply};
use crate::text::counted;

pub(super) fn read(input: &Input, options: &ReadOptions) -> Result<Log> {
    let loaded = input.read(options)?;
    let mut log = Log { warnings: loaded.warnings, ..Log::new(input, "table") };
    for (operation, row) in loaded.operations.into_iter().zip(loaded.replies) {
        log.answers.push(Logged {
            model: row.model.as_deref().map(without_path),
            operation,
            call: call(row),
        });
    }
    let failed = log.answers.iter().filter(|answer| answer.call.outcome.is_err()).count();
    if failed > 0 {
        log.warnings.push(format!(
            "{}: there is no reply in {}; those count as failed calls, and not as wrong answers",
            input.name,
            counted(failed, "row")
        ));
    }
    Ok(log)
}

fn call(row: RowReply) -> LoggedCall {
    // pandas writes a count as `12.0` in a column that has nulls.
    let count = |cell: Option<String>| cell?.trim().trim_end_matches(".0").parse::<u64>().ok();
    let (prompt_tokens, completion_tokens) = (count(row.prompt_tokens), count(row.completion_tokens));
    let total_tokens =
        prompt_tokens.zip(completion_tokens).and_then(|(prompt, reply)| prompt.checked_add(reply));
    let has_text = row.text.as_ref().is_some_and(|text| !text.is_empty());
    let has_ended = row.text.is_some() || row.finish_reason.is_some();
    let outcome = if has_text || (has_ended && row.error.is_none()) {
        Ok(Reply {
            content: row.text.unwrap_or_default(),
            reasoning: row.reasoning,
            finish_reason: row.finish_reason,
            usage: Usage { prompt_tokens, completion_tokens, total_tokens, ..Usage::default() },
            ..Reply::default()
        })
    } else {
        Err(ErrorCode::BadResponse)
    };
    let verdicts = row.verdicts.into_iter().filter_map(|(name, score)| Some((name, verdict(&score)?)));
    LoggedCall { verdicts: verdicts.collect(), ..LoggedCall::new(outcome) }
}
