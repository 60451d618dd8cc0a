//! `llmcalc extract`.

use serde_json::json;

use super::output;
use super::replies::Replies;
use crate::error::Result;
use crate::reply::{Rule, extract, find};

/// Take the number out of a model's reply, read from stdin.
///
/// It prints the number as an exact decimal or as a/b, or "null" if the rule finds none.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  echo 'It is 3.14 (to 2 decimal places).' | llmcalc extract --rule stated"
)]
pub(super) struct Args {
    /// Which number to take
    #[arg(long, value_enum, default_value_t = Rule::Stated)]
    rule: Rule,

    /// The question that the reply answers, which helps the rule "stated"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "json")]
    question: Option<String>,

    /// Read one {"answer", "question", "tags"} object a line, and print one {"value"} a line
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let replies = Replies::open(None)?;
    if args.json {
        return replies.respond_to_lines(|answer, asked| {
            json!({"value": answer.and_then(|answer| Some(find(args.rule, answer, asked)?.value))})
        });
    }
    match extract(args.rule, &replies.whole()?, args.question.as_deref()) {
        Some(number) => output::print(number),
        None => output::print("null"),
    }
}
