//! LM Studio.

use super::{Dialect, Introduction, SELF_RUN, Served};
use crate::error::Result;
use crate::model::{Penalty, Setting, Workload};

pub(super) static LM_STUDIO: Dialect = Dialect {
    recognizes: |server| server.owner() == "organization_owner",
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    samplers: &[Setting::TopP, Setting::TopK],
    penalties: &[Penalty::Presence, Penalty::Frequency, Penalty::Repeat],
    ..SELF_RUN
};

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let mut served = Served::new(server.choose(&server.ids())?);
    let why = "LM Studio's chat API cannot be relied on for it; set it in LM Studio";
    served.adaptation.ignore_reasoning(&workload.sampling, why);
    Ok(served)
}
