//! DeepSeek's API.

use serde_json::json;

use super::{Dialect, Introduction, MAKERS_OWN, Served};
use crate::error::Result;
use crate::model::{Setting, Workload};

pub(super) static DEEPSEEK: Dialect = Dialect {
    name: Some("deepseek"),
    recognizes: |server| server.host_is("api.deepseek.com") || server.owner() == "deepseek",
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    options: |sampling, _| {
        let switch = sampling.thinking.map(|on| json!({"type": if on { "enabled" } else { "disabled" }}));
        json!({"thinking": switch, "reasoning_effort": sampling.effort_level()})
    },
    returned: &["reasoning_content"],
    has_logprobs: true,
    has_tiers: false,
    maker: Some("deepseek"),
    ..MAKERS_OWN
};

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let (mut served, sampling) = (Served::new(server.choose(&server.ids())?), &workload.sampling);
    let by_hand = sampling.extra("thinking")["type"].as_str().map(|switch| switch == "enabled");
    // Thinking is on by default, but for the alias that stands for a model without it.
    if by_hand.or(sampling.thinking).unwrap_or(served.id != "deepseek-chat") {
        workload.refuse_logprobs(&served.id, "DeepSeek has them only with --thinking off")?;
        served.adaptation.ignore(
            Setting::Temperature,
            sampling,
            "DeepSeek takes one only with --thinking off",
        );
        served.adaptation.ignore(Setting::TopP, sampling, "DeepSeek takes one only with --thinking off");
    }
    served.adaptation.ignore(Setting::Seed, sampling, "DeepSeek takes none");
    Ok(served)
}
