//! `llmcalc calc`.

use serde::Serialize;

use super::output;
use crate::calculator::calculate;
use crate::error::Result;

/// Evaluate an expression with the calculator that the models get.
///
/// The result is exact, as a decimal or as a/b, unless a note on stderr says that it is approximate.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc calc '15% of 240 + 2^10'")]
pub(super) struct Args {
    /// The expression, in quotes so that the shell leaves it alone
    #[arg(allow_hyphen_values = true)]
    expression: String,

    /// Print {"expression", "value", "approximate"}, with the value as a string
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Shown<'a> {
    expression: &'a str,
    value: String,
    approximate: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let computed = calculate(&args.expression)?;
    let approximate = computed.is_approximate();
    if args.json {
        return output::json(&Shown {
            expression: &args.expression,
            value: computed.to_string(),
            approximate,
        });
    }
    output::print(computed)?;
    if approximate {
        output::note("approximate: rounded to 20 significant digits");
    }
    Ok(())
}
