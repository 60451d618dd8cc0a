//! The test question, for what neither a server's list nor a model's name settles.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::json;

use super::dialect::Served;
use super::logprobs::LogprobsFlaw;
use super::remote::Remote;
use super::{Action, Failure, Message, Model, Reply, Request, Sampling, Setting, Workload, names};
use crate::error::{Error, Result};
use crate::http;
use crate::reply::reasoning::final_text;

const QUESTION: &str = "What is 1 + 1?";
const TOKENS: u32 = 16;
/// No model that thinks has finished with it in so many tokens.
const HARD_QUESTION: (&str, u32) = ("What is 4839 × 2764?", 96);
const DEADLINE: Duration = Duration::from_secs(120);
const TRIES: u32 = 4;
/// A server that answers to this name answers to any.
const NO_MODEL: &str = "llmcalc-no-such-model";

type Outcome = std::result::Result<Reply, Failure>;

/// What each test question got in this process. A sweep or a search loads its model many times.
static OUTCOMES: Mutex<BTreeMap<String, Outcome>> = Mutex::new(BTreeMap::new());

pub(super) struct Trial<'a> {
    pub(super) model: &'a Remote,
    pub(super) workload: &'a Workload,
    /// The names that the server lists.
    pub(super) listed: &'a [String],
}

impl Trial<'_> {
    /// Asks until the model takes the settings, and notes in `served` what it does not take. Returns the
    /// reply. Any fault that says nothing of the model is left for the run to meet.
    pub(super) async fn settle(&self, served: &mut Served) -> Result<Option<Reply>> {
        loop {
            let failure = match ask(self.model, &self.request(served)).await {
                Ok(reply) => return self.check(reply, served).await,
                Err(failure) => failure,
            };
            if self.learn(&failure, served)? {
                continue;
            }
            if failure.detail.contains("logprobs") {
                let why = format!("the server rejects them ({})", cause(&failure));
                self.workload.refuse_logprobs(self.model.name(), &why)?;
            }
            let has_reached_the_model = failure.code.is_models_doing() || failure.rejected_field.is_some();
            if has_reached_the_model || !served.adaptation.adjustments.unlisted_name {
                return Ok(None);
            }
            let outcome = format!("a test question under that name failed ({})", cause(&failure));
            return Err(match failure.status {
                Some(400 | 403 | 404 | 422 | 500) => {
                    names::contradiction(&served.id, self.listed, Some(&outcome))
                }
                _ => Error::stopped(format!(
                    "{}: the server does not list it, and a test question failed: {}",
                    self.model.name(),
                    failure.detail
                )),
            });
        }
    }

    /// A server that runs models itself passes over a thinking budget if it is old, or does not know the model's
    /// markers. So it must end a model's reasoning after a few tokens.
    pub(super) async fn check_budget(&self, served: &Served) -> Result<()> {
        if self.workload.sampling.thinking_budget.is_none() || self.workload.sampling.completion {
            return Ok(());
        }
        let (question, max_tokens) = HARD_QUESTION;
        let usual = self.request(served);
        let request = Request {
            messages: vec![Message::new("user", question)],
            sampling: Arc::new(Sampling {
                max_tokens,
                thinking_budget: Some(4),
                ..(*usual.sampling).clone()
            }),
            ..usual
        };
        let why = match ask(self.model, &request).await {
            Ok(reply) if reply.shows_reasoning() && final_text(&reply.content).is_empty() => {
                "the server let it think on past the budget of a test question".into()
            }
            Ok(_) => return Ok(()),
            Err(failure) if failure.status == Some(400) => {
                format!("the server rejects it ({})", cause(&failure))
            }
            Err(failure) => {
                let name = self.model.name();
                return Err(Error::stopped(format!(
                    "{name}: a test of the thinking budget failed: {}",
                    failure.detail
                )));
            }
        };
        self.workload.refuse_budget(self.model.name(), &why)
    }

    /// It leaves out the service tier, at which it might wait for long, and any budget beyond its few tokens.
    fn request(&self, served: &Served) -> Request {
        let max_tokens = TOKENS.max(served.least_tokens);
        let sampling = self.workload.sampling.clone();
        Request {
            messages: vec![Message::new("user", QUESTION)],
            sampling: Arc::new(Sampling {
                max_tokens,
                service_tier: None,
                thinking_budget: None,
                ..sampling
            }),
            adjustments: Arc::new(served.adaptation.adjustments.clone()),
            tools: None,
            continues: false,
            watch: None,
        }
    }

    async fn check(&self, reply: Reply, served: &Served) -> Result<Option<Reply>> {
        if self.model.may_be_gone && ask(&self.model.sibling(NO_MODEL), &self.request(served)).await.is_ok() {
            return Err(names::contradiction(&served.id, self.listed, Some("it answers to any name")));
        }
        if reply.logprobs_flaw() == Some(LogprobsFlaw::Missing) {
            self.workload
                .refuse_logprobs(self.model.name(), "the server answered a test question without them")?;
        }
        Ok(Some(reply))
    }

    /// Whether `failure` has shown how to ask in another way.
    fn learn(&self, failure: &Failure, served: &mut Served) -> Result<bool> {
        let (adaptation, sampling) = (&mut served.adaptation, &self.workload.sampling);
        let why = format!("the server rejects it ({})", cause(failure));
        let ignored = adaptation.adjustments.ignored_settings.len();
        match failure.rejected_field {
            Some("temperature") => adaptation.ignore(Setting::Temperature, sampling, why),
            Some("top_p") => adaptation.ignore(Setting::TopP, sampling, why),
            Some("top_k") => adaptation.ignore(Setting::TopK, sampling, why),
            Some("min_p") => adaptation.ignore(Setting::MinP, sampling, why),
            Some("seed") => adaptation.ignore(Setting::Seed, sampling, why),
            Some("thinking") if sampling.thinking.is_some() && served.is_unsettled => {
                let Some(other) = served.other_thinking_types.pop() else {
                    return Err(Error::input(format!(
                        "{}: its thinking cannot be switched here ({}); leave out --thinking, or ask it through OpenRouter",
                        self.model.name(),
                        cause(failure)
                    )));
                };
                adaptation.adjustments.thinking_type = other;
                return Ok(true);
            }
            _ => {}
        }
        Ok(adaptation.adjustments.ignored_settings.len() > ignored)
    }
}

