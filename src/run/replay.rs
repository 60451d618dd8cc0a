//! Asking a batch's calls again, to see whether the replies are the same. Nothing is written.

use std::collections::HashMap;

use serde::Serialize;

use super::destination::Destination;
use super::driver::{Course, Driver, Task, Tasks};
use super::job::ModelHandle;
use super::money::{Budget, Pricing, Tariff};
use super::retry::{Policy, Tries};
use super::runner::Runner;
use crate::batch::journal::{Call, Entry, Step};
use crate::batch::{Batch, History, Observation, Reader};
use crate::error::{Error, Result};
use crate::model::{Reply, Request};
use crate::prompt::Script;
use crate::spec::Limits;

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

/// The records to ask again, and how that has gone so far.
struct Replaying<'a> {
    observations: Box<dyn Iterator<Item = Result<Observation<'a>>> + Send + 'a>,
    /// The recorded calls of the questions that have been begun, by position.
    recorded: HashMap<usize, Vec<Call>>,
    replay: Replay,
}

impl Tasks for Replaying<'_> {
    fn next(&mut self, _: &mut History) -> Result<Option<Task>> {
        while let Some(observation) = self.observations.next().transpose()? {
            if let Some((position, operation)) = observation.index.zip(observation.operation()?)
                && !self.recorded.contains_key(&position)
            {
                let mut calls = observation.calls()?;
                calls.retain(|call| call.reply.is_some());
                self.recorded.insert(position, calls);
                return Ok(Some(Task { position, operation, calls: Vec::new(), tries: Tries::default() }));
            }
        }
        Ok(None)
    }

    /// Each request follows from the recorded replies before it, so one difference does not change the next call.
    fn next_call(&mut self, task: &Task, script: &Script) -> Option<(Step, Request)> {
        let (recorded, done) = (self.recorded.get(&task.position)?, task.calls.len());
        if let Some(last) = task.calls.last() {
            self.replay.compare(recorded[done - 1].clone(), last.reply.clone());
        }
        let step = recorded.get(done)?.step;
        Some((step, script.request(step, (&task.operation).into(), &recorded[..done])))
    }

    fn finish(&mut self, task: Task, history: &mut History) -> Result<()> {
        self.recorded.remove(&task.position);
        history.progress.records += 1;
        Ok(())
    }

    fn journal(&mut self, _: &Entry) -> Result<()> {
        Ok(())
    }
}

/// Replays `batch`, or `sample` of its records, evenly spread.
pub(crate) async fn replay(
    runner: &mut Runner,
    batch: &Batch,
    sample: Option<u64>,
    destination: &Destination,
    limits: Limits,
) -> Result<Replay> {
    let (manifest, mut local, earlier) =
        (batch.own_manifest()?, batch.local()?, History::of(batch)?.progress);
    local.remember(&limits);
    batch.verify_operations()?;
    let (_, mut model) = runner.reach_again(batch, &local, destination, &limits, None).await?;
    model.pricing.pin(manifest.price.as_ref());
    Pricing::give(&limits, vec![&mut model.pricing]);
    if limits.max_cost.is_some() {
        model.pricing.check_cap(&manifest.model.name)?;
    } else if model.pricing.is_paid() {
        return Err(Error::input(format!(
            "replaying {} costs money; give --max-cost, and perhaps --sample",
            batch.id
        )));
    }
    let ModelHandle::Loaded(loaded) = &model.handle else {
        return Err(Error::failed("the model was not loaded"));
    };
    runner.allow_connections([model.concurrency].into_iter())?;
    runner.control.set_rpm(limits.rpm.or(manifest.rpm));
    runner.control.begin_calls();

    let (reader, records) = (Reader::new(batch), u128::from(earlier.records.max(1)));
    let taken = sample.map_or(records, |sample| records.min(sample.into()));
    let chosen = (0..).zip(reader.observations()?).filter(|(at, _)| at * taken % records < taken);
    let mut tasks = Replaying {
        observations: Box::new(chosen.map(|(_, observation)| observation)),
        recorded: HashMap::new(),
        replay: Replay { batch_id: batch.id.clone(), ..Replay::default() },
    };
    let mut history = History::empty(batch);
    history.progress.operations = Some(taken as u64);
    let course = Course {
        manifest,
        policy: Policy::new(&limits, manifest, &local),
        concurrency: model.concurrency,
        purse: limits.max_cost.map(Budget::unrecorded),
        tariff: Tariff::new(model.pricing.clone(), &earlier),
        history,
    };
    let (history, stop) = Driver::run(course, &mut tasks, loaded, &runner.control).await;
    let replay = tasks.replay;
    let no_reply = (replay.failed > 0 && replay.failed == replay.calls).then(|| "no call got a reply".into());
    Ok(Replay {
        cost: history.progress.cost,
        assumed_cost: history.progress.assumed_cost,
        stopped: stop.map(|stop| stop.reason).or(no_reply),
        ..replay
    })
}
