//! What happens when an attempt ends: it is billed, journalled, and then retried, held or built on.

use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use super::state::{Asked, Completed, Held, Open, Waiting};
use crate::batch::journal::{Attempt, Call, Entry, Probe};
use crate::batch::{self, Mode};
use crate::error::Result;
use crate::model::{Action, ErrorCode, Failure, Reply, Sampling};
use crate::run::retry::{Tries, Verdict};
use crate::text::excerpt;

/// A warning comes once so many replies in a mode, and a fifth of them, were cut off.
const MANY_CUT_OFF: u64 = 3;

impl Driver<'_> {
    pub(super) fn complete(&mut self, completed: Completed) -> Result<()> {
        let assumed_cost = self.bill(&completed);
        let Completed { asked, is_probe, began, paused, outcome, .. } = completed;
        let (mode, was_test) = match &asked {
            Asked::Call(open) => (open.step.mode(), false),
            Asked::Test(mode, _) => (*mode, true),
        };
        let fault = outcome.as_ref().err().filter(|failure| !failure.code.is_models_doing()).cloned();
        if fault.is_none() {
            self.history.answered[mode as usize] = true;
            self.health.answered();
            if is_probe {
                self.end_outage();
            }
        } else if is_probe {
            self.blame_outage(None);
        }
        match asked {
            Asked::Test(..) => self.tested(mode, &outcome, assumed_cost)?,
            Asked::Call(open) => match outcome.and_then(|reply| self.accepted(&open, reply)) {
                Ok(reply) => self.replied(*open, reply, paused, assumed_cost)?,
                Err(failure) => self.failed(open, began, failure, assumed_cost)?,
            },
        }
        match fault {
            None => {
                return self.release(|held| {
                    held.open.step.mode() == mode && (held.since <= began || held.is_rejected())
                });
            }
            Some(failure) if is_probe && self.stop.is_none() => self.probe_failed(&failure, was_test),
            Some(_) => {}
        }
        Ok(())
    }

    /// `reply`, unless it is to be asked for again, has a call that cannot be read, or comes from another model.
    fn accepted(&self, open: &Open, mut reply: Reply) -> std::result::Result<Reply, Failure> {
        let has_unknown_call = reply.read_calls_in_text(&open.request);
        // Where the model's calls are known to be readable, it has garbled this one.
        let are_readable = self.history.has_tool_calls || self.manifest.backend.capabilities().is_in_process;
        if has_unknown_call && !are_readable {
            let reason = format!(
                "the server does not parse this model's tool calls, and llmcalc does not know their format (\"{}\"); \
                 start the server with a parser for them and resume, or run with --calculator two-step",
                excerpt(&reply.content, 120)
            );
            return Err(Failure::stop(reason).instead_of(&reply));
        }
        if let Some((code @ ErrorCode::EmptyResponse, detail)) = reply.flaw()
            // After a correction, a model may well have nothing to add.
            && (!open.request.continues || reply.nothing_was_generated())
            && open.task.tries.may_retry_once(code, self.policy)
        {
            return Err(Failure::new(code, Action::RetryOnce, detail).instead_of(&reply));
        }
        if let (Some(before), Some(now)) = (&self.history.snapshot, &reply.model)
            && before != now
        {
            let [before, now] = [before, now].map(|name| excerpt(name, 80));
            let reason = format!(
                "the name now stands for {now}, and a batch holds one model; resume with --model {before}"
            );
            return Err(Failure::stop(reason).instead_of(&reply));
        }
        Ok(reply)
    }

    fn tested(
        &mut self,
        mode: Mode,
        outcome: &std::result::Result<Reply, Failure>,
        assumed_cost: Option<f64>,
    ) -> Result<()> {
        let cost = outcome.as_ref().map_or_else(|failure| failure.cost, |reply| reply.usage.cost);
        let error = outcome.as_ref().err().map(Failure::to_string);
        self.journal(&Entry::Probe(Probe { time: batch::now(), error, cost, assumed_cost }))?;
        let Some(failure) = outcome.as_ref().err().filter(|failure| !failure.code.is_models_doing()) else {
            return Ok(());
        };
        match Tries::default().in_outage(failure, self.policy) {
            Verdict::Again(_) => {}
            Verdict::GiveUp => {
                let reason = format!("every call fails ({failure}); check the model and the settings");
                self.stop(reason, !self.history.answered[mode as usize]);
            }
            Verdict::Stop { reason, permanent, account } => self.stop_as_told(reason, permanent, account),
        }
        Ok(())
    }

    fn replied(
        &mut self,
        open: Open,
        reply: Reply,
        paused: Duration,
        assumed_cost: Option<f64>,
    ) -> Result<()> {
        let mode = open.step.mode();
        self.window.widen();
        self.replies[mode as usize] += 1;
        self.warn_of(&reply, mode);
        let (error, calculations) =
            self.script.conclude(open.step, (&open.task.operation).into(), &reply, &open.task.calls);
        let pause = format_args!("the process was paused for {:.1} s during the call", paused.as_secs_f64());
        let call = Call {
            attempts: open.task.tries.failed + 1,
            latency_seconds: reply
                .latency
                .filter(|_| paused.is_zero())
                .map(|latency| latency.as_micros() as f64 / 1e6),
            no_latency_reason: (!paused.is_zero()).then(|| pause.to_string()),
            assumed_cost,
            reply: Some(reply),
            calculations,
            ..self.call_without_reply(&open, error)
        };
        self.end_call(open, call)
    }

    /// Says at once if replies show that the settings do not suit the model.
    fn warn_of(&mut self, reply: &Reply, mode: Mode) {
        let Sampling { thinking, thinking_budget, max_tokens, logprobs, .. } =
            self.manifest.settings.sampling;
        if logprobs && let Some(flaw) = reply.logprobs_flaw() {
            self.warn_once(flaw.warning());
        }
        if thinking == Some(false) && reply.shows_reasoning() {
            self.warn_once("reasoning came back although thinking is off");
        }
        let spent = reply.usage.reasoning_tokens.unwrap_or(0);
        if thinking_budget.is_some_and(|budget| spent > 2 * u64::from(budget) + 64) {
            self.warn_once("the service lets the model reason far beyond its thinking budget");
        }
        if reply.flaw() == Some((ErrorCode::Truncated, "")) {
            self.cut_off[mode as usize] += 1;
            let (cut_off, replies) = (self.cut_off[mode as usize], self.replies[mode as usize]);
            if cut_off >= MANY_CUT_OFF.min(self.manifest.operation_count) && cut_off * 5 >= replies {
                self.warn_once(&format!(
                    "many replies are cut off at the limit of {max_tokens} tokens, which counts against the model; \
                     to give it room, press Ctrl-C and run again with a higher --max-tokens, or a --thinking-budget if it thinks"
                ));
            }
        }
    }

    fn failed(
        &mut self,
        mut open: Box<Open>,
        began: Instant,
        failure: Failure,
        assumed_cost: Option<f64>,
    ) -> Result<()> {
        let is_outage = self.health.is_blamed() && !failure.code.is_models_doing();
        let verdict = if is_outage {
            open.task.tries.in_outage(&failure, self.policy)
        } else {
            open.task.tries.after(&failure, self.policy)
        };
        self.journal(&Entry::Attempt(Attempt {
            experiment_id: self.manifest.experiment_id(open.task.position),
            step: open.step,
            time: batch::now(),
            error: failure.to_string(),
            gave_up: verdict == Verdict::GiveUp,
            cost: failure.cost,
            assumed_cost,
            provider: failure.provider.clone(),
        }))?;
        let (mode, limited) = (open.step.mode(), matches!(failure.action, Action::SlowDown | Action::Pause));
        // A rate limit is a sign of an outage only once it has outlasted the retries.
        let is_sign = !failure.code.is_models_doing()
            && failure.action != Action::Record
            && (!limited || verdict == Verdict::GiveUp);
        let counts = is_sign && (!open.was_suspected || failure.action == Action::Reconnect);
        open.was_suspected |= is_sign;
        match verdict {
            Verdict::Again(_) if is_outage => self.blame_outage(Some(open)),
            Verdict::Again(wait) => {
                let due = Instant::now() + wait;
                if limited {
                    self.window.narrow(began);
                }
                if failure.action == Action::Pause {
                    self.paused_until = self.paused_until.max(Some(due));
                }
                let keeps_slot = limited || failure.wait.is_some() || failure.action == Action::Reconnect;
                self.slots_kept += usize::from(keeps_slot);
                self.waiting.insert((due, open.task.position), Waiting { open, keeps_slot });
            }
            Verdict::GiveUp if failure.code.is_models_doing() => return self.give_up(*open, &failure),
            Verdict::GiveUp => self.held.push(Held { open, failure: failure.clone(), since: Instant::now() }),
            Verdict::Stop { reason, permanent, account } => self.stop_as_told(reason, permanent, account),
        }
        self.suspect(&failure, mode, counts);
        Ok(())
    }

    fn stop_as_told(&mut self, reason: String, permanent: bool, account: bool) {
        if account {
            self.control.halt_account(reason.clone());
        }
        self.stop(reason, permanent);
    }

    /// Records the held calls whose faults have been shown to be their own.
    fn release(&mut self, is_shown: impl Fn(&Held) -> bool) -> Result<()> {
        while self.stop.is_none()
            && !self.health.is_in_doubt()
            && let Some(found) = self.held.iter().position(&is_shown)
        {
            let Held { open, failure, .. } = self.held.remove(found);
            self.give_up(*open, &failure)?;
        }
        Ok(())
    }

    /// With nothing else left to ask, only the test question can vouch for the service. A rejection
    /// needs none if other questions have got through.
    pub(super) fn release_at_end(&mut self) -> Result<()> {
        let (replies, before) = (self.replies, self.held.len());
        self.release(|held| held.is_rejected() && replies[held.open.step.mode() as usize] > 0)?;
        if self.held.len() == before {
            self.doubt_for_held();
        }
        Ok(())
    }

    fn give_up(&mut self, open: Open, failure: &Failure) -> Result<()> {
        let call = self.call_without_reply(&open, Some(failure.to_string()));
        self.end_call(open, call)
    }

    fn call_without_reply(&self, open: &Open, error: Option<String>) -> Call {
        Call {
            experiment_id: self.manifest.experiment_id(open.task.position),
            step: open.step,
            started: open.task.tries.started.clone().unwrap_or_default(),
            attempts: open.task.tries.failed,
            latency_seconds: None,
            no_latency_reason: None,
            assumed_cost: None,
            error,
            reply: None,
            calculations: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// The journal has a call before anything is built on it.
    fn end_call(&mut self, open: Open, call: Call) -> Result<()> {
        let Open { mut task, request, .. } = open;
        let entry = Entry::Call(Box::new(Call { messages: request.messages, ..call }));
        self.journal(&entry)?;
        if let Entry::Call(call) = entry {
            task.calls.push(Call { messages: Vec::new(), ..*call });
        }
        task.tries = Tries::default();
        self.advance(task)
    }
}
