//! `llmcalc generate`.

use crate::error::{Error, Result};

#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_: Args) -> Result<()> {
    Err(Error::failed("`llmcalc generate` is not built yet"))
}
