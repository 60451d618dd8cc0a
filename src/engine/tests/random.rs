//! Tiny models of real architectures, with random weights.

use llama_cpp_sys_2 as sys;

use crate::engine::convert::gguf::{Float, Header, Metadata, Value, Writer};
use crate::engine::native::{self, Weights};

/// The width of the model and of its feed-forward layers, which is one block of a K type.
const WIDTH: usize = 256;
const VOCABULARY: usize = 250;
const LAYERS: usize = 2;
const HEADS: usize = 4;
const EXPERTS: usize = 4;
/// Far shorter than the tests' prompts.
const WINDOW: usize = 5;

pub(super) struct Random {
    architecture: &'static str,
    metadata: Metadata,
    /// Each with the mean and the spread of its numbers.
    tensors: Vec<(Header, f32, f32)>,
}

impl Random {
    /// Its heads are wider together than the model, as in the real one.
    pub(super) fn qwen3() -> Self {
        Self::new("qwen3", 128).attention(128).head_norms(128).feed_forward()
    }

    pub(super) fn qwen3_experts() -> Self {
        Self::new("qwen3moe", 64).attention(64).head_norms(64).norm("blk.*.ffn_norm", WIDTH).experts()
    }

    pub(super) fn gemma2() -> Self {
        let gemma = Self::new("gemma2", 64).attention(64).like_gemma();
        gemma.set("attn_logit_softcapping", Value::Real(1.0))
    }

    pub(super) fn gemma3() -> Self {
        Self::new("gemma3", 96).attention(96).head_norms(96).like_gemma()
    }

    /// Its layers without a window have wider heads, and its last layer reads the first one's cache.
    pub(super) fn gemma4() -> Self {
        let mut gemma = Self::new("gemma4", 128)
            .count("block_count", 3)
            .set("attention.sliding_window_pattern", Value::Integers(vec![1, 0, 1]))
            .count("attention.shared_kv_layers", 1)
            .count("attention.key_length_swa", 64)
            .count("attention.value_length_swa", 64)
            .count("rope.dimension_count_swa", 64)
            .count("embedding_length_per_layer_input", 0)
            .tensor("rope_freqs.weight", &[64], 1.0, 0.0);
        for (layer, head) in [64, 128, 64].into_iter().enumerate() {
            // It does not scale its scores, so the norms of its heads are small.
            gemma = gemma
                .attention_of(&format!("blk.{layer}"), head)
                .tensor(&format!("blk.{layer}.attn_q_norm.weight"), &[head], 0.3, 0.03)
                .tensor(&format!("blk.{layer}.attn_k_norm.weight"), &[head], 0.3, 0.03);
        }
        gemma.like_gemma()
    }

    pub(super) fn gpt_oss() -> Self {
        Self::new("gpt-oss", 64)
            .count("attention.sliding_window", WINDOW)
            .matrix("output", &[VOCABULARY, WIDTH])
            .attention(64)
            .tensor("blk.*.attn_sinks.weight", &[HEADS], 2.0, 1.0)
            .tensor("blk.*.attn_output.bias", &[WIDTH], 0.0, 0.1)
            .norm("blk.*.post_attention_norm", WIDTH)
            .experts()
            .tensor("blk.*.ffn_gate_inp.bias", &[EXPERTS], 0.0, 0.1)
            .tensor("blk.*.ffn_gate_exps.bias", &[EXPERTS, WIDTH], 0.0, 0.1)
            .tensor("blk.*.ffn_up_exps.bias", &[EXPERTS, WIDTH], 0.0, 0.1)
            .tensor("blk.*.ffn_down_exps.bias", &[EXPERTS, WIDTH], 0.0, 0.1)
    }

