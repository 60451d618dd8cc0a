//! Asking a batch's calls again, to see whether the replies are the same. Nothing is written.

use std::cell::RefCell;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio::time::Instant;

use super::destination::Destination;
use super::money::Tariff;
use super::retry::{Limits, Policy};
use super::runner::{Runner, allow_connections};
use super::single::persist;
use crate::batch::journal::{Call, Step};
use crate::batch::{Batch, History, Observation, Reader};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Backend, Failure, Reply, Request, Target};
use crate::prompt::Script;

/// How many differences are kept to be shown.
const EXAMPLES: usize = 10;

/// How a replay came out. This is also the JSON output.
#[derive(Default, Serialize)]
pub(crate) struct Replay {
    pub(crate) batch_id: String,
    /// The calls that were asked again: those of the three counts below.
    pub(crate) calls: usize,
    pub(crate) same: usize,
    pub(crate) different: usize,
    /// Those that got no reply this time.
    pub(crate) failed: usize,
    pub(crate) cost: Option<f64>,
    pub(crate) assumed_cost: Option<f64>,
    /// Why it ended early.
    pub(crate) stopped: Option<String>,
    pub(crate) differences: Vec<Difference>,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    pub(crate) experiment_id: String,
    pub(crate) step: Step,
    pub(crate) recorded: String,
    pub(crate) replayed: String,
}

impl Replay {
    fn spent(&self) -> f64 {
        self.cost.unwrap_or(0.0) + self.assumed_cost.unwrap_or(0.0)
    }

    fn charge(&mut self, billed: Option<f64>, assumed: f64) {
        match billed {
            Some(billed) => *self.cost.get_or_insert(0.0) += billed,
            None if assumed > 0.0 => *self.assumed_cost.get_or_insert(0.0) += assumed,
            None => {}
        }
    }

    fn compare(&mut self, call: Call, now: Option<Reply>) {
        /// Ids, costs and times are new in every call.
        fn said(reply: &Reply) -> impl PartialEq {
            let tools = Vec::from_iter(
                reply.tool_calls.iter().map(|call| (&call.function.name, &call.function.arguments)),
            );
            (&reply.content, &reply.reasoning, &reply.finish_reason, tools)
        }
        self.calls += 1;
        match call.reply.zip(now) {
            None => self.failed += 1,
            Some((then, now)) if said(&then) == said(&now) => self.same += 1,
            Some((then, now)) => {
                self.different += 1;
                if self.differences.len() < EXAMPLES {
                    self.differences.push(Difference {
                        experiment_id: call.experiment_id,
                        step: call.step,
                        recorded: then.content,
                        replayed: now.content,
                    });
                }
            }
        }
    }
}

/// A record's calls that got a reply. Each request follows from the recorded replies before it, so
/// one difference does not change the next call.
fn requests(script: &Script, observation: &Observation<'_>) -> Result<Vec<(Request, Call)>> {
    let (Some(operation), calls) = (observation.operation()?, observation.calls()?) else {
        return Ok(Vec::new());
    };
    let answered = calls.iter().enumerate().filter(|(_, call)| call.reply.is_some());
    Ok(answered
        .map(|(at, call)| (script.request(call.step, (&operation).into(), &calls[..at]), call.clone()))
        .collect())
}

