//! Which model answered, in terms that can be published.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::text::hex;

/// A model's identity. It never holds a path or an address.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Identity {
    /// The records' `model` field.
    pub(crate) name: String,
    pub(crate) quantization: Option<String>,
    /// Of the GGUF file.
    pub(crate) sha256: Option<String>,
    /// The Hugging Face repository that the weights came from.
    pub(crate) repository: Option<String>,
    /// That repository's commit, OpenRouter's dated name for the model, or Ollama's id for it.
    pub(crate) revision: Option<String>,
    /// A hash of what else a server tells of the weights, such as their path and their size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fingerprint: Option<String>,
    /// The inference engine and its build, where known.
    pub(crate) engine: Option<String>,
}

impl Identity {
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The `NAME:QUANT` identity of a GGUF file, from its name alone, which is all that
    /// llama-server tells: both backends then give one file the same name.
    pub(crate) fn of_gguf(path: &str) -> Self {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let stem = file
            .rsplit_once('.')
            .filter(|(_, end)| end.eq_ignore_ascii_case("gguf"))
            .map_or(file, |(stem, _)| stem);
        let stem = part_of(stem).map_or(stem, |(start, _)| start);
        let starts = stem.match_indices(['-', '.', '_']).map(|(at, _)| at).filter(|at| *at > 0);
        let found = starts.filter_map(|at| Some((at, quantization_at(&stem[at + 1..])?))).next_back();
        // Unsloth's `UD-Q4_K_XL` is one name.
        let found = found.map(|(at, quant)| match at.checked_sub(3).filter(|start| *start > 0) {
            Some(start) if stem.get(start..=at).is_some_and(|mark| mark.eq_ignore_ascii_case("-UD-")) => {
                (start, &stem[start + 1..=at + quant.len()])
            }
            _ => (at, quant),
        });
        match found {
            Some((at, quant)) => {
                let name = [&stem[..at], &stem[at + 1 + quant.len()..]].concat();
                Self::named(name).quantized(&quant.to_ascii_uppercase())
            }
            None => Self::named(stem),
        }
    }

    /// Takes its `fingerprint` from what a server tells, unless all of that is null.
    pub(super) fn fingerprint_from(&mut self, told: &[&Value]) {
        if !told.iter().all(|value| value.is_null()) {
            self.fingerprint = Some(hex(&Sha256::digest(json!(told).to_string())[..6]));
        }
    }

    /// What tells these weights from others of the same name, if anything does. A repository's commit
    /// moves with its card, so the file's hash comes first.
    pub(crate) fn version(&self) -> Option<&str> {
        self.sha256.as_deref().or(self.revision.as_deref()).or(self.fingerprint.as_deref())
    }

    /// The name that batches of format 1 gave an Unsloth file: `NAME-UD:Q4_K_XL`.
    pub(crate) fn former_name(&self) -> Option<String> {
        self.name.contains(":UD-").then(|| self.name.replace(":UD-", "-UD:"))
    }

    /// Adds a quantisation to an identity that has none.
    pub(crate) fn quantized(self, quantization: &str) -> Self {
        Self {
            name: format!("{}:{quantization}", self.name),
            quantization: Some(quantization.into()),
            ..self
        }
    }
}

/// What stands before `-00001-of-00003` in the name of a model's part, and the number of parts.
pub(crate) fn part_of(stem: &str) -> Option<(&str, u32)> {
    let number = |text: &str| text.parse::<u32>().ok().filter(|_| text.len() == 5);
    match stem.rsplitn(4, '-').collect::<Vec<_>>()[..] {
        [count, "of", index, start] => number(index).and(number(count)).map(|count| (start, count)),
        _ => None,
    }
}

/// The quantisation that `text` starts with, such as `Q4_K_M`, `iq2_xs` or `BF16`.
fn quantization_at(text: &str) -> Option<&str> {
    let word = text.split(['-', '.']).next()?;
    let upper = word.to_ascii_uppercase();
    let quantized = ["Q", "IQ", "TQ"]
        .iter()
        .filter_map(|family| upper.strip_prefix(family))
        .any(|rest| matches!(rest.as_bytes(), [b'1'..=b'8', b'_', _, ..]));
    (quantized || ["F16", "F32", "BF16", "FP16", "FP32", "MXFP4", "MXFP4_MOE"].contains(&upper.as_str()))
        .then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gguf_files_are_named_without_their_path() {
        for (path, name) in [
            ("/srv/SmolLM2-135M-Instruct-Q8_0.gguf", "SmolLM2-135M-Instruct:Q8_0"),
            (r"C:\m\qwen2.5-0.5b-instruct-q4_k_m.GGUF", "qwen2.5-0.5b-instruct:Q4_K_M"),
            ("mistral-7b.IQ2_XS-00001-of-00003.gguf", "mistral-7b:IQ2_XS"),
            ("Qwen3-4B_bf16-imatrix.gguf", "Qwen3-4B-imatrix:BF16"),
            ("Qwen3-4B-UD-Q4_K_XL.gguf", "Qwen3-4B:UD-Q4_K_XL"),
            ("cloud-Q8_0.gguf", "cloud:Q8_0"),
            ("model.gguf", "model"),
        ] {
            assert_eq!(Identity::of_gguf(path).name, name);
        }
    }
}
