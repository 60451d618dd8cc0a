//! Single calls outside any batch, with the same prompts and retries.

use std::sync::Arc;

use super::clock::{Clock, Stopwatch};
use super::plan::Plan;
use super::retry::{self, Policy, Tries, Verdict};
use super::runner::Runner;
use super::start;
use crate::batch::journal::{Calculation, Step};
use crate::error::{Error, Result};
use crate::model::{Action, Failure, Loaded, Reply, Request, Target, Workload};
use crate::operations::Tags;
use crate::prompt::{self, raw_text};
use crate::prompt::{Question, Script};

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
        let plan = Plan::new(Default::default(), Vec::new(), prompt::plain());
        let workload = Workload { concurrency: Some(1), ..plan.workload(target.backend())? };
        let mut loaded = runner.connector.load(target, &workload).await?;
        let (prompts, settings) =
            raw_text::adapted(&plan.prompts[0], &start::settle(runner, &plan, &mut loaded));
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
        Ok(self.script.conclude(Step::Expression, &reply, &[]).1.pop())
    }

    /// The model's own answer, if it is complete.
    pub(crate) async fn answer(&self, question: &str) -> Result<Option<String>> {
        let reply = self.call(Step::LlmOnly, question).await?;
        Ok(reply.flaw().is_none().then_some(reply.content))
    }

    async fn call(&self, step: Step, text: &str) -> Result<Reply> {
        let request = self.script.request(step, Question { text, tags: &Tags::default() }, &[]);
        let timeout = retry::default_timeout(self.loaded.backend);
        let policy =
            Policy { timeout, retries: RETRIES, delay: retry::DEFAULT_DELAY, max_outage: Default::default() };
        match persist(&self.loaded, &request, policy, &self.clock, |_| true).await? {
            Ok(reply) => Ok(reply),
            Err(failure) => Err(Error::failed(format!("{}: {failure}; try again later", self.model()))),
        }
    }
}

/// Tries `request` until it has a reply or has failed for good. `may_go_on` hears of each failed attempt.
/// The outer error is one that every further call would meet too.
pub(super) async fn persist(
    loaded: &Loaded,
    request: &Request,
    policy: Policy,
    clock: &Arc<Clock>,
    mut may_go_on: impl FnMut(&Failure) -> bool,
) -> Result<std::result::Result<Reply, Failure>> {
    let (mut tries, stopped) =
        (Tries::default(), |reason: &str| Error::stopped(format!("{}: {reason}", loaded.identity.name)));
    loop {
        let failure =
            match retry::attempt(&*loaded.model, request, policy.timeout, &Stopwatch::start(clock)).await {
                Ok(reply) => return Ok(Ok(reply)),
                Err(failure) => failure,
            };
        match (may_go_on(&failure), tries.after(&failure, policy)) {
            (true, Verdict::Again(wait)) => tokio::time::sleep(wait).await,
            (_, Verdict::Stop { reason, .. }) => return Err(stopped(&reason)),
            _ if failure.action == Action::Reconnect => return Err(stopped(&failure.detail)),
            _ => return Ok(Err(failure)),
        }
    }
}
