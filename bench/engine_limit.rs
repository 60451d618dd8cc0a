//! The limit for `bench/engine.py`: how many tokens a batch's calls need, and how fast llama.cpp
//! computes tokens with nothing else to do. It shares no code with the engine that it judges.
//!
//! Usage: `engine-limit MODEL.gguf THREADS < calls.json`

use std::collections::HashMap;
use std::error::Error;
use std::num::NonZeroU32;
use std::time::Instant;

use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::token::LlamaToken;
use minijinja::Value;
use serde::Deserialize;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LARGEST_BATCH: usize = 256;
/// The batches that are tried, as sequences and tokens of each.
const SHAPES: [(usize, usize); 4] = [(30, 1), (60, 1), (6, 10), (24, 10)];
/// How many tokens each rate is measured over.
const SAMPLE_TOKENS: usize = 240;

#[derive(Deserialize)]
struct Call {
    messages: Vec<HashMap<String, String>>,
    reply: String,
    prompt_tokens: usize,
    completion_tokens: usize,
}

/// The size of the prefix tree of all prompts and replies, and the mean depth of its tokens.
fn least_tokens(model: &LlamaModel, calls: &[Call]) -> Result<(usize, usize)> {
    let source = model.chat_template(None)?.to_string()?;
    let mut environment = minijinja::Environment::new();
    environment.set_syntax(
        minijinja::syntax::SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?,
    );
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    let (mut tree, mut depths) = (HashMap::new(), 0);
    for call in calls {
        let messages: Vec<_> = call.messages.iter().map(|turn| Value::from_pairs(turn.clone())).collect();
        let prompt =
            environment.render_str(&source, minijinja::context!(messages, add_generation_prompt => true))?;
        let mut tokens = model.vocab().tokenize(prompt.as_bytes(), true, true);
        if tokens.len() != call.prompt_tokens {
            return Err(format!(
                "a prompt has {} tokens here and {} in the batch",
                tokens.len(),
                call.prompt_tokens
            )
            .into());
        }
        // A reply's last token is chosen and never computed.
        tokens.extend(model.vocab().tokenize(call.reply.as_bytes(), false, false));
        tokens.resize(call.prompt_tokens + call.completion_tokens - 1, LlamaToken(-1));
        let mut node = 0;
        for (depth, token) in tokens.into_iter().enumerate() {
            let next = tree.len() + 1;
            node = *tree.entry((node, token.0)).or_insert_with(|| {
                depths += depth;
                next
            });
        }
    }
    Ok((tree.len(), depths / tree.len().max(1)))
}

struct Meter<'a> {
    context: LlamaContext<'a>,
    /// The share of tokens that go through the output layer, as in the workload.
    predicting: f64,
}

impl Meter<'_> {
    /// Computes a token at each position of each sequence, and returns the seconds that it took.
    fn decode(&mut self, tokens: impl Iterator<Item = (usize, usize)>) -> Result<f64> {
        let mut batch = LlamaBatch::new(LARGEST_BATCH, 1);
        for (index, (sequence, position)) in tokens.enumerate() {
            let due = |count: usize| (count as f64 * self.predicting).round();
            let token = LlamaToken(100 + index as i32);
            batch.add(token, position as i32, &[sequence as i32], due(index + 1) > due(index))?;
        }
        let start = Instant::now();
        self.context.decode(&mut batch)?;
        self.context.synchronize();
        Ok(start.elapsed().as_secs_f64())
    }

    /// One sequence from an empty cache, where attention costs next to nothing.
    fn peak_rate(&mut self) -> Result<f64> {
        let (size, mut seconds) = (60, 0.0);
        for _ in 0..SAMPLE_TOKENS / size {
            self.context.clear_kv_cache();
            seconds += self.decode((0..size).map(|position| (0, position)))?;
        }
        Ok(SAMPLE_TOKENS as f64 / seconds)
    }

    /// For each of the shapes, full batches of sequences that share a prefix, at `depth` on average.
    fn batched_rates(&mut self, depth: usize) -> Result<Vec<f64>> {
        self.context.clear_kv_cache();
        for start in (0..depth).step_by(LARGEST_BATCH) {
            self.decode((start..depth.min(start + LARGEST_BATCH)).map(|position| (0, position)))?;
        }
        let rate = |(sequences, each): (usize, usize)| {
            let (length, mut seconds) = (SAMPLE_TOKENS / sequences, 0.0);
            let prefix = depth.saturating_sub(length / 2).max(1);
            (1..=sequences).for_each(|sequence| self.context.copy_cache(0, sequence as i32, prefix as i32));
            for start in (prefix..prefix + length).step_by(each) {
                let tokens = |sequence| (start..start + each).map(move |position| (sequence, position));
                seconds += self.decode((1..=sequences).flat_map(tokens))?;
            }
            for sequence in 1..=sequences {
                self.context.clear_kv_cache_seq(Some(sequence as u32), None, None)?;
            }
            Ok(SAMPLE_TOKENS as f64 / seconds)
        };
        SHAPES.into_iter().map(rate).collect()
    }
}

fn main() -> Result<()> {
    let [_, file, threads] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: engine-limit MODEL.gguf THREADS < calls.json".into());
    };
    let calls: Vec<Call> = serde_json::from_reader(std::io::stdin().lock())?;
    let mut backend = LlamaBackend::init()?;
    backend.void_logs();
    let model = LlamaModel::load_from_file(&backend, file, &LlamaModelParams::default())?;
    let (tokens, depth) = least_tokens(&model, &calls)?;
    let predictions: usize = calls.iter().map(|call| call.completion_tokens).sum();

    let parameters = LlamaContextParams::default()
        .with_n_ctx(NonZeroU32::new((depth + 2 * LARGEST_BATCH) as u32))
        .with_n_seq_max(64)
        .with_n_threads(threads.parse()?)
        .with_n_threads_batch(threads.parse()?)
        .with_kv_unified(true);
    let context = model.new_context(&backend, parameters)?;
    let mut meter = Meter { context, predicting: predictions as f64 / tokens as f64 };
    // The prefix comes first and is not timed, so it also pays for reading the weights.
    let (batched, peak) = (meter.batched_rates(depth)?, meter.peak_rate()?);
    println!("{}", serde_json::json!({"tokens": tokens, "batched_rates": batched, "peak_rate": peak}));
    Ok(())
}