/// Replays `batch`, or `sample` of its records, evenly spread.
pub(crate) async fn replay(
    runner: &mut Runner,
    batch: &Batch,
    sample: Option<u64>,
    destination: &Destination,
    limits: Limits,
) -> Result<Replay> {
    let (manifest, mut local, history) = (batch.own_manifest()?, batch.local()?, History::of(batch)?);
    local.remember(&limits);
    batch.verify_operations()?;
    let target = destination.target(manifest, &local)?;
    let has_key = matches!(target, Target::Server { api_key_env: Some(_), .. });
    let is_paid = has_key || target.backend() == Backend::OpenRouter || history.progress.cost > Some(0.0);
    if is_paid && limits.max_cost.is_none() {
        return Err(Error::input(format!(
            "replaying {} costs money; give --max-cost, and perhaps --sample",
            batch.id
        )));
    }
    let wanted = limits.concurrency.unwrap_or(manifest.concurrency);
    let loaded = runner.connector.load(&target, &manifest.workload(wanted)).await?;
    if history.snapshot.as_ref() != Some(&loaded.identity.name) {
        manifest.check_model(&loaded)?;
    }
    let tariff = RefCell::new(Tariff::new(
        runner.connector.listing(&target).await?.and_then(|model| model.price),
        &history.progress,
    ));
    let (control, concurrency) = (&runner.control, runner.concurrency(Some(wanted), &loaded));
    allow_connections(concurrency)?;
    let unlimited = (is_paid && !tariff.borrow().is_known())
        .then(|| "it reports no cost, so only --sample limits what this spends".into());
    for warning in manifest.computed_otherwise(&loaded).into_iter().chain(unlimited) {
        control.tell(Event::Warning(&warning));
    }
    control.set_rpm(limits.rpm.or(manifest.rpm));
    control.begin_calls();

    let (reader, script) =
        (Reader::new(batch), Script::new(&manifest.prompts, &manifest.settings, &manifest.adjustments));
    let records = u128::from(history.progress.records.max(1));
    let taken = sample.map_or(records, |sample| records.min(sample.into()));
    let chosen = (0..).zip(reader.observations()?).filter(|(at, _)| at * taken % records < taken);
    let mut queue = chosen
        .flat_map(|(_, observation)| {
            match observation.and_then(|observation| requests(&script, &observation)) {
                Ok(requests) => requests.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            }
        })
        .peekable();

    let (policy, cap) = (Policy::new(&limits, manifest, &local), limits.max_cost.unwrap_or(f64::INFINITY));
    let outcome = RefCell::new(Replay { batch_id: batch.id.clone(), ..Replay::default() });
    let ask = async |request: Request, call: Call, reservation: f64| {
        let is_free = manifest.model.name.ends_with(":free");
        while let Some(opens) = control.opens(is_free, Instant::now()) {
            tokio::time::sleep_until(opens).await;
        }
        control.count_call(is_free, Instant::now());
        let on_failure = |failure: &Failure| {
            outcome
                .borrow_mut()
                .charge(failure.cost, tariff.borrow().broken_off(&request, Default::default()));
            outcome.borrow().spent() < cap
        };
        let reply =
            persist(&loaded, &request, policy, &control.clock, on_failure).await.map(std::result::Result::ok);
        if let Ok(Some(reply)) = &reply {
            outcome.borrow_mut().charge(reply.usage.cost, tariff.borrow().unbilled(&request, &reply.usage));
            tariff.borrow_mut().learn(&reply.usage, Default::default());
        }
        (call, reservation, reply)
    };
    let (mut in_flight, mut reserved, mut stopped) = (FuturesUnordered::new(), 0.0, None);
    loop {
        stopped = stopped.or(control.halt_for(manifest.backend).map(|stop| stop.reason));
        // As in a run, the first call goes alone, because its bill may show a dearer provider.
        let most = if is_paid && outcome.borrow().calls == 0 { 1 } else { concurrency };
        while stopped.is_none() && in_flight.len() < most && outcome.borrow().spent() + reserved < cap {
            let Some((request, call)) = queue.next().transpose()? else { break };
            let reservation = tariff.borrow().worst(&request);
            reserved += reservation;
            in_flight.push(ask(request, call, reservation));
        }
        let Some((call, reservation, reply)) = in_flight.next().await else { break };
        reserved -= reservation;
        match reply {
            Ok(reply) => outcome.borrow_mut().compare(call, reply),
            Err(error) => stopped = Some(error.to_string()),
        }
    }
    let stopped = stopped.or(queue.peek().map(|_| format!("the cap of ${cap} is reached")));
    Ok(Replay { stopped, ..outcome.take() })
}
