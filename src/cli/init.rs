//! `llmcalc init`.

use std::path::PathBuf;

use super::output;
use crate::error::Result;
use crate::operations;

/// Write a copy of the starter operations, to edit into your own
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc init my-questions.json")]
pub(super) struct Args {
    /// The file to write, or - for standard output
    #[arg(default_value = "operations.json")]
    file: PathBuf,
    /// Replace a different file of that name
    #[arg(long)]
    force: bool,
}

pub(super) fn run(Args { file, force }: Args) -> Result<()> {
    if super::generate::deliver(&file, force, |out| out.write_all(operations::STARTER.as_bytes()))? {
        let file = file.display();
        output::note(format_args!(
            "Wrote {file}. Edit it, then try `llmcalc check {file}` and `llmcalc run {file}`."
        ));
    }
    Ok(())
}
