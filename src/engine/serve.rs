//! Answering calls with a model that is loaded, until nobody can send one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use tokio::sync::oneshot;
use tracing::{Level, debug, enabled};

use super::dialogue::{Dialogue, Prompt};
use super::generation::Generation;
use super::native::{Context, Token};
use super::schedule::{Decoder, Job, Scheduler};
use super::sizes::Sizes;
use crate::http::scrub;
use crate::model::{Action, ErrorCode, Failure, Reply, Request, Sampling};
use crate::text::{TRACED_CHARS, counted, excerpt};

/// No vocabulary averages this many bytes a token, so a longer text need not be tokenised to be refused.
const MAX_TOKEN_BYTES: usize = 128;
/// No more replies are got ready while so many wait for their calls.
const MAX_PREPARED: usize = 100_000;

type CallResult = std::result::Result<Reply, Failure>;

/// A call, and where its answer goes. The caller abandons it by dropping the receiver.
pub(super) struct Order {
    pub(super) request: Request,
    pub(super) answer: oneshot::Sender<CallResult>,
}

/// A call's state, apart from its tokens.
struct Task {
    answer: oneshot::Sender<CallResult>,
    generation: Generation,
    /// What its calls under other budgets share with it, if there will be any.
    call: Option<Arc<Unbudgeted>>,
    /// Each reply that is whole, with its budget. The caller's own is the first.
    replies: Vec<(Option<u32>, CallResult)>,
    /// How much of the job's time has gone into other replies than the one that is being written.
    spent_elsewhere: Duration,
}

/// A call's prompt, and its settings as JSON without the thinking budget.
type Unbudgeted = (Vec<Token>, String);

impl Task {
    /// Keeps the reply that `job` has ended, and goes back for the next. Returns whether there is one to write.
    fn turn_to_next_reply(job: &mut Job<Self>, dialogue: &Dialogue) -> bool {
        loop {
            let now = job.latency();
            let Self { generation, replies, spent_elsewhere, .. } = &mut job.task;
            let reply = generation.reply(dialogue, &job.tokens, now.saturating_sub(*spent_elsewhere));
            replies.push((generation.budget(), reply.clone()));
            replies
                .extend(generation.take_unreached().into_iter().map(|budget| (Some(budget), reply.clone())));
            job.will_be_continued = generation.is_interrupted;
            let Some(fork) = generation.take_last_fork() else { return false };
            *spent_elsewhere = now.saturating_sub(fork.latency);
            job.rewind(fork.length);
            job.task.generation.resume_at(fork, dialogue, &mut job.tokens);
            if job.task.generation.has_room(&job.tokens) {
                return true;
            }
        }
    }
}

pub(super) struct Engine<'a> {
    dialogue: Dialogue<'a>,
    scheduler: Scheduler<Context<'a>, Task>,
    sizes: Sizes,
    tokens_written: Arc<AtomicU64>,
    /// The replies under shorter budgets, until they are asked for.
    prepared: HashMap<(Arc<Unbudgeted>, Option<u32>), Reply>,
}

