//! `llmcalc export`.

use std::path::PathBuf;

use super::output;
use super::progress::Display;
use crate::dataset::{self, BatchState, License, Options, State};
use crate::error::Result;
use crate::text::{counted, printable};

/// Write the batches as a dataset: Parquet files, the raw batches and a dataset card
///
/// Exporting again to the same folder writes only what changed, and keeps what you wrote in the card.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc export --out dataset --license cc-by-4.0")]
pub(super) struct Args {
    /// The dataset's folder: a new one, or an earlier export
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    contents: Contents,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// The flags that `publish` has too.
#[derive(clap::Args)]
pub(super) struct Contents {
    /// The folder of batches
    #[arg(long, value_name = "DIR", default_value = "batches")]
    batches: PathBuf,
    /// The data's licence for the card, such as cc-by-4.0 [default: the one that the card has]
    #[arg(long, value_name = "ID")]
    license: Option<License>,
    /// Take unfinished batches too, as far as they have come
    #[arg(long)]
    include_unfinished: bool,
}

impl From<Contents> for Options {
    fn from(Contents { batches, license, include_unfinished }: Contents) -> Self {
        Self { batches, include_unfinished, license }
    }
}

pub(super) fn run(args: Args) -> Result<()> {
    let exported = dataset::export(&args.contents.into(), &args.out, &Display::default().listener())?;
    if args.json {
        return output::json(&exported);
    }
    print_changes(&exported.batches)?;
    let (out, rows) = (printable(&exported.out), counted(exported.rows, "row"));
    output::print(match exported.files.len() {
        _ if exported.rows == 0 => "There is nothing to export yet".into(),
        0 => format!("{out} is up to date, with {rows}"),
        files => format!("Wrote {} to {out}, which has {rows}", counted(files, "file")),
    })
}

/// A line for each batch that is new or changed.
pub(super) fn print_changes(batches: &[BatchState]) -> Result<()> {
    batches.iter().try_for_each(|batch| {
        let state = match batch.state {
            State::Added => "new    ",
            State::Updated => "changed",
            _ => return Ok(()),
        };
        output::print(format_args!("{state} {} ({})", printable(&batch.batch_id), counted(batch.rows, "row")))
    })
}
