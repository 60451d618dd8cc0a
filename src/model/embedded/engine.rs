//! The engine's thread: it loads a model, and then answers calls until nobody can send one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use tokio::sync::oneshot;

use super::dialogue::Dialogue;
use super::native::{self, Context, generates_text};
use super::sample::Sampler;
use super::schedule::{Job, Scheduler};
use super::sizes::Sizes;
use super::threads::Threads;
use crate::error::{Error, Result};
use crate::http::scrub;
use crate::model::{Action, ErrorCode, Failure, Fit, Needs, Reply, Request, Sampling, Usage};
use crate::text::{excerpt, printable};

/// No vocabulary averages this many bytes a token, so a longer text need not be tokenised to be refused.
const MAX_TOKEN_BYTES: usize = 128;

type Answer = std::result::Result<Reply, Failure>;

/// A call, and where its answer goes. The caller abandons it by dropping the receiver.
pub(super) struct Order {
    pub(super) request: Request,
    pub(super) answer: oneshot::Sender<Answer>,
}

pub(super) struct Settings {
    pub(super) file: PathBuf,
    pub(super) needs: Needs,
    pub(super) threads: Threads,
}

/// What the engine tells once it can take calls.
pub(super) struct Ready {
    pub(super) concurrency: usize,
    /// The most tokens that the model was trained to take.
    pub(super) context: u32,
    pub(super) max_tokens: u32,
    pub(super) fit: Fit,
}

/// A call's state, apart from its tokens.
struct Task {
    answer: oneshot::Sender<Answer>,
    sampler: Sampler,
    /// The length, with the prompt, at which the reply is cut off.
    limit: usize,
    opens_reasoning: bool,
    stop: Stop,
    /// Whether the model computed something that is not a number.
    broke: bool,
}

/// Watches a reply for the texts that end it.
struct Stop {
    sampling: Arc<Sampling>,
    reply: Vec<u8>,
    is_reached: bool,
}

impl Stop {
    fn watch(&mut self, piece: impl FnOnce() -> Vec<u8>) {
        let (texts, start) = (&self.sampling.stop, self.reply.len());
        if !texts.is_empty() {
            self.reply.extend(piece());
            let has = |text: &String| {
                memchr::memmem::find(&self.reply[start.saturating_sub(text.len())..], text.as_bytes())
                    .is_some()
            };
            self.is_reached = texts.iter().any(has);
        }
    }

    /// `content` up to the first of the texts.
    fn cut(&self, mut content: String) -> String {
        content.truncate(
            self.sampling.stop.iter().filter_map(|text| content.find(text)).min().unwrap_or(content.len()),
        );
        content
    }
}

struct Engine<'a> {
    model: &'a LlamaModel,
    dialogue: Dialogue<'a>,
    scheduler: Scheduler<Context<'a>, Task>,
    sizes: Sizes,
}

pub(super) fn run(settings: Settings, ready: oneshot::Sender<Result<Ready>>, orders: &Receiver<Order>) {
    let parameters = LlamaModelParams::default().with_n_gpu_layers(u32::MAX);
    let model = LlamaModel::load_from_file(native::backend(), &settings.file, &parameters)
        .map_err(|_| unusable(&settings.file, &native::take_error()));
    // A send fails only when the caller has gone, and then `orders` is closed too.
    match model.as_ref().map_err(Error::clone).and_then(|model| Engine::new(model, settings)) {
        Ok((mut engine, report)) => {
            let _ = ready.send(Ok(report));
            engine.serve(orders);
        }
        Err(error) => drop(ready.send(Err(error))),
    }
}

/// The error for a file that llama.cpp cannot run.
pub(super) fn unusable(file: &Path, reason: &str) -> Error {
    Error::input(format!(
        "{}: {} cannot run this file: {}; if it is damaged or incomplete, delete it and get it again, \
         and if the model is too new, serve it with a newer llama-server and use --base-url",
        file.display(),
        native::version(),
        printable(reason),
    ))
}

/// The failure of every call once llama.cpp has failed.
pub(super) fn stopped(reason: &str) -> Failure {
    let reason = scrub(reason, None);
    Failure::stop(format!("llama.cpp failed: {reason}; check the model file and free memory, then resume"))
}

impl<'a> Engine<'a> {
    fn new(model: &'a LlamaModel, settings: Settings) -> Result<(Self, Ready)> {
        if !generates_text(model) {
            return Err(Error::input(format!(
                "{}: this model does not continue text; choose a language model",
                settings.file.display()
            )));
        }
        let dialogue = Dialogue::new(model).map_err(|reason| unusable(&settings.file, &reason))?;
        let needs = &settings.needs;
        let fit = dialogue.fit(needs)?;
        let max_tokens = needs.max_tokens(dialogue.may_think(needs, &fit), Some(model.n_ctx_train()));
        let sizes = Sizes::choose(model, needs.concurrency, max_tokens);
        let ready = Ready { concurrency: sizes.concurrency, context: model.n_ctx_train(), max_tokens, fit };
        let context = Context::new(model, sizes, settings.threads).map_err(|reason| {
            Error::failed(format!(
                "{}: llama.cpp cannot set the model up: {reason}; if memory is short, lower --max-tokens \
                 or --concurrency",
                settings.file.display()
            ))
        })?;
        let scheduler = Scheduler::new(context, sizes.concurrency, sizes.step_tokens);
        Ok((Self { model, dialogue, scheduler, sizes }, ready))
    }

    fn serve(&mut self, orders: &Receiver<Order>) {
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
                let task = Task {
                    answer,
                    sampler: Sampler::new(self.model, &request.sampling, &prompt.tokens),
                    limit: room.min(prompt.tokens.len().saturating_add(request.max_tokens() as usize)),
                    opens_reasoning: prompt.opens_reasoning,
                    stop: Stop { sampling: request.sampling.clone(), reply: Vec::new(), is_reached: false },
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
            let answer = failure.clone().map_or_else(|| self.answer(&job), Err);
            let _ = job.task.answer.send(answer);
        }
    }

    fn answer(&self, job: &Job<Task>) -> Answer {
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
            latency: Some(job.latency()),
            ..Reply::default()
        })
    }
}
