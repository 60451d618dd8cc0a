//! A byte-level BPE tokenizer and its chat template, as GGUF metadata.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::architecture::{Architecture, ModelType};
use super::gguf::{Metadata, Value};
use super::obstacle::{Checked, Obstacle, damaged, read_json};
use crate::error::{Error, Result};

const LLAMA_3_PATTERN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// llama.cpp's kinds of token.
#[derive(Clone, Copy)]
enum Kind {
    Normal = 1,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, u32>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
    #[serde(default)]
    special: bool,
}

pub(super) fn metadata(folder: &Path, architecture: &Architecture) -> Checked<Metadata> {
    let unsupported = |reason: &str| Obstacle::Unsupported(reason.into());
    let file = folder.join("tokenizer.json");
    let tokenizer = read_json::<Json>(&file)?.ok_or_else(|| unsupported("it has no tokenizer.json"))?;
    let family = family(&tokenizer).ok_or_else(|| {
        unsupported(
            "its tokenizer is not SmolLM's, Llama 3's or GPT-2's, and a guess could split digits wrongly",
        )
    })?;
    let bpe = Bpe::deserialize(&tokenizer["model"]).map_err(|cause| damaged(&file, cause))?;
    let added = Option::<Vec<Added>>::deserialize(&tokenizer["added_tokens"])
        .map_err(|cause| damaged(&file, cause))?;

    let size = architecture.vocab_size.get();
    let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), Kind::Unused)).collect();
    let kind = |token: &Added| if token.special { Kind::Control } else { Kind::UserDefined };
    let added = added.into_iter().flatten().map(|token| (token.id, kind(&token), token.content));
    for (id, kind, text) in bpe.vocab.into_iter().map(|(text, id)| (id, Kind::Normal, text)).chain(added) {
        let beyond =
            || damaged(&file, format!("it has a token {id}, and config.json allows for only {size}"));
        *tokens.get_mut(id as usize).ok_or_else(beyond)? = (text, kind);
    }

    let settings = read_json::<Json>(&folder.join("tokenizer_config.json"))?.unwrap_or_default();
    let id_of = |name: &str, configured: &Json| {
        let text = settings[name].as_str().or(settings[name]["content"].as_str());
        let named = tokens.iter().position(|(token, _)| Some(token.as_str()) == text).map(|id| id as u64);
        let id = named.or(configured.as_u64()).or(configured[0].as_u64());
        id.filter(|id| *id < size.into()).map(|id| Value::Count(id as u32))
    };
    let bos = id_of("bos_token", &architecture.bos_token_id);
    let eos =
        id_of("eos_token", &architecture.eos_token_id).ok_or_else(|| unsupported("it names no end token"))?;
    let template = chat_template(folder, &settings)?;
    // A chat template writes the first token itself, where the model wants one.
    let is_llama_3 = architecture.model_type == ModelType::Llama && family == "llama-bpe";
    let adds_bos = template.is_none() && bos.is_some() && is_llama_3;
    let merges = bpe.merges.into_iter().map(|merge| match merge {
        Merge::Joined(both) => both,
        Merge::Pair(left, right) => format!("{left} {right}"),
    });
    let (texts, kinds) = tokens.into_iter().map(|(text, kind)| (text, kind as i32)).unzip();
    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::Text("gpt2".into())),
        ("tokenizer.ggml.pre", Value::Text(family.into())),
        ("tokenizer.ggml.tokens", Value::Texts(texts)),
        ("tokenizer.ggml.token_type", Value::Integers(kinds)),
        ("tokenizer.ggml.merges", Value::Texts(merges.collect())),
        ("tokenizer.ggml.eos_token_id", eos),
        ("tokenizer.ggml.add_bos_token", Value::Flag(adds_bos)),
    ];
    metadata.extend(bos.map(|bos| ("tokenizer.ggml.bos_token_id", bos)));
    metadata.extend(template.map(|template| ("tokenizer.chat_template", Value::Text(template))));
    Ok(metadata.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// llama.cpp's name for the way that this tokenizer splits text. It has each way built in, so only
/// an exact match will do.
fn family(tokenizer: &Json) -> Option<&'static str> {
    let model = &tokenizer["model"];
    let is_unset = |name: &str| model[name].is_null() || model[name] == false || model[name] == "";
    let options = ["dropout", "byte_fallback", "continuing_subword_prefix", "end_of_word_suffix"];
    if model["type"] != "BPE" || !options.into_iter().all(is_unset) || !tokenizer["normalizer"].is_null() {
        return None;
    }
    let splitter = &tokenizer["pre_tokenizer"];
    let steps = splitter["pretokenizers"].as_array().map_or(std::slice::from_ref(splitter), Vec::as_slice);
    let (last, before) = steps.split_last()?;
    if last["type"] != "ByteLevel" || last["add_prefix_space"] != false {
        return None;
    }
    let is_llama_3 = |step: &Json| {
        step["pattern"]["Regex"] == LLAMA_3_PATTERN
            && step["behavior"] == "Isolated"
            && step["invert"] != true
    };
    match (before, last["use_regex"] != false, model["ignore_merges"] == true) {
        ([], true, false) => Some("gpt-2"),
        ([step], true, false) if step["type"] == "Digits" && step["individual_digits"] == true => {
            Some("smollm")
        }
        ([step], false, true) if is_llama_3(step) => Some("llama-bpe"),
        _ => None,
    }
}

fn chat_template(folder: &Path, settings: &Json) -> Result<Option<String>> {
    let file = folder.join("chat_template.jinja");
    if file.exists() {
        return fs::read_to_string(&file).map(Some).map_err(|cause| Error::reading(&file, cause));
    }
    let inline = &settings["chat_template"];
    let default = inline.as_array().into_iter().flatten().find(|named| named["name"] == "default");
    Ok(default.map_or(inline, |named| &named["template"]).as_str().map(String::from))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tokenizer_is_recognised_only_by_an_exact_match() {
        let bytes =
            |use_regex| json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": use_regex});
        let digits = |each| json!({"type": "Digits", "individual_digits": each});
        let split =
            |pattern: &str| json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"});
        for (steps, ignore_merges, expected) in [
            (json!([digits(true), bytes(true)]), false, Some("smollm")),
            (json!([digits(false), bytes(true)]), false, None),
            (json!([bytes(true)]), false, Some("gpt-2")),
            (json!([split(LLAMA_3_PATTERN), bytes(false)]), true, Some("llama-bpe")),
            (json!([split(&LLAMA_3_PATTERN.replace("{1,3}", "")), bytes(false)]), true, None),
            (json!([{"type": "Metaspace"}]), false, None),
        ] {
            let model = json!({"type": "BPE", "ignore_merges": ignore_merges});
            let mut tokenizer = json!({"model": model, "pre_tokenizer": {"pretokenizers": steps}});
            assert_eq!(family(&tokenizer), expected, "{steps}");
            tokenizer["normalizer"] = json!({"type": "NFKC"});
            assert_eq!(family(&tokenizer), None);
        }
    }
}
