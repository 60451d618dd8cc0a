//! `llmcalc publish`.

use indicatif::DecimalBytes;

use super::export::{Contents, print_changes};
use super::output;
use super::progress::Display;
use super::signals::abandonable;
use crate::batch::Damaged;
use crate::dataset::{self, Columns, Destination, Published};
use crate::error::Result;
use crate::hub::RepositoryName;
use crate::text::{counted, printable};

/// Add new batches to a dataset on Hugging Face, in one commit
///
/// It creates the dataset if need be, and never deletes or rewrites a record that is there. The token
/// comes from HF_TOKEN or from `hf auth login`, and HF_ENDPOINT names another Hub.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc publish acme/arithmetic --license cc-by-4.0 --dry-run")]
pub(super) struct Args {
    /// The dataset
    #[arg(value_name = "OWNER/NAME")]
    repository: RepositoryName,
    #[command(flatten)]
    contents: Contents,
    /// Create the dataset as a private one, and refuse to add to a public one
    #[arg(long)]
    private: bool,
    /// Which columns of your own go out as the questions' tags [default: those that the dataset has; any
    /// other stops the command]
    #[arg(long, value_name = "A,B|all|none")]
    columns: Option<Columns>,
    /// Say what would be sent, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args) -> Result<()> {
    let to = Destination {
        repository: args.repository,
        private: args.private,
        columns: args.columns,
        dry_run: args.dry_run,
    };
    let published = abandonable(
        dataset::publish(&args.contents.into(), &to, &Display::default().listener()),
        "interrupted; the same command again sends whatever the Hub still lacks",
    )?;
    if args.json { output::json(&published) } else { print(&published, &to) }?;
    Damaged::all(&published.damaged)
}

fn print(published: &Published, to: &Destination) -> Result<()> {
    print_changes(&published.batches)?;
    let (url, rows) = (&published.url, counted(published.rows, "row"));
    let files = format!("{} ({})", counted(published.files.len(), "file"), DecimalBytes(published.bytes));
    let new = match (published.created, to.private) {
        (false, _) => "",
        (true, false) => "the new public dataset ",
        (true, true) => "the new private dataset ",
    };
    output::print(match published.files.len() {
        _ if published.rows == 0 => "There is nothing to publish yet".into(),
        0 => format!("{url} is up to date, with {rows}"),
        _ if to.dry_run => {
            format!("Would send {files} to {new}{url}:\n  {}", printable(&published.files.join("\n  ")))
        }
        _ => format!("Sent {files} to {new}{url}, which has {rows}"),
    })
}
