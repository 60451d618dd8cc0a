//! The shape of a Llama or SmolLM3 model, from `config.json`.

use std::f64::consts::TAU;
use std::num::{NonZeroU16, NonZeroU32};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::gguf::{Metadata, Value};
use super::obstacle::{Checked, Obstacle, damaged, read_json};

/// Far beyond any real vocabulary, and small enough to list.
const MAX_VOCABULARY: u32 = 1 << 22;

/// llama.cpp leaves RoPE out of each layer of SmolLM3 whose number, counted from 1, is a multiple of this.
const NO_ROPE_INTERVAL: u16 = 4;

/// The architectures that have Llama's tensors, by the name that transformers and llama.cpp share.
#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum ModelType {
    Llama,
    SmolLm3,
}

impl ModelType {
    fn name(self) -> &'static str {
        match self {
            Self::Llama => "llama",
            Self::SmolLm3 => "smollm3",
        }
    }
}

/// What is absent has the default that transformers gives it.
#[derive(Deserialize)]
pub(super) struct Architecture {
    pub(super) model_type: ModelType,
    hidden_size: NonZeroU32,
    intermediate_size: NonZeroU32,
    num_hidden_layers: NonZeroU16,
    num_attention_heads: NonZeroU32,
    num_key_value_heads: Option<NonZeroU32>,
    head_dim: Option<NonZeroU16>,
    max_position_embeddings: Option<NonZeroU32>,
    rms_norm_eps: Option<f32>,
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    /// Where transformers 5 keeps the two above.
    rope_parameters: Option<Rope>,
    hidden_act: Option<String>,
    tie_word_embeddings: Option<bool>,
    /// For each layer, 1 if it has RoPE.
    no_rope_layers: Option<Vec<u8>>,
    no_rope_layer_interval: Option<u16>,
    #[serde(default)]
    use_sliding_window: bool,
    layer_types: Option<Vec<String>>,
    pub(super) vocab_size: NonZeroU32,
    /// A number, or a list of them.
    #[serde(default)]
    pub(super) bos_token_id: Json,
    #[serde(default)]
    pub(super) eos_token_id: Json,
}

#[derive(Deserialize, Default, Clone)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    old_type: Option<String>,
    rope_theta: Option<f64>,
    factor: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
}

impl Rope {
    fn kind(&self) -> &str {
        self.rope_type.as_deref().or(self.old_type.as_deref()).unwrap_or("default")
    }
}

/// A tensor that the model must have.
pub(super) struct Expected {
    pub(super) source: String,
    pub(super) target: String,
    pub(super) shape: Vec<usize>,
    /// For queries and keys, the rows of one head.
    pub(super) rotated_rows: Option<usize>,
}

impl Architecture {
    pub(super) fn read(folder: &Path) -> Checked<Self> {
        let unsupported = |reason: String| Err(Obstacle::Unsupported(reason));
        let file = folder.join("config.json");
        let Some(config) = read_json::<Json>(&file)? else {
            return unsupported("it has no config.json".into());
        };
        let kind = &config["model_type"];
        if ModelType::deserialize(kind).is_err() {
            return unsupported(format!(
                "its architecture is {kind}, and only \"llama\" and \"smollm3\" are converted here"
            ));
        }
        if !config["quantization_config"].is_null() {
            return unsupported(
                "its weights are already quantised, in a form that llama.cpp does not read".into(),
            );
        }
        let model = Self::deserialize(config).map_err(|cause| damaged(&file, cause))?;
        if model.head() == 0 || model.head() % 2 == 1 || model.heads().0 % model.heads().1 != 0 {
            return Err(damaged(&file, "its attention heads do not fit together").into());
        }
        if model.vocab_size.get() > MAX_VOCABULARY {
            return Err(damaged(&file, format!("vocab_size is above {MAX_VOCABULARY}")).into());
        }
        if model.model_type == ModelType::SmolLm3 && !model.has_layers_of_smollm3() {
            return unsupported(
                "llama.cpp runs \"smollm3\" only with no RoPE in every fourth layer and no sliding window"
                    .into(),
            );
        }
        match (model.hidden_act.as_deref().unwrap_or("silu"), model.rope().kind()) {
            ("silu", "default" | "linear") => Ok(model),
            ("silu", "llama3") if model.model_type == ModelType::Llama => Ok(model),
            ("silu", rope) => unsupported(format!("its RoPE scaling \"{rope}\" is not converted here")),
            (activation, _) => unsupported(format!("its activation \"{activation}\" is not Llama's")),
        }
    }

    /// Whether the layers are as llama.cpp has them built in for SmolLM3.
    fn has_layers_of_smollm3(&self) -> bool {
        let has_rope = |layer: u16| match &self.no_rope_layers {
            Some(flags) => flags.get(usize::from(layer) - 1) == Some(&1),
            None => !layer.is_multiple_of(self.no_rope_layer_interval.unwrap_or(NO_ROPE_INTERVAL)),
        };
        let mut layers = 1..=self.num_hidden_layers.get();
        layers.all(|layer| has_rope(layer) != layer.is_multiple_of(NO_ROPE_INTERVAL))
            && !self.use_sliding_window
            && self.layer_types.iter().flatten().all(|kind| kind == "full_attention")
    }

