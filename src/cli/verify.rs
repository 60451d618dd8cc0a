//! `llmcalc verify`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::output;
use super::replies::Replies;
use crate::error::{Error, ErrorKind, Result};
use crate::reply::{Asked, Equation, verify_reply};
use crate::text::{counted, excerpt};

/// Check every equation in a text, and show each false one with its exact value.
///
/// It exits with code 4 if one is false. An equation whose meaning is in doubt is not checked.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'So 347 × 82 = 28,554.' | llmcalc verify")]
pub(super) struct Args {
    /// The text [default: stdin]
    file: Option<PathBuf>,

    /// The question that the text answers, which shows its language and its base
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "json")]
    question: Option<String>,

    /// Read one {"answer", "question", "tags"} object a line, and print one {"equations"} a line
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let replies = Replies::open(args.file.as_deref())?;
    let (mut checked, mut wrong) = (0, 0);
    let mut check = |text: &str, asked: Asked<'_>| {
        let equations = verify_reply(text, asked);
        checked += equations.len();
        wrong += equations.iter().filter(|equation| !equation.holds).count();
        equations
    };
    if args.json {
        replies.respond_to_lines(|text, asked| {
            let text = text.unwrap_or_default();
            json!({"equations": as_json(text, &check(text, asked))})
        })?;
    } else {
        let text = replies.whole()?;
        let question = args.question.as_deref().unwrap_or_default();
        print_false(&text, &check(&text, Asked { question, ..Asked::default() }))?;
    }
    let checked = counted(checked, "checked equation");
    if wrong > 0 {
        let verb = if wrong == 1 { "is" } else { "are" };
        return Err(Error::new(ErrorKind::Rejected, format!("{wrong} of {checked} {verb} false")));
    }
    if !args.json {
        output::note(format_args!("{checked}, none false"));
    }
    Ok(())
}

fn as_json(text: &str, equations: &[Equation]) -> Vec<Value> {
    let (mut counted, mut start) = (0, 0);
    let entry = |Equation { span, holds, exact, .. }: &Equation| {
        start += text[counted..span.start].chars().count();
        counted = span.start;
        json!({"start": start, "end": start + text[span.clone()].chars().count(), "holds": holds, "exact": exact})
    };
    equations.iter().map(entry).collect()
}

fn print_false(text: &str, equations: &[Equation]) -> Result<()> {
    let (mut counted, mut line) = (0, 1);
    for Equation { span, exact, .. } in equations.iter().filter(|equation| !equation.holds) {
        line += text[counted..span.start].matches('\n').count();
        counted = span.start;
        let near = if exact.decimal_places().is_none() {
            format!(" (about {})", exact.shown())
        } else {
            String::new()
        };
        output::print(format_args!(
            "line {line}: {} is false; the left side is {exact}{near}",
            excerpt(&text[span.clone()], 400)
        ))?;
    }
    Ok(())
}
