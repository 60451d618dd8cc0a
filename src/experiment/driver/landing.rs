//! What happens when an attempt ends: it is billed, journalled, and then retried, held or built on.

use tokio::time::Instant;

use super::{Driver, Held, Landed, Open, Waiting};
use crate::batch::journal::{Attempt, Call, Entry};
use crate::batch::{self, Mode};
use crate::error::Result;
use crate::experiment::retry::{Tries, Verdict};
use crate::model::{Action, Backend, ErrorCode, Failure, Reply, Request, Sampling, Usage};
use crate::text::excerpt;

/// So many calls that fail for good with no reply in between are an outage, and stop the batch.
const OUTAGE: usize = 20;
/// A warning comes once so many replies in a mode, and a fifth of them, were cut off.
const MANY_CUT_OFF: u64 = 3;

impl Driver<'_> {
    pub(super) fn land(&mut self, landed: Landed) -> Result<()> {
        let Landed { open, began, bound, outcome } = landed;
        self.bill(&open.request, bound, &outcome);
        match outcome {
            Ok(reply)
                if let Some((code @ ErrorCode::EmptyResponse, detail)) = reply.flaw()
                    && open.tries.may_retry_once(code, self.policy) =>
            {
                self.failed(open, began, Failure::new(code, Action::RetryOnce, detail).instead_of(&reply))
            }
            Ok(ref reply)
                if let (Some(before), Some(now)) = (&self.past.snapshot, &reply.model)
                    && before != now =>
            {
                let [before, now] = [before, now].map(|name| excerpt(name, 80));
                let reason = format!(
                    "the name now stands for {now}, and a batch holds one model; resume with --model {before}"
                );
                self.failed(open, began, Failure::stop(reason).instead_of(reply))
            }
            Ok(reply) => self.replied(*open, reply),
            Err(failure) => self.failed(open, began, failure),
        }
    }

    fn bill(&mut self, request: &Request, bound: Option<f64>, outcome: &std::result::Result<Reply, Failure>) {
        let Some(budget) = self.budget.clone() else { return };
        let usage = match outcome {
            Ok(reply) => reply.usage,
            Err(failure) => Usage { cost: failure.cost, ..Usage::default() },
        };
        let charge = self.tariff.charge(request, &usage);
        match (outcome, charge) {
            (_, None) if self.manifest.backend == Backend::OpenRouter => {
                let reason = "a call came without its cost, and the model has no list price, so --max-cost cannot be kept";
                self.stop(reason.into(), false);
            }
            (Ok(_), None) => {
                self.warn_once("it reports no cost, so --max-cost does not limit it");
                self.tariff.learn(&Usage { cost: Some(0.0), ..usage });
            }
            (Ok(_), Some(_)) => self.tariff.learn(&usage),
            (Err(_), _) => {}
        }
        budget.settle(bound, charge.unwrap_or(0.0));
        self.control.announce_change();
    }

    fn replied(&mut self, open: Open, reply: Reply) -> Result<()> {
        let mode = open.step.mode();
        self.window.widen();
        self.replies[mode as usize] += 1;
        self.past.answered[mode as usize] = true;
        self.warn_of(&reply, mode);
        let (error, calculations) = self.script.conclude(open.step, &reply, &open.calls);
        let call = Call {
            attempts: open.tries.failed + 1,
            latency_seconds: reply.latency.map(|latency| latency.as_micros() as f64 / 1e6),
            reply: Some(reply),
            calculations,
            ..self.call_without_reply(&open, error)
        };
        self.end_call(open, call)?;
        self.release(Some(mode))
    }

    /// Says at once if replies show that the settings do not suit the model.
    fn warn_of(&mut self, reply: &Reply, mode: Mode) {
        let Sampling { thinking, max_tokens, .. } = self.manifest.settings.sampling;
        if thinking == Some(false) && shows_reasoning(reply) {
            self.warn_once("reasoning came back although thinking is off");
        }
        if reply.flaw() == Some((ErrorCode::Truncated, "")) {
            self.cut_off[mode as usize] += 1;
            let (cut_off, replies) = (self.cut_off[mode as usize], self.replies[mode as usize]);
            if cut_off >= MANY_CUT_OFF.min(self.manifest.operation_count) && cut_off * 5 >= replies {
                self.warn_once(&format!(
                    "many replies are cut off at the limit of {max_tokens} tokens, which counts against the model; \
                     to give it room, press Ctrl-C and run again with a higher --max-tokens"
                ));
            }
        }
    }

    fn failed(&mut self, mut open: Box<Open>, began: Instant, failure: Failure) -> Result<()> {
        let replies = self.replies[open.step.mode() as usize];
        let in_silence = *open.replies_at_failure.get_or_insert(replies) == replies;
        let verdict = open.tries.after(&failure, self.policy);
        self.past.has_calls |= failure.cost.is_some_and(|cost| cost > 0.0);
        self.journal(&Entry::Attempt(Attempt {
            experiment_id: self.experiment_id(open.position),
            step: open.step,
            time: batch::now(),
            error: failure.to_string(),
            gave_up: verdict == Verdict::GiveUp,
            cost: failure.cost,
            provider: failure.provider.clone(),
        }))?;
        match verdict {
            Verdict::Again(wait) => {
                let due = Instant::now() + wait;
                let limited = matches!(failure.action, Action::SlowDown | Action::Pause);
                if limited {
                    self.window.narrow(began);
                }
                if failure.action == Action::Pause {
                    self.paused_until = self.paused_until.max(Some(due));
                }
                let keeps_place = limited || failure.wait.is_some() || failure.action == Action::Reconnect;
                self.places_kept += usize::from(keeps_place);
                self.waiting.insert((due, open.position), Waiting { open, keeps_place });
            }
            // What fails in a second run too is recorded, so that a resume always gets further.
            Verdict::GiveUp if failure.code.is_models_doing() || open.tries.gave_up_before => {
                return self.give_up(*open, &failure);
            }
            Verdict::GiveUp => {
                self.held.push(Held { open, failure, in_silence });
                if self.held.iter().filter(|held| held.in_silence).count() >= OUTAGE {
                    self.stop_for_held();
                }
            }
            Verdict::Stop { reason, permanent, account } => {
                if account {
                    self.control.halt_account(reason.clone());
                }
                self.stop(reason, permanent);
            }
        }
        Ok(())
    }

    /// Records the held calls of `mode`, or of both.
    fn release(&mut self, mode: Option<Mode>) -> Result<()> {
        while self.stop.is_none()
            && let Some(found) =
                self.held.iter().position(|held| mode.is_none_or(|mode| held.open.step.mode() == mode))
        {
            let Held { open, failure, .. } = self.held.remove(found);
            self.give_up(*open, &failure)?;
        }
        Ok(())
    }

    /// With nothing else left to ask, held calls are recorded, unless no question ever got through.
    pub(super) fn release_at_end(&mut self) -> Result<()> {
        let never = |held: &Held| {
            matches!(held.failure.code, ErrorCode::BadRequest | ErrorCode::NetworkError)
                && !self.past.answered[held.open.step.mode() as usize]
        };
        if self.held.iter().any(never) {
            self.stop_for_held();
        }
        self.release(None)
    }

    fn stop_for_held(&mut self) {
        let Some(Held { failure, .. }) = self.held.last() else { return };
        let rejected = failure.code == ErrorCode::BadRequest;
        let cure =
            if rejected { "check the model and the settings" } else { "resume when the service is back" };
        self.stop(format!("every call fails ({failure}); {cure}"), rejected);
    }

    fn give_up(&mut self, open: Open, failure: &Failure) -> Result<()> {
        let call = self.call_without_reply(&open, Some(failure.to_string()));
        self.end_call(open, call)
    }

    fn call_without_reply(&self, open: &Open, error: Option<String>) -> Call {
        Call {
            experiment_id: self.experiment_id(open.position),
            step: open.step,
            started: open.tries.started.clone().unwrap_or_default(),
            attempts: open.tries.failed,
            latency_seconds: None,
            error,
            reply: None,
            calculations: Vec::new(),
            messages: Vec::new(),
        }
    }

    /// The journal has a call before anything is built on it.
    fn end_call(&mut self, open: Open, call: Call) -> Result<()> {
        let Open { position, operation, mut calls, request, .. } = open;
        self.past.has_calls = true;
        let entry = Entry::Call(Box::new(Call { messages: request.messages, ..call }));
        self.journal(&entry)?;
        if let Entry::Call(call) = entry {
            calls.push(Call { messages: Vec::new(), ..*call });
        }
        self.advance(position, operation, calls, Tries::default())
    }
}

fn shows_reasoning(reply: &Reply) -> bool {
    let inline = reply.content.split_once("<think>").map(|(_, rest)| rest.trim_start());
    reply.reasoning.as_deref().is_some_and(|reasoning| !reasoning.trim().is_empty())
        || reply.usage.reasoning_tokens.is_some_and(|tokens| tokens > 0)
        || inline.is_some_and(|rest| !rest.starts_with("</think>"))
}