/// The server's words, without the cure that a stop has after them.
fn cause(failure: &Failure) -> &str {
    match failure.detail.rsplit_once("; ") {
        Some((cause, _)) if matches!(failure.action, Action::StopModel { .. }) => cause,
        _ => &failure.detail,
    }
}

/// What `request` gets, or got before.
async fn ask(model: &Remote, request: &Request) -> Outcome {
    let outcomes = || OUTCOMES.lock().unwrap_or_else(PoisonError::into_inner);
    let key = json!([model.destination(), request.sampling, request.adjustments]).to_string();
    if let Some(known) = outcomes().get(&key) {
        return known.clone();
    }
    let outcome = tokio::time::timeout(DEADLINE, persist(model, request)).await;
    let outcome = outcome.unwrap_or_else(|_| Err(Failure::passing("no reply within two minutes")));
    let is_final = |failure: &Failure| failure.rejected_field.is_some() || failure.code.is_models_doing();
    if outcome.as_ref().err().is_none_or(is_final) {
        outcomes().insert(key, outcome.clone());
    }
    outcome
}

async fn persist(model: &Remote, request: &Request) -> Outcome {
    for failures in 1..TRIES {
        match model.complete(request).await {
            Err(failure) if matches!(failure.action, Action::Retry | Action::SlowDown | Action::Pause) => {
                tokio::time::sleep(http::backoff(Duration::from_millis(250), failures)).await;
            }
            outcome => return outcome,
        }
    }
    model.complete(request).await
}
