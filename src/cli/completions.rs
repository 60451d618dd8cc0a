//! `llmcalc completions`.

use std::io::Write;

use clap::CommandFactory;

use super::{Cli, output};
use crate::error::Result;

/// Print a script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  llmcalc completions bash > ~/.local/share/bash-completion/completions/llmcalc"
)]
pub(super) struct Args {
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args) -> Result<()> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "llmcalc", &mut script);
    output::written(std::io::stdout().write_all(&script))
}
