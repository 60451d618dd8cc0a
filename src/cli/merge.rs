//! `llmcalc merge`.

use std::path::PathBuf;

use serde_json::json;

use super::flags::Batches;
use super::output;
use super::progress::Display;
use crate::batch::{self, Merged};
use crate::error::Result;
use crate::text::printable;

/// Copy another folder's finished batches into yours
///
/// A batch whose id is taken by another gets the next free one, and a batch that you have already is
/// passed over. The other folder stays as it is.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc merge ../ann/batches")]
pub(super) struct Args {
    /// The folder to copy from: one of batches, one that holds batches/, or an export
    #[arg(value_name = "FOLDER")]
    source: PathBuf,
    #[command(flatten)]
    batches: Batches,
    /// Print what was copied as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let merged = batch::merge(&args.source, &args.batches.folder, &Display::default().listener())?;
    if args.json {
        return output::json(&json!({"batches": merged}));
    }
    if merged.is_empty() {
        output::note("there was no new batch to copy");
    }
    merged.iter().try_for_each(|Merged { from, batch_id }| {
        let renamed =
            if from == batch_id { String::new() } else { format!(" as {batch_id}, since its id is taken") };
        output::print(printable(&format!("Copied {from}{renamed}")))
    })
}
