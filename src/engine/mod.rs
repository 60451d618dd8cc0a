//! llama.cpp inside the process.

mod attention;
mod choice;
mod convert;
mod dialogue;
mod generation;
mod native;
mod reasoning;
mod sample;
mod schedule;
mod serve;
mod setup;
mod sizes;
mod source;
mod stop;
mod store;
mod threads;
mod tokenize;
mod trial;
mod worker;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, mpsc};

use tokio::sync::oneshot;

use self::native::device;
use self::serve::Order;
use self::setup::Settings;
use self::sizes::MAX_CONCURRENCY;
pub(crate) use self::source::unconverted;
use self::threads::Threads;
use self::worker::Worker;
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::model::{Adaptation, Backend, Call, Device, Identity, Loaded, Model, Request, Workload};

/// Loads `hf:OWNER/REPO[:QUANT]`, a GGUF file or a folder, after any download and conversion.
/// The cache is sized for the token limit and the concurrency of `workload`.
pub(crate) async fn load(spec: &str, workload: &Workload, listener: &Listener) -> Result<Loaded> {
    let threads = Threads::from_env()?;
    native::backends::start().map_err(Error::input)?;
    if workload.device == Some(Device::Gpu) && device::gpus().is_empty() {
        return Err(Error::input(
            "--device gpu was given, but llama.cpp finds no GPU; leave it out, or install a build for your GPU \
             as docs/local-models.md says",
        ));
    }
    if let Some(warning) = slow_build_warning(&device::essential_instructions(), &device::instructions()) {
        listener(Event::Warning(&warning));
    }
    let found = source::find(spec, listener).await?;
    let file = found.file;
    let named = Identity::of_gguf(&file.to_string_lossy());

    let (orders, inbox) = mpsc::channel();
    let (report, ready) = oneshot::channel();
    let tokens_written = Arc::<AtomicU64>::default();
    let settings = Settings {
        file: file.clone(),
        workload: workload.clone(),
        threads,
        tokens_written: tokens_written.clone(),
    };
    let worker = Worker::start(move || setup::run(&settings, report, &inbox))?;
    let ready = worker.receive(ready).await.map_err(|reason| setup::unusable(&file, &reason))??;
    let model = Arc::new(Embedded { name: named.name.clone(), orders: Some(orders), worker });

    if workload.concurrency.is_some_and(|asked| asked > MAX_CONCURRENCY) {
        listener(Event::Warning(&format!("llama.cpp takes at most {MAX_CONCURRENCY} calls at once")));
    }
    let identity = Identity {
        sha256: Some(store::sha256(&file, listener).await?),
        repository: found.repository,
        revision: found.revision,
        engine: Some(native::version()),
        ..named
    };
    Ok(Loaded {
        model,
        backend: Backend::Embedded,
        identity,
        former_name: None,
        concurrency: ready.concurrency,
        slots: Some(ready.concurrency),
        tools: Some(ready.calls_tools),
        context: Some(ready.context),
        max_tokens: ready.max_tokens,
        adaptation: Adaptation { computation: Some(ready.computation), ..ready.adaptation },
        tokens_written: Some(tokens_written),
        price: None,
        billing: crate::model::Billing::Free,
    })
}

struct Embedded {
    name: String,
    /// Closing it ends the engine's thread.
    orders: Option<mpsc::Sender<Order>>,
    worker: Worker,
}

impl Model for Embedded {
    fn name(&self) -> &str {
        &self.name
    }

    fn complete<'a>(&'a self, request: &'a Request) -> Call<'a> {
        Box::pin(async move {
            let (answer, answered) = oneshot::channel();
            if let Some(orders) = &self.orders {
                // If the engine has ended, this drops `answer`, which `receive` reports.
                let _ = orders.send(Order { request: request.clone(), answer });
            }
            self.worker.receive(answered).await.map_err(|reason| serve::stopped(&reason))?
        })
    }
}

impl Drop for Embedded {
    /// Waits for the step under way, so that the memory is free before another model is loaded.
    fn drop(&mut self) {
        self.orders = None;
        self.worker.wait();
    }
}

/// `used` lists the instructions that the build uses, with spaces between them.
fn slow_build_warning(essential: &[&str], used: &str) -> Option<String> {
    let names: Vec<_> =
        essential.iter().copied().filter(|name| !used.split(' ').any(|used| used == *name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "llama.cpp was built without {}, which this processor has, and can be several times slower for \
             it; build or install llmcalc again with RUSTFLAGS=\"-C target-cpu=native\"",
            names.join(", ")
        )
    })
}

#[cfg(test)]
mod tests;