    /// The heads for queries, and those for keys and values.
    fn heads(&self) -> (u32, u32) {
        let queries = self.num_attention_heads.get();
        let usual = if self.model_type == ModelType::SmolLm3 { 4 } else { queries };
        (queries, self.num_key_value_heads.map_or(usual, NonZeroU32::get))
    }

    /// The size of a head.
    fn head(&self) -> u32 {
        self.head_dim.map_or(self.hidden_size.get() / self.num_attention_heads, |size| size.get().into())
    }

    fn rope(&self) -> Rope {
        self.rope_scaling.as_ref().or(self.rope_parameters.as_ref()).cloned().unwrap_or_default()
    }

    fn rope_base(&self) -> f64 {
        let usual = if self.model_type == ModelType::SmolLm3 { 2_000_000.0 } else { 10_000.0 };
        self.rope().rope_theta.or(self.rope_theta).unwrap_or(usual)
    }

    pub(super) fn metadata(&self) -> Metadata {
        let usual_context = if self.model_type == ModelType::SmolLm3 { 32_768 } else { 2048 };
        let context = self.max_position_embeddings.map_or(usual_context, NonZeroU32::get);
        let mut settings = vec![
            ("vocab_size", Value::Count(self.vocab_size.get())),
            ("context_length", Value::Count(context)),
            ("embedding_length", Value::Count(self.hidden_size.get())),
            ("feed_forward_length", Value::Count(self.intermediate_size.get())),
            ("block_count", Value::Count(self.num_hidden_layers.get().into())),
            ("attention.head_count", Value::Count(self.heads().0)),
            ("attention.head_count_kv", Value::Count(self.heads().1)),
            ("attention.key_length", Value::Count(self.head())),
            ("attention.value_length", Value::Count(self.head())),
            ("attention.layer_norm_rms_epsilon", Value::Real(self.rms_norm_eps.unwrap_or(1e-6))),
            ("rope.dimension_count", Value::Count(self.head())),
            ("rope.freq_base", Value::Real(self.rope_base() as f32)),
        ];
        if self.rope().kind() == "linear" {
            settings.push(("rope.scaling.type", Value::Text("linear".into())));
            settings.push(("rope.scaling.factor", Value::Real(self.rope().factor.unwrap_or(1.0) as f32)));
        }
        let name = self.model_type.name();
        let mut metadata = vec![("general.architecture".into(), Value::Text(name.into()))];
        metadata.extend(settings.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)));
        metadata
    }

    /// Llama 3 slows its low frequencies down: the divisor for each, if this model does.
    pub(super) fn rope_divisors(&self) -> Option<Vec<f32>> {
        let rope = Some(self.rope()).filter(|rope| rope.kind() == "llama3")?;
        let (low, high) = (rope.low_freq_factor.unwrap_or(1.0), rope.high_freq_factor.unwrap_or(4.0));
        let divisor = |pair: u32| {
            let wavelength = TAU * self.rope_base().powf(f64::from(2 * pair) / f64::from(self.head()));
            let turns = rope.original_max_position_embeddings.unwrap_or(8192.0) / wavelength;
            let unchanged = if turns >= high { 1.0 } else { ((turns - low) / (high - low)).max(0.0) };
            (1.0 / (unchanged + (1.0 - unchanged) / rope.factor.unwrap_or(8.0))) as f32
        };
        Some((0..self.head() / 2).map(divisor).collect())
    }

    pub(super) fn tensors(&self) -> Vec<Expected> {
        let [width, inner, vocabulary] =
            [self.hidden_size, self.intermediate_size, self.vocab_size].map(|size| size.get() as usize);
        let head = self.head() as usize;
        let [queries, keys] = <[u32; 2]>::from(self.heads()).map(|heads| head.saturating_mul(heads as usize));
        let tensor = |source: &str, target: &str, shape: &[usize]| Expected {
            source: format!("{source}.weight"),
            target: format!("{target}.weight"),
            shape: shape.into(),
            rotated_rows: (target.ends_with("attn_q") || target.ends_with("attn_k")).then_some(head),
        };
        let mut tensors = vec![
            tensor("model.embed_tokens", "token_embd", &[vocabulary, width]),
            tensor("model.norm", "output_norm", &[width]),
        ];
        if !self.tie_word_embeddings.unwrap_or(self.model_type == ModelType::SmolLm3) {
            tensors.push(tensor("lm_head", "output", &[vocabulary, width]));
        }
        for layer in 0..self.num_hidden_layers.get() {
            for (source, target, shape) in [
                ("input_layernorm", "attn_norm", &[width][..]),
                ("self_attn.q_proj", "attn_q", &[queries, width]),
                ("self_attn.k_proj", "attn_k", &[keys, width]),
                ("self_attn.v_proj", "attn_v", &[keys, width]),
                ("self_attn.o_proj", "attn_output", &[width, queries]),
                ("post_attention_layernorm", "ffn_norm", &[width]),
                ("mlp.gate_proj", "ffn_gate", &[inner, width]),
                ("mlp.up_proj", "ffn_up", &[inner, width]),
                ("mlp.down_proj", "ffn_down", &[width, inner]),
            ] {
                tensors.push(tensor(
                    &format!("model.layers.{layer}.{source}"),
                    &format!("blk.{layer}.{target}"),
                    shape,
                ));
            }
        }
        tensors
    }
}
