//! Finding out which settings a chat template reads, by rendering it with and without each.

use chrono::{Days, Utc};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::adjustments::{Variables, date_variables};
use crate::model::{Adaptation, Sampling, Setting};
use crate::text::excerpt;

/// What a template makes of each kind of call in a batch, or why it refuses.
pub(in crate::model) type Prompts = std::result::Result<Vec<String>, String>;

/// The names under which templates take an effort.
const EFFORTS: [&str; 3] = ["reasoning_effort", "reasoning_strength", "thinking_effort"];

/// The names under which templates take the switch for thinking, each with its value for `on`.
fn switches(on: bool) -> [(&'static str, Value); 4] {
    let mode = if on { "enabled" } else { "disabled" };
    [
        ("enable_thinking", on.into()),
        ("thinking", on.into()),
        ("reasoning", on.into()),
        ("thinking_mode", mode.into()),
    ]
}

fn with(variables: &Variables, name: &str, value: impl Into<Value>) -> Variables {
    let mut variables = variables.clone();
    variables.insert(name.into(), value.into());
    variables
}

/// How `--thinking` and `--reasoning-effort` reach the template that `render` renders; `None` if it
/// renders nothing. With `on_by_default`, thinking that is left to the model is on.
pub(in crate::model) async fn thinking<F: Future<Output = Prompts>>(
    render: &impl Fn(Variables) -> F,
    sampling: &Sampling,
    on_by_default: bool,
) -> Result<Option<Adaptation>> {
    let mut adaptation = Adaptation::default();
    let plain = render(adaptation.adjustments.variables(sampling)).await;
    if !plain.as_ref().is_ok_and(|prompts| !prompts.is_empty()) {
        return Ok(None);
    }
    let (none, mut variables) = (Variables::new(), Variables::new());
    if let Some(on) = sampling.thinking {
        for ((name, wanted), (_, opposite)) in switches(on).into_iter().zip(switches(!on)) {
            if render(with(&none, name, wanted.clone())).await != render(with(&none, name, opposite)).await {
                variables.insert(name.into(), wanted);
            }
        }
    } else if on_by_default {
        variables.insert("enable_thinking".into(), true.into());
    }
    if sampling.thinking.is_none() {
        adaptation.thinks_unasked =
            render(with(&none, "enable_thinking", false)).await != render(variables.clone()).await;
    }
    if let Some(effort) = sampling.effort_level() {
        let mut is_read = false;
        for name in EFFORTS {
            let prompts = render(with(&variables, name, effort)).await;
            if let Err(why) = &prompts {
                return Err(Error::input(format!(
                    "the chat template does not take --reasoning-effort {effort} ({}); choose another effort",
                    excerpt(why, 200)
                )));
            }
            for other in ["low", "high", "max"] {
                if render(with(&variables, name, other)).await != prompts {
                    variables.insert(name.into(), effort.into());
                    is_read = true;
                    break;
                }
            }
        }
        if !is_read {
            adaptation.ignore(Setting::ReasoningEffort, sampling, "its chat template reads no effort");
        }
    }
    if variables.is_empty() {
        adaptation.ignore_reasoning(sampling, "its chat template has no switch for thinking");
    }
    if render(variables.clone()).await != plain {
        adaptation.adjustments.template_variables = without_the_users_own(variables, sampling);
    }
    Ok(Some(adaptation))
}

/// For a template that cannot be examined: the switch under both of its usual names.
pub(in crate::model) fn unseen(sampling: &Sampling) -> Adaptation {
    let mut adaptation = Adaptation::default();
    let variables = sampling.thinking.map(|on| with(&Variables::new(), "thinking", on)).unwrap_or_default();
    adaptation.adjustments.template_variables = without_the_users_own(variables, sampling);
    adaptation
}

/// Pins today's date, if the template takes a date from a variable that the user has not set.
pub(in crate::model) async fn date<F: Future<Output = Prompts>>(
    render: &impl Fn(Variables) -> F,
    sampling: &Sampling,
    adaptation: &mut Adaptation,
) {
    let today = Utc::now().date_naive();
    let on = |day| {
        let mut variables = adaptation.adjustments.variables(sampling);
        variables.extend(without_the_users_own(date_variables(day), sampling));
        render(variables)
    };
    if on(today).await != on(today - Days::new(400)).await {
        adaptation.adjustments.template_date = Some(today);
    }
}

/// What `--extra-body` tells the template stands.
fn without_the_users_own(mut variables: Variables, sampling: &Sampling) -> Variables {
    variables.retain(|name, _| sampling.extra("chat_template_kwargs")[name].is_null());
    variables
}
