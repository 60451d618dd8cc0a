//! Single calls outside any batch, with the same prompts and retries.

use std::sync::Arc;

use super::clock::{Clock, Stopwatch};
use super::draft;
use super::retry::{self, Policy, Tries, Verdict};
use super::runner::Runner;
use crate::batch::journal::{Calculation, Step};
use crate::error::{Error, Result};
use crate::model::{Action, Loaded, Reply, Target};
use crate::operations::Tags;
use crate::prompt::{Question, Script};
use crate::spec::{Arm, Limits};

/// Somebody is waiting for the answer, so there are fewer retries than in a batch.
const RETRIES: u32 = 4;

/// A model that is asked one question at a time.
pub(crate) struct Single {
    loaded: Loaded,
    script: Script,
    clock: Arc<Clock>,
}

impl Single {
    pub(crate) async fn new(runner: &mut Runner, target: &Target) -> Result<Self> {
        let (arms, limits) = ([Arm::default()], Limits { concurrency: Some(1), ..Limits::default() });
        let mut loaded = runner.connector.load(target, &draft::workload(&arms, &limits)).await?;
        let (prompts, settings) = draft::settle(runner, &arms[0], &mut loaded);
        Ok(Self {
            script: Script::new(&prompts, &settings, &loaded.adaptation.adjustments),
            loaded,
            clock: runner.control.clock.clone(),
        })
    }

    pub(crate) fn model(&self) -> &str {
        &self.loaded.identity.name
    }

    /// What the calculator makes of the model's expression for `question`.
    pub(crate) async fn expression(&self, question: &str) -> Result<Option<Calculation>> {
        let reply = self.call(Step::Expression, question).await?;
        Ok(self
            .script
            .conclude(Step::Expression, Question { text: question, tags: &Tags::default() }, &reply, &[])
            .1
            .pop())
    }

    /// The model's own answer, if it is complete.
    pub(crate) async fn answer(&self, question: &str) -> Result<Option<String>> {
        let reply = self.call(Step::LlmOnly, question).await?;
        Ok(reply.flaw().is_none().then_some(reply.content))
    }

    async fn call(&self, step: Step, text: &str) -> Result<Reply> {
        let request = self.script.request(step, Question { text, tags: &Tags::default() }, &[]);
        let timeout = self.loaded.backend.capabilities().timeout;
        let policy =
            Policy { timeout, retries: RETRIES, delay: retry::DEFAULT_DELAY, max_outage: Default::default() };
        let (mut tries, name) = (Tries::default(), self.model());
        loop {
            let failure =
                match retry::attempt(&*self.loaded.model, &request, timeout, &Stopwatch::start(&self.clock))
                    .await
                {
                    Ok(reply) => return Ok(reply),
                    Err(failure) => failure,
                };
            match tries.after(&failure, policy) {
                Verdict::Again(wait) => tokio::time::sleep(wait).await,
                Verdict::Stop { reason, .. } => return Err(Error::stopped(format!("{name}: {reason}"))),
                Verdict::GiveUp if failure.action == Action::Reconnect => {
                    return Err(Error::stopped(format!("{name}: {}", failure.detail)));
                }
                Verdict::GiveUp => return Err(Error::failed(format!("{name}: {failure}; try again later"))),
            }
        }
    }
}
