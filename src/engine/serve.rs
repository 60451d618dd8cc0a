//! Answering calls with a model that is loaded, until nobody can send one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Receiver;

use tokio::sync::oneshot;
use tracing::{Level, debug, enabled};

use super::dialogue::Dialogue;
use super::native::{Context, Token, Weights};
use super::sample::{Sampler, logprob};
use super::schedule::{Decoder, Job, Scheduler};
use super::sizes::Sizes;
use super::stop::Stop;
use crate::http::scrub;
use crate::model::{Action, ErrorCode, Failure, Reply, Request, TokenLogprob, Usage};
use crate::text::{TRACED_CHARS, counted, excerpt};

/// No vocabulary averages this many bytes a token, so a longer text need not be tokenised to be refused.
const MAX_TOKEN_BYTES: usize = 128;

type CallResult = std::result::Result<Reply, Failure>;

/// A call, and where its answer goes. The caller abandons it by dropping the receiver.
pub(super) struct Order {
    pub(super) request: Request,
    pub(super) answer: oneshot::Sender<CallResult>,
}

/// A call's state, apart from its tokens.
struct Task {
    answer: oneshot::Sender<CallResult>,
    sampler: Sampler,
    /// The length, with the prompt, at which the reply is cut off.
    limit: usize,
    opens_reasoning: bool,
    stop: Stop,
    /// Of the reply so far, if they are to be kept.
    logprobs: Option<Vec<TokenLogprob>>,
    /// Whether the model computed something that is not a number.
    broke: bool,
}

pub(super) struct Engine<'a> {
    model: &'a Weights,
    dialogue: Dialogue<'a>,
    scheduler: Scheduler<Context<'a>, Task>,
    sizes: Sizes,
    tokens_written: Arc<AtomicU64>,
}

/// The failure of every call once llama.cpp has failed.
pub(super) fn stopped(reason: &str) -> Failure {
    let reason = scrub(reason, None);
    Failure::stop(format!("llama.cpp failed: {reason}; check the model file and free memory, then resume"))
}

impl<'a> Engine<'a> {
    pub(super) fn new(
        model: &'a Weights,
        dialogue: Dialogue<'a>,
        context: Context<'a>,
        sizes: Sizes,
        tokens_written: Arc<AtomicU64>,
    ) -> Self {
        Self { model, dialogue, scheduler: Scheduler::new(context, sizes), sizes, tokens_written }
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
        let prompt = if request.tools.is_some() || request.sampling.extra_body.is_some() {
            let detail = "a model in the process takes neither tools nor extra request fields; \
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
            Ok(prompt) => {
                debug!("prompt of {}", self.traced(&prompt.tokens));
                let task = Task {
                    answer,
                    sampler: Sampler::new(self.model, &request.sampling, &prompt.tokens),
                    limit: room.min(prompt.tokens.len().saturating_add(request.max_tokens() as usize)),
                    opens_reasoning: prompt.opens_reasoning,
                    stop: Stop::new(request.sampling.clone()),
                    logprobs: request.sampling.logprobs.then(Vec::new),
                    broke: false,
                };
                self.scheduler.add(Job::new(prompt.tokens, task));
            }
            Err(failure) => drop(answer.send(Err(failure))),
        }
    }

    fn step(&mut self) {
        let ended = self.scheduler.step(|context, row, job| {
            let token = job.task.sampler.next(context.logits(row));
            job.tokens.extend(token);
            self.tokens_written.fetch_add(1, Ordering::Relaxed);
            if let Some((kept, token)) = job.task.logprobs.as_mut().zip(token) {
                kept.push(logprob(context.logits(row), token, |token| self.dialogue.piece(token)));
            }
            job.task.broke = token.is_none();
            job.task.stop.watch(|| token.map(|token| self.dialogue.piece(token)).unwrap_or_default());
            token.is_some_and(|token| !self.dialogue.ends_reply(token))
                && !job.task.stop.is_reached
                && job.tokens.len() < job.task.limit
        });
        let (jobs, failure) = match ended {
            Ok(jobs) => (jobs, None),
            Err(reason) => (self.scheduler.remove(|_| true), Some(stopped(&reason))),
        };
        for job in jobs {
            debug!("reply after {:.3} s, of {}", job.latency().as_secs_f64(), self.traced(job.reply()));
            let answer = failure.clone().map_or_else(|| self.answer(&job), Err);
            let _ = job.task.answer.send(answer);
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

    fn answer(&self, job: &Job<Task>) -> CallResult {
        if job.task.broke {
            let detail = "the model computed values that are not numbers, so its file is probably damaged; \
                          delete the file and get it again";
            return Err(Failure::stop(detail));
        }
        let (reasoning, content) = self.dialogue.reply(job.reply(), job.task.opens_reasoning);
        let is_whole = job.task.stop.is_reached
            || job.reply().last().is_some_and(|token| self.dialogue.ends_reply(*token));
        Ok(Reply {
            content: job.task.stop.cut(content),
            reasoning,
            finish_reason: Some(if is_whole { "stop" } else { "length" }.into()),
            usage: Usage {
                prompt_tokens: Some(job.prompt_length as u64),
                completion_tokens: Some(job.reply().len() as u64),
                total_tokens: Some(job.tokens.len() as u64),
                ..Usage::default()
            },
            logprobs: job.task.logprobs.clone().unwrap_or_default(),
            latency: Some(job.latency()),
            ..Reply::default()
        })
    }
}
