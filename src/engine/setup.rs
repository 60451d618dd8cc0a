//! The start of the engine's thread: it loads a model onto what will hold it, and tries it out.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

use tokio::sync::oneshot;

use super::dialogue::Dialogue;
use super::native::{self, Context, Weights, device};
use super::serve::{Engine, Order};
use super::sizes::Sizes;
use super::threads::Threads;
use crate::error::{Error, Result};
use crate::model::{Adaptation, Computation, Workload};
use crate::text::printable;

/// Raise it with any change to our kernels that changes a bit of a result.
const KERNELS_VERSION: u32 = 1;

pub(super) struct Settings {
    pub(super) file: PathBuf,
    pub(super) workload: Workload,
    pub(super) threads: Threads,
}

/// What the engine tells once it can take calls.
pub(super) struct Ready {
    pub(super) concurrency: usize,
    /// The most tokens that the model was trained to take.
    pub(super) context: u32,
    pub(super) max_tokens: u32,
    pub(super) adaptation: Adaptation,
    pub(super) computation: Computation,
    /// Whether Q8_0 would get faster kernels on this processor.
    pub(super) misses_own_matmuls: bool,
}

/// How many layers to put on a GPU, in the order of trying: all, ever fewer, and none.
fn layer_counts(has_gpu: bool) -> impl Iterator<Item = u32> {
    let fewer = std::iter::successors(Some(96u32), |layers| (*layers > 1).then(|| layers * 7 / 8));
    std::iter::once(u32::MAX).chain(fewer).filter(move |_| has_gpu).chain([0])
}

pub(super) fn run(settings: &Settings, ready: oneshot::Sender<Result<Ready>>, orders: &Receiver<Order>) {
    let mut last_error = None;
    // A send fails only when the caller has gone, and then `orders` is closed too.
    for layers in layer_counts(!device::gpus().is_empty()) {
        let model = match Weights::load(&settings.file, layers, settings.workload.sampling.fast) {
            Ok(model) => model,
            Err(reason) => {
                last_error = Some(unusable(&settings.file, &reason));
                continue;
            }
        };
        match prepare(&model, settings, layers) {
            Ok((dialogue, context, sizes, report)) => {
                let _ = ready.send(Ok(report));
                return Engine::new(&model, dialogue, context, sizes).serve(orders);
            }
            Err(error) => last_error = Some(error),
        }
    }
    if let Some(error) = last_error {
        let _ = ready.send(Err(error));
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
    let Settings { file, workload, threads } = settings;
    if !model.generates_text() {
        return Err(Error::input(format!(
            "{}: this model does not continue text; choose a language model",
            file.display()
        )));
    }
    let dialogue = Dialogue::new(model).map_err(|reason| unusable(file, &reason))?;
    let adaptation = dialogue.adapt(workload)?;
    let max_tokens =
        workload.max_tokens(dialogue.may_think(workload, &adaptation), Some(model.shape().context));
    let gpus = (gpu_layers > 0).then(device::gpus);
    let sizes = Sizes::choose(
        model,
        workload.concurrency,
        max_tokens,
        gpus.as_ref().map(|gpus| gpus.iter().map(|gpu| gpu.free_bytes).sum()),
    );
    let failed = |reason| {
        Error::failed(format!(
            "{}: llama.cpp cannot set the model up: {reason}; if memory is short, lower --max-tokens or --concurrency",
            file.display()
        ))
    };
    let mut context = Context::new(model, sizes, threads.clone(), workload.sampling.fast).map_err(failed)?;
    let obstacle = match () {
        _ if gpus.is_some() => Some("a GPU rounds by the size of each step"),
        _ if workload.sampling.fast => Some("--fast was given"),
        _ if model.is_recurrent() => Some("a recurrent model's calls are not computed alike"),
        _ if !context.proves_reproducible().map_err(failed)? => {
            Some("llama.cpp rounds this model by the size of each step")
        }
        _ => None,
    };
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
    let misses_own_matmuls = context.misses_own_matmuls();
    let ready = Ready {
        concurrency: sizes.concurrency,
        context: model.shape().context,
        max_tokens,
        adaptation,
        computation,
        misses_own_matmuls,
    };
    Ok((dialogue, context, sizes, ready))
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