    /// DeepSeek's multi-head latent attention: one shared key, of which the values are a part.
    pub(super) fn mla() -> Self {
        let (latent, rotated, plain) = (256, 32, 64);
        Self::new("deepseek2", latent + rotated)
            .count("attention.head_count_kv", 1)
            .count("attention.value_length", latent)
            .count("attention.key_length_mla", plain + rotated)
            .count("attention.value_length_mla", plain)
            .count("attention.q_lora_rank", 0)
            .count("attention.kv_lora_rank", latent)
            .count("rope.dimension_count", rotated)
            .count("leading_dense_block_count", LAYERS)
            .count("expert_feed_forward_length", WIDTH)
            .count("expert_shared_count", 0)
            .norm("blk.*.attn_norm", WIDTH)
            .matrix("blk.*.attn_q", &[HEADS * (plain + rotated), WIDTH])
            .matrix("blk.*.attn_kv_a_mqa", &[latent + rotated, WIDTH])
            .norm("blk.*.attn_kv_a_norm", latent)
            .matrix("blk.*.attn_k_b", &[HEADS, latent, plain])
            .matrix("blk.*.attn_v_b", &[HEADS, plain, latent])
            .matrix("blk.*.attn_output", &[WIDTH, HEADS * plain])
            .feed_forward()
    }

    /// LFM2, whose first layer has a convolution in place of attention.
    pub(super) fn hybrid() -> Self {
        let mut hybrid = Self::new("lfm2", 64);
        hybrid.tensors.retain(|(header, ..)| header.name != "output_norm.weight");
        hybrid
            .norm("token_embd_norm", WIDTH)
            .set("attention.head_count_kv", Value::Integers(vec![0, 2]))
            .count("shortconv.l_cache", 3)
            .norm("blk.0.attn_norm", WIDTH)
            .matrix("blk.0.shortconv.conv", &[WIDTH, 3])
            .matrix("blk.0.shortconv.in_proj", &[3 * WIDTH, WIDTH])
            .matrix("blk.0.shortconv.out_proj", &[WIDTH, WIDTH])
            .attention_of("blk.1", 64)
            .norm("blk.1.attn_q_norm", 64)
            .norm("blk.1.attn_k_norm", 64)
            .feed_forward()
    }

    pub(super) fn without_window(self) -> Self {
        self.count("attention.sliding_window", 4096)
    }

    pub(super) fn without_cap(self) -> Self {
        self.set("attn_logit_softcapping", Value::Real(1000.0))
    }

    pub(super) fn without_sinks(mut self) -> Self {
        for (header, mean, _) in &mut self.tensors {
            if header.name.contains("attn_sinks") {
                *mean = -50.0;
            }
        }
        self
    }

    pub(super) fn suppressing(mut self, tokens: Vec<i32>) -> Self {
        self.metadata.push(("tokenizer.ggml.suppress_tokens".into(), Value::Integers(tokens)));
        self
    }

    /// Writes it with weights of the type `kind`, and loads it. The same `seed` gives the same weights.
    pub(super) fn load(&self, kind: sys::llama_ftype, seed: u64) -> Weights {
        let folder = tempfile::tempdir().unwrap();
        let (plain, quantized) = (folder.path().join("plain.gguf"), folder.path().join("quantized.gguf"));
        let headers: Vec<_> = self.tensors.iter().map(|(header, ..)| header).collect();
        let mut writer = Writer::create(&plain, &self.metadata, &headers).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        for (header, mean, spread) in &self.tensors {
            let number = |_| (mean + spread * 12_f32.sqrt() * (random.f32() - 0.5)).to_le_bytes();
            writer.append(&Vec::from_iter((0..header.bytes() / 4).flat_map(number))).unwrap();
        }
        writer.finish().unwrap();
        native::quantize(&plain, &quantized, kind).unwrap();
        super::load(&quantized)
    }

