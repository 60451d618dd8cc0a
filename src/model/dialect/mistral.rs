//! Mistral's API, which rejects every field that it does not know.

use serde_json::json;

use super::{Dialect, Introduction, MAKERS_OWN, Served, tokens};
use crate::error::Result;
use crate::model::{Setting, Workload};

pub(super) static MISTRAL: Dialect = Dialect {
    name: Some("mistral"),
    recognizes: |server| server.host_is("api.mistral.ai") || server.belongs_to("mistralai"),
    describe: |server, workload| Box::pin(async move { describe(server, workload) }),
    seed: "random_seed",
    options: |sampling, _| {
        // All its models that reason take `high`, and most take no other level.
        let switch = sampling.thinking.map(|on| if on { "high" } else { "none" });
        json!({"reasoning_effort": sampling.reasoning_effort.as_deref().or(switch)})
    },
    samplers: &[Setting::TopP, Setting::TopK],
    returned: &[],
    streams_usage_unasked: true,
    maker: Some("mistral"),
    ..MAKERS_OWN
};

fn describe(server: &Introduction<'_>, workload: &Workload) -> Result<Served> {
    let mut served = Served::new(server.choose(&server.ids())?);
    let (entry, sampling) = (server.entry_of(&served.id), &workload.sampling);
    let efforts = entry["reasoning_efforts"].as_array().filter(|efforts| !efforts.is_empty());
    if entry["capabilities"]["reasoning"] == false {
        served.adaptation.ignore_reasoning(sampling, "this model does not reason");
    } else if sampling.thinking == Some(false) && efforts.is_some_and(|all| !all.contains(&json!("none"))) {
        served.adaptation.ignore_reasoning(sampling, "this model cannot stop thinking");
    }
    served.tools = entry["capabilities"]["function_calling"].as_bool();
    served.context = tokens(&entry["max_context_length"]);
    Ok(served)
}
