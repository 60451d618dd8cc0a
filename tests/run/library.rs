//! An experiment on a caller's own model.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use llmcalc::{Call, ErrorKind, Experiment, Failure, Model, Modes, Operation, Reply, Request};

use crate::support::assert_valid_batch;

/// Fails in passing on its second call, and for want of a GPU on its fourth.
#[derive(Default)]
struct Shaky(AtomicUsize);

impl Model for Shaky {
    fn name(&self) -> &str {
        "shaky"
    }

    fn complete<'a>(&'a self, request: &'a Request) -> Call<'a> {
        Box::pin(async move {
            let mut reply = Reply::new(format!("{} tokens", request.max_tokens()));
            reply.usage.cost = Some(0.5);
            match self.0.fetch_add(1, Ordering::SeqCst) {
                1 => Err(Failure::passing("busy")),
                3 => Err(Failure::stop("no GPU")),
                _ => Ok(reply),
            }
        })
    }
}

fn operations(ids: &[&str]) -> Vec<Operation> {
    ids.iter().map(|id| Operation::new(*id, "What is 3 + 4?", 7.into())).collect()
}

#[tokio::test]
async fn a_second_run_finishes_a_stopped_experiment() {
    let (folder, model) = (tempfile::tempdir().unwrap(), Arc::new(Shaky::default()));
    let experiment = Experiment::new(operations(&["a", "b", "c", "d"]))
        .batches(folder.path())
        .modes(Modes::LlmOnly)
        .max_tokens(9);
    let error = experiment.run(model.clone()).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Stopped && error.to_string().contains("no GPU"), "{error}");

    // Spawning it shows that the future can move between threads.
    let shared = model.clone();
    let path = tokio::spawn(async move { experiment.run(shared).await }).await.unwrap().unwrap();
    let records: Vec<_> = llmcalc::read_batch(&path).unwrap().map(Result::unwrap).collect();
    assert_eq!((records.len(), model.0.load(Ordering::SeqCst)), (4, 6));
    assert!(
        records
            .iter()
            .all(|record| record.llm_only_result == Some(9.into()) && record.llm_only_cost == Some(0.5))
    );
    assert_valid_batch(&path);
}

#[tokio::test]
async fn operations_that_share_an_id_are_refused() {
    let error = Experiment::new(operations(&["a", "a"])).run(Arc::new(Shaky::default())).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
}
