//! The start of the engine's thread: it loads a model onto what will hold it, and tries it out.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::Receiver;

use tokio::sync::oneshot;

use super::dialogue::Dialogue;
use super::native::{self, Context, Kernels, Weights, device};
use super::serve::{Engine, Order};
use super::sizes::Sizes;
use super::threads::Threads;
use super::trial::{Finding, Trial};
use crate::error::{Error, Result};
use crate::model::{Adaptation, Computation, Device, Workload};
use crate::text::printable;

/// Raise it with any change to our kernels that changes a bit of a result.
const KERNELS_VERSION: u32 = 2;

pub(super) struct Settings {
    pub(super) file: PathBuf,
    pub(super) workload: Workload,
    pub(super) threads: Threads,
    /// Counts the tokens of all replies.
    pub(super) tokens_written: Arc<AtomicU64>,
}

impl Settings {
    /// Whether llama.cpp may rearrange the weights for its own matmuls, which round by the size of a step.
    /// Those are faster than ours only with instructions that ours lack.
    fn may_repack(&self) -> bool {
        self.workload.sampling.fast && device::has_matrix_instructions()
    }
}

/// What the engine tells once it can take calls.
pub(super) struct Ready {
    pub(super) concurrency: usize,
    /// The most tokens that the model was trained to take.
    pub(super) context: u32,
    pub(super) max_tokens: u32,
    pub(super) calls_tools: bool,
    pub(super) adaptation: Adaptation,
    pub(super) computation: Computation,
}

/// How many layers to put on a GPU, in the order of trying: all, ever fewer, and none.
fn layer_counts(has_gpu: bool) -> impl Iterator<Item = u32> {
    let fewer = std::iter::successors(Some(96u32), |layers| (*layers > 1).then(|| layers * 7 / 8));
    std::iter::once(u32::MAX).chain(fewer).filter(move |_| has_gpu).chain([0])
}

pub(super) fn run(settings: &Settings, ready: oneshot::Sender<Result<Ready>>, orders: &Receiver<Order>) {
    let uses_gpu = settings.workload.device != Some(Device::Cpu) && !device::gpus().is_empty();
    // A send fails only when the caller has gone, and then `orders` is closed too.
    for layers in layer_counts(uses_gpu) {
        let error = match Weights::load(&settings.file, layers, settings.may_repack()) {
            Err(reason) => unusable(&settings.file, &reason),
            Ok(model) => match prepare(&model, settings, layers) {
                Err(error) => error,
                Ok((dialogue, context, sizes, report)) => {
                    let _ = ready.send(Ok(report));
                    let tokens_written = settings.tokens_written.clone();
                    return Engine::new(dialogue, context, sizes, tokens_written).serve(orders);
                }
            },
        };
        if layers == 0 || !native::has_lacked_memory() {
            let _ = ready.send(Err(error));
            return;
        }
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

pub(super) fn prepare<'a>(
    model: &'a Weights,
    settings: &Settings,
    gpu_layers: u32,
) -> Result<(Dialogue<'a>, Context<'a>, Sizes, Ready)> {
    let Settings { file, workload, threads, .. } = settings;
    if !model.generates_text() {
        return Err(Error::input(format!(
            "{}: this model does not continue text; choose a language model",
            file.display()
        )));
    }
    let dialogue = Dialogue::new(model).map_err(|reason| unusable(file, &reason))?;
    let adaptation = dialogue.adapt(workload)?;
    let may_think = dialogue.may_think(workload, &adaptation);
    if !may_think {
        workload.refuse_budget(
            &file.display().to_string(),
            "it has no markers for reasoning, so it does not think",
        )?;
    }
    let max_tokens = workload.max_tokens(may_think, Some(model.shape().context));
    let failed = |reason| {
        Error::failed(format!(
            "{}: llama.cpp cannot set the model up: {reason}; if memory is short, lower --max-tokens or --concurrency",
            file.display()
        ))
    };
    let trial = Trial::new(model, threads).map_err(failed)?;
    let gpus = (gpu_layers > 0).then(device::gpus);
    let gpu_bytes = gpus.as_ref().map(|gpus| gpus.iter().map(|gpu| gpu.free_bytes).sum());
    let sizes = Sizes::choose(model, workload.concurrency, max_tokens, trial.token_bytes, gpu_bytes);
    let (context, obstacle) = match gpus {
        Some(_) => Context::new(model, sizes, threads.clone(), Kernels::LlamaCpp)
            .map(|context| (context, Some("a GPU rounds by the size of each step"))),
        None => on_processor(model, settings, sizes, &trial),
    }
    .map_err(failed)?;
    let device = gpus.map_or_else(device::processor, |gpus| {
        let names = Vec::from_iter(gpus.into_iter().map(|gpu| gpu.name)).join(", ");
        // The output layer counts as one.
        let layers = model.shape().layers + 1;
        if gpu_layers < layers {
            format!("{names} ({gpu_layers} of {layers} layers) and {}", device::processor())
        } else {
            names
        }
    });
    let computation = Computation {
        device,
        instructions: device::instructions(),
        kernels_version: KERNELS_VERSION,
        reproducible: obstacle.is_none(),
        obstacle: obstacle.map(Into::into),
    };
    let ready = Ready {
        concurrency: sizes.concurrency,
        context: model.shape().context,
        max_tokens,
        calls_tools: dialogue.calls_tools(),
        adaptation,
        computation,
    };
    Ok((dialogue, context, sizes, ready))
}

/// A context with our kernels if they pass the `trial`, and what keeps its replies from being reproducible.
pub(super) fn on_processor<'a>(
    model: &'a Weights,
    settings: &Settings,
    sizes: Sizes,
    trial: &Trial,
) -> std::result::Result<(Context<'a>, Option<&'static str>), String> {
    let with = |kernels| Context::new(model, sizes, settings.threads.clone(), kernels);
    let mut context = with(Kernels::Own)?;
    let obstacle = match trial.repeat(&mut context)? {
        Finding::Disagreeing => {
            drop(context);
            context = with(Kernels::LlamaCpp)?;
            Some("llmcalc's kernels disagreed with llama.cpp's on this model, so llama.cpp's are used")
        }
        _ if settings.may_repack() => Some("--fast was given"),
        _ if model.is_recurrent() => Some("a recurrent model's calls are not computed alike"),
        Finding::Uneven => Some("llama.cpp rounds this model by the size of each step"),
        Finding::Reproducible => None,
    };
    Ok((context, obstacle))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_that_does_not_fit_a_gpu_gives_up_layers_until_it_has_none_there() {
        assert_eq!(Vec::from_iter(super::layer_counts(false)), [0]);
        let counts = Vec::from_iter(super::layer_counts(true));
        assert!(
            counts[0] == u32::MAX && counts.ends_with(&[2, 1, 0]) && counts.is_sorted_by(|a, b| a > b),
            "{counts:?}"
        );
    }
}