    fn new(architecture: &'static str, head: usize) -> Self {
        let metadata = vec![
            ("general.architecture".into(), Value::Text(architecture.into())),
            ("tokenizer.ggml.model".into(), Value::Text("test".into())),
            (
                "tokenizer.ggml.tokens".into(),
                Value::Texts((0..VOCABULARY).map(|id| format!("t{id}")).collect()),
            ),
        ];
        Self { architecture, metadata, tensors: Vec::new() }
            .count("context_length", 4096)
            .count("embedding_length", WIDTH)
            .count("feed_forward_length", WIDTH)
            .count("block_count", LAYERS)
            .count("attention.head_count", HEADS)
            .count("attention.head_count_kv", HEADS / 2)
            .count("attention.key_length", head)
            .count("attention.value_length", head)
            .set("attention.layer_norm_rms_epsilon", Value::Real(1e-6))
            .matrix("token_embd", &[VOCABULARY, WIDTH])
            .norm("output_norm", WIDTH)
    }

    fn attention(self, head: usize) -> Self {
        self.attention_of("blk.*", head)
    }

    fn attention_of(self, layer: &str, head: usize) -> Self {
        self.norm(&format!("{layer}.attn_norm"), WIDTH)
            .matrix(&format!("{layer}.attn_q"), &[HEADS * head, WIDTH])
            .matrix(&format!("{layer}.attn_k"), &[HEADS / 2 * head, WIDTH])
            .matrix(&format!("{layer}.attn_v"), &[HEADS / 2 * head, WIDTH])
            .matrix(&format!("{layer}.attn_output"), &[WIDTH, HEADS * head])
    }

    fn head_norms(self, head: usize) -> Self {
        self.norm("blk.*.attn_q_norm", head).norm("blk.*.attn_k_norm", head)
    }

    fn feed_forward(self) -> Self {
        self.norm("blk.*.ffn_norm", WIDTH)
            .matrix("blk.*.ffn_gate", &[WIDTH, WIDTH])
            .matrix("blk.*.ffn_up", &[WIDTH, WIDTH])
            .matrix("blk.*.ffn_down", &[WIDTH, WIDTH])
    }

    fn experts(self) -> Self {
        self.count("expert_count", EXPERTS)
            .count("expert_used_count", 2)
            .count("expert_feed_forward_length", WIDTH)
            .matrix("blk.*.ffn_gate_inp", &[EXPERTS, WIDTH])
            .matrix("blk.*.ffn_gate_exps", &[EXPERTS, WIDTH, WIDTH])
            .matrix("blk.*.ffn_up_exps", &[EXPERTS, WIDTH, WIDTH])
            .matrix("blk.*.ffn_down_exps", &[EXPERTS, WIDTH, WIDTH])
    }

    /// Adds the window, the feed-forward layers and the further norms of every Gemma.
    fn like_gemma(self) -> Self {
        self.count("attention.sliding_window", WINDOW)
            .feed_forward()
            .norm("blk.*.post_attention_norm", WIDTH)
            .norm("blk.*.post_ffw_norm", WIDTH)
    }

    fn set(mut self, name: &str, value: Value) -> Self {
        let key = format!("{}.{name}", self.architecture);
        self.metadata.retain(|(other, _)| *other != key);
        self.metadata.push((key, value));
        self
    }

    fn count(self, name: &str, count: usize) -> Self {
        self.set(name, Value::Count(count as u32))
    }

    fn norm(self, name: &str, length: usize) -> Self {
        self.tensor(&format!("{name}.weight"), &[length], 1.0, 0.1)
    }

    /// Its results are as large as its inputs.
    fn matrix(self, name: &str, shape: &[usize]) -> Self {
        self.tensor(&format!("{name}.weight"), shape, 0.0, (shape[shape.len() - 1] as f32).powf(-0.5))
    }

    /// A `*` in the name stands for each layer.
    fn tensor(mut self, name: &str, shape: &[usize], mean: f32, spread: f32) -> Self {
        let layers = self.metadata.iter().find_map(|(key, value)| match value {
            Value::Count(layers) if key.ends_with(".block_count") && name.contains('*') => Some(*layers),
            _ => None,
        });
        for layer in 0..layers.unwrap_or(1) {
            let name = name.replace('*', &layer.to_string());
            self.tensors.push((Header { name, shape: shape.into(), float: Float::Single }, mean, spread));
        }
        self
    }
}
