//! The flags that shape answers, which `run` and `study` share.

use serde_json::{Map, Value};

use crate::batch::{Calculator, Modes, Prompts, Settings};
use crate::error::{Error, Result};
use crate::model::Sampling;
use crate::prompt;
use crate::run::default_settings;
use crate::study::File;

#[derive(clap::Args)]
#[command(next_help_heading = "Asking")]
pub(super) struct Asking {
    /// Which modes to ask in [default: both]
    #[arg(long, value_enum)]
    modes: Option<Modes>,
    /// plain, few-shot, equations, tagged, tagged-zero-shot, show-work, or a prompt file; repeat it to compare several [default: plain]
    #[arg(long, value_name = "NAME|FILE")]
    prompt: Vec<String>,
    /// How the calculator is offered [default: two-step]
    #[arg(long, value_enum)]
    calculator: Option<Calculator>,
    /// The most calls in one conversation with the native calculator [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100))]
    max_rounds: Option<u32>,
    /// From 0 to 2, or `none` to send no temperature [default: 0]
    #[arg(long, value_name = "T", value_parser = temperature)]
    temperature: Option<Temperature>,
    /// The most tokens in a reply, reasoning included [default: 4096, less in a small context, and 512
    /// in the process for a model that does not think]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    pub(super) max_tokens: Option<u32>,
    /// Have the model continue raw text, with no chat template [default: for a model that has none]
    #[arg(long)]
    completion: bool,
    /// End a reply before this text, in which \n is a line break; repeat it for several
    #[arg(long, value_name = "TEXT", value_parser = stop_text, allow_hyphen_values = true)]
    stop: Vec<String>,
    /// Let a model in the process use kernels whose rounding depends on the other calls, so that a few
    /// answers differ between runs
    #[arg(long)]
    fast: bool,
    /// Keep each token of a reply with its probability and its likeliest alternatives
    #[arg(long)]
    logprobs: bool,
    /// Whether the model reasons before it answers [default: the model's own]
    #[arg(long, value_parser = ["on", "off"])]
    thinking: Option<String>,
    /// How long the model reasons
    #[arg(long, value_name = "EFFORT", value_parser = ["none", "minimal", "low", "medium", "high", "xhigh", "max"])]
    reasoning_effort: Option<String>,
    /// The one OpenRouter provider that may answer, such as deepinfra
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// Further fields for each request, as a JSON object. The manifest stores them
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    extra_body: Option<Map<String, Value>>,
}

#[derive(Clone)]
struct Temperature(Option<f64>);

fn temperature(text: &str) -> std::result::Result<Temperature, &'static str> {
    match text.parse() {
        Ok(temperature) if (0.0..=2.0).contains(&temperature) => Ok(Temperature(Some(temperature))),
        _ if ["none", "omit", "default"].contains(&text) => Ok(Temperature(None)),
        _ => Err("write a number from 0 to 2, or none"),
    }
}

fn json_object(text: &str) -> std::result::Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|cause| format!("{cause}; write a JSON object such as '{{\"top_p\": 0.9}}'"))
}

fn stop_text(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.replace("\\n", "\n")).filter(|text| !text.is_empty()).ok_or("write a text, such as '\\n'")
}

impl Asking {
    /// Those that were named.
    pub(super) fn prompts(&self) -> Result<Vec<Prompts>> {
        self.prompt.iter().map(|name| prompt::named(name)).collect()
    }

    fn thinking(&self) -> Result<Option<bool>> {
        let thinking = self.thinking.as_ref().map(|switch| switch == "on");
        let effort = self.reasoning_effort.as_ref().map(|effort| effort != "none");
        if thinking.zip(effort).is_some_and(|(thinking, effort)| thinking != effort) {
            return Err(Error::input("--thinking and --reasoning-effort contradict each other; keep one"));
        }
        Ok(thinking.or(effort))
    }

    pub(super) fn settings(&self, seed: Option<i64>) -> Result<Settings> {
        let usual = default_settings();
        let sampling = Sampling {
            temperature: self.temperature.as_ref().map_or(usual.sampling.temperature, |given| given.0),
            seed,
            thinking: self.thinking()?,
            reasoning_effort: self.reasoning_effort.clone(),
            provider: self.provider.clone(),
            extra_body: self.extra_body.clone().filter(|extra| !extra.is_empty()),
            completion: self.completion,
            stop: self.stop.clone(),
            fast: self.fast,
            logprobs: self.logprobs,
            ..usual.sampling
        };
        let (modes, calculator) =
            (self.modes.unwrap_or(usual.modes), self.calculator.unwrap_or(usual.calculator));
        Ok(Settings {
            modes,
            calculator,
            max_rounds: self.max_rounds.unwrap_or(usual.max_rounds),
            sampling,
            ..usual
        })
    }

    /// Puts the flags that were given in place of what a study's file says.
    pub(super) fn replace_in(&self, file: &mut File) -> Result<()> {
        fn put<T>(values: &mut Vec<T>, given: impl IntoIterator<Item = T>) {
            *values = Some(Vec::from_iter(given))
                .filter(|given| !given.is_empty())
                .unwrap_or(std::mem::take(values));
        }
        put(&mut file.modes, self.modes);
        put(&mut file.calculator, self.calculator);
        put(&mut file.temperature, self.temperature.as_ref().map(|given| given.0.unwrap_or(-1.0)));
        put(&mut file.max_tokens, self.max_tokens);
        put(&mut file.completion, self.completion.then_some(true));
        put(&mut file.stop, self.stop.clone());
        if let Some(thinking) = self.thinking()? {
            (file.thinking, file.reasoning_effort) =
                (vec![thinking], Vec::from_iter(self.reasoning_effort.clone()));
        }
        // A prompt file's path is not kept; the batch's manifest has its messages.
        put(
            &mut file.prompt,
            self.prompt.iter().filter(|name| prompt::BUILT_IN.contains(&name.as_str())).cloned(),
        );
        file.fast = self.fast.then_some(true).or(file.fast);
        file.logprobs = self.logprobs.then_some(true).or(file.logprobs);
        file.max_rounds = self.max_rounds.or(file.max_rounds);
        file.provider = self.provider.clone().or(file.provider.take());
        file.extra_body = self.extra_body.clone().or(file.extra_body.take());
        Ok(())
    }
}