/// The failure of every call once llama.cpp has failed.
pub(super) fn stopped(reason: &str) -> Failure {
    let reason = scrub(reason, None);
    Failure::stop(format!("llama.cpp failed: {reason}; check the model file and free memory, then resume"))
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        dialogue: Dialogue<'a>,
        context: Context<'a>,
        sizes: Sizes,
        tokens_written: Arc<AtomicU64>,
    ) -> Self {
        Self {
            dialogue,
            scheduler: Scheduler::new(context, sizes),
            sizes,
            tokens_written,
            prepared: HashMap::new(),
        }
    }

    pub(super) fn serve(&mut self, orders: &Receiver<Order>) {
        while let Ok(first) = orders.recv() {
            self.accept(first);
            loop {
                orders.try_iter().for_each(|order| self.accept(order));
                self.scheduler.remove(|task| task.answer.is_closed());
                if self.scheduler.is_idle() {
                    break;
                }
                self.step();
            }
        }
    }

    fn accept(&mut self, Order { request, answer }: Order) {
        let room = self.sizes.call_tokens;
        let refused = |detail: String| Failure::new(ErrorCode::BadRequest, Action::Record, detail);
        let too_long = |size: String| {
            refused(format!("the prompt has {size}, and the context holds {room} tokens with the reply"))
        };
        let bytes: usize = request.messages.iter().map(|message| message.content.len()).sum();
        let prompt = if request.sampling.extra_body.is_some() {
            let detail = "a model in the process takes no extra request fields; \
                          serve it with llama-server and use --base-url";
            Err(Failure::new(ErrorCode::BadRequest, Action::StopModel { permanent: true }, detail))
        } else if bytes / MAX_TOKEN_BYTES > room {
            Err(too_long(format!("{bytes} bytes")))
        } else {
            self.dialogue.prompt(&request).map_err(|cause| {
                refused(format!(
                    "the chat template refused the messages: {}",
                    excerpt(&cause.to_string(), 200)
                ))
            })
        };
        let prompt = prompt.and_then(|prompt| match prompt.tokens.len() {
            0 => Err(refused("the prompt has no tokens".into())),
            length if length >= room => Err(too_long(format!("{length} tokens"))),
            _ => Ok(prompt),
        });
        match prompt {
            Ok(prompt) => self.begin(prompt, Order { request, answer }),
            Err(failure) => drop(answer.send(Err(failure))),
        }
    }

    fn begin(&mut self, Prompt { tokens, layout }: Prompt, Order { request, answer }: Order) {
        debug!("prompt of {}", self.traced(&tokens));
        let shorter_budgets = &request.adjustments.shorter_budgets;
        let call = (!shorter_budgets.is_empty() || !self.prepared.is_empty()).then(|| {
            let settings = Sampling { thinking_budget: None, ..(*request.sampling).clone() };
            Arc::new((tokens.clone(), serde_json::json!([settings, request.watch.is_some()]).to_string()))
        });
        let budget = request.sampling.thinking_budget;
        if let Some(reply) = call.clone().and_then(|call| self.prepared.remove(&(call, budget))) {
            return drop(answer.send(Ok(reply)));
        }
        let mut generation =
            Generation::new(&self.dialogue, &request, &tokens, layout, self.sizes.call_tokens);
        if self.prepared.len() < MAX_PREPARED && !request.continues {
            generation.fork_at(shorter_budgets.clone());
        }
        let task = Task { answer, generation, call, replies: Vec::new(), spent_elsewhere: Duration::ZERO };
        let mut job = Job::new(tokens, task);
        job.task.generation.keep_budget(&self.dialogue, &mut job.tokens, Duration::ZERO);
        if job.task.generation.has_room(&job.tokens) || Task::turn_to_next_reply(&mut job, &self.dialogue) {
            self.scheduler.add(job);
        } else {
            self.finish(job);
        }
    }

    fn step(&mut self) {
        let ended = self.scheduler.step(|context, row, job| {
            self.tokens_written.fetch_add(1, Ordering::Relaxed);
            let latency = job.latency();
            job.task.generation.advance(&self.dialogue, context.logits(row), &mut job.tokens, latency)
                || Task::turn_to_next_reply(job, &self.dialogue)
        });
        match ended {
            Ok(jobs) => jobs.into_iter().for_each(|job| self.finish(job)),
            Err(reason) => {
                for job in self.scheduler.remove(|_| true) {
                    let _ = job.task.answer.send(Err(stopped(&reason)));
                }
            }
        }
    }

    fn finish(&mut self, job: Job<Task>) {
        debug!("reply after {:.3} s, of {}", job.latency().as_secs_f64(), self.traced(job.reply()));
        let mut replies = job.task.replies.into_iter();
        if let Some((_, own)) = replies.next() {
            let _ = job.task.answer.send(own);
        }
        for (budget, reply) in replies {
            if let (Some(call), Ok(reply)) = (&job.task.call, reply) {
                self.prepared.insert((call.clone(), budget), reply);
            }
        }
    }

    /// `tokens` for the trace, with the control tokens spelled out.
    fn traced(&self, tokens: &[Token]) -> String {
        let bytes: Vec<_> = tokens.iter().flat_map(|token| self.dialogue.piece(*token)).collect();
        let text = String::from_utf8_lossy(&bytes).replace('\n', "\\n");
        format!(
            "{}: {}",
            counted(tokens.len(), "token"),
            excerpt(&text, if enabled!(Level::TRACE) { usize::MAX } else { TRACED_CHARS })
        )
    }
}
