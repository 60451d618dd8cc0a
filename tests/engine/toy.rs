//! A real Llama model, small enough to write here, whose reply is known.
//!
//! Its layer adds nothing, so the next token depends on the last alone, and the output weights are
//! a table of which follows which. Its tokens are the 256 bytes and a few added ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Map, Value, json};

use crate::Desk;
use crate::support::program;

const WIDTH: usize = 288;
const ADDED: [(&str, bool); 4] =
    [("<|im_start|>", true), ("<|im_end|>", true), ("<think>", false), ("</think>", false)];
pub(crate) const END: usize = 257;
pub(crate) const THINK: usize = 258;
pub(crate) const END_THINK: usize = 259;
pub(crate) const FILE: &str = "models/toy-Q8_0.gguf";

/// It puts no more than the last message in the prompt, between two tokens and before one, `:`.
const TEMPLATE: &str = "<|im_start|>{{ messages[-1].content }}<|im_end|>\
    {% if enable_thinking is false %}</think>{% else %}:{% endif %}";

pub(crate) struct Toy {
    pub(crate) config: Value,
    pub(crate) tokenizer: Value,
    pub(crate) settings: Value,
    /// By name, the shape and the values.
    pub(crate) tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Toy {
    /// It answers "42".
    pub(crate) fn new() -> Self {
        Self::saying(&[b'4'.into(), b'2'.into(), END])
    }

    /// It answers with `tokens`, and in a circle if one comes twice.
    pub(crate) fn saying(tokens: &[usize]) -> Self {
        let mut tensors = BTreeMap::new();
        let mut add = |name: &str, shape: &[usize], value: f32| {
            tensors.insert(format!("{name}.weight"), (shape.to_vec(), vec![value; shape.iter().product()]));
        };
        for name in
            ["model.norm", "model.layers.0.input_layernorm", "model.layers.0.post_attention_layernorm"]
        {
            add(name, &[WIDTH], 1.0);
        }
        for name in ["q", "k", "v", "o"] {
            add(&format!("model.layers.0.self_attn.{name}_proj"), &[WIDTH, WIDTH], 0.0);
        }
        add("model.layers.0.mlp.gate_proj", &[32, WIDTH], 0.0);
        add("model.layers.0.mlp.up_proj", &[32, WIDTH], 0.0);
        add("model.layers.0.mlp.down_proj", &[WIDTH, 32], 0.0);
        add("model.embed_tokens", &[WIDTH, WIDTH], 0.0);
        add("lm_head", &[WIDTH, WIDTH], 0.0);

        // Byte-level vocabularies spell the bytes that do not print with the letters from U+0100 on.
        let mut stand_ins = '\u{100}'..;
        let mut letter = |byte: u8| match byte {
            33..=126 | 161..=172 | 174.. => char::from(byte),
            _ => stand_ins.next().unwrap(),
        };
        let vocabulary: Map<_, _> = (0..=255).map(|byte| (letter(byte).to_string(), byte.into())).collect();
        let added = (256..)
            .zip(ADDED)
            .map(|(id, (text, special))| json!({"id": id, "content": text, "special": special}));
        let mut toy = Self {
            config: json!({
                "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": 32, "num_hidden_layers": 1,
                "num_attention_heads": 9, "vocab_size": WIDTH, "max_position_embeddings": 1024,
            }),
            tokenizer: json!({
                "added_tokens": added.collect::<Vec<_>>(),
                "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
                "model": {"type": "BPE", "vocab": vocabulary, "merges": [["ÿ", "ÿ"]]},
            }),
            settings: json!({"eos_token": "<|im_end|>", "chat_template": TEMPLATE}),
            tensors,
        };
        for token in 0..WIDTH {
            toy.tensors.get_mut("model.embed_tokens.weight").unwrap().1[token * WIDTH + token] = 1.0;
        }
        for (last, next) in [b':'.into()].iter().chain(tokens).zip(tokens) {
            toy.allow(*last, *next);
        }
        toy
    }

    /// It has this chat template and these control tokens, and says `script`, a token for each piece,
    /// whose last is its end token. After a prompt that ends in a piece, it goes on from there.
    pub(crate) fn scripted(template: &str, controls: &[&str], script: &[&str]) -> Self {
        let mut toy = Self::saying(&[]);
        let words = script.iter().filter(|piece| piece.len() > 1 && !controls.contains(piece));
        let tokens: Vec<_> = words.chain(controls).zip(256..).collect();
        let mut added = Vec::new();
        for &(text, id) in &tokens {
            if controls.contains(text) {
                added.push(json!({"id": id, "content": text, "special": true}));
            } else {
                toy.tokenizer["model"]["vocab"][text.replace(' ', "Ġ").replace('\n', "Ċ")] = id.into();
            }
        }
        toy.tokenizer["added_tokens"] = added.into();
        toy.config["max_position_embeddings"] = 16384.into();
        toy.settings =
            json!({"bos_token": controls[0], "eos_token": script.last(), "chat_template": template});
        let id = |piece: &&str| {
            tokens.iter().find(|(text, _)| *text == piece).map_or(piece.as_bytes()[0].into(), |(_, id)| *id)
        };
        let script: Vec<usize> = script.iter().map(id).collect();
        for last in 0..WIDTH {
            let place = script.iter().position(|token| *token == last);
            toy.allow(last, *place.and_then(|place| script.get(place + 1)).unwrap_or(&script[0]));
        }
        toy
    }

    /// The same with the template that has this stem in llama.cpp. The `controls` have a space between each two, and
    /// start with the one that begins a text.
    pub(crate) fn of_family(template: &str, controls: &str, script: &[&str]) -> Option<Self> {
        let template = program("LLMCALC_TEST_TEMPLATES")?.join(format!("{template}.jinja"));
        Some(Self::scripted(
            &fs::read_to_string(template).unwrap(),
            &Vec::from_iter(controls.split(' ')),
            script,
        ))
    }

    /// Lets `next` follow `last`, as likely as any other that may.
    pub(crate) fn allow(&mut self, last: usize, next: usize) {
        self.tensors.get_mut("lm_head.weight").unwrap().1[next * WIDTH + last] = 1.0;
    }

    /// Makes `next` the likeliest after `last`.
    pub(crate) fn always(&mut self, last: usize, next: usize) {
        self.tensors.get_mut("lm_head.weight").unwrap().1[next * WIDTH + last] = 2.0;
    }

    /// The files of its repository, with the weights in `parts` files.
    pub(crate) fn files(&self, parts: usize) -> BTreeMap<String, Vec<u8>> {
        let text = |name: &str, value: &Value| (name.to_owned(), value.to_string().into_bytes());
        let mut files = BTreeMap::from([
            text("config.json", &self.config),
            text("tokenizer.json", &self.tokenizer),
            text("tokenizer_config.json", &self.settings),
        ]);
        let mut index = Map::new();
        for part in 0..parts {
            let file =
                if parts == 1 { "model.safetensors".into() } else { format!("model-{part}.safetensors") };
            let brain = |value: &f32| ((value.to_bits() >> 16) as u16).to_le_bytes();
            let tensors = self.tensors.iter().skip(part).step_by(parts);
            let tensors: Vec<(_, _, Vec<u8>)> = tensors
                .map(|(name, (shape, values))| (name, shape, values.iter().flat_map(brain).collect()))
                .collect();
            index.extend(tensors.iter().map(|(name, ..)| (name.to_string(), file.clone().into())));
            let views = tensors.iter().map(|(name, shape, bytes)| {
                (name, TensorView::new(Dtype::BF16, shape.to_vec(), bytes).unwrap())
            });
            files.insert(file, safetensors::serialize(views, None).unwrap());
        }
        files
            .extend((parts > 1).then(|| text("model.safetensors.index.json", &json!({"weight_map": index}))));
        files
    }

    pub(crate) fn write(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        for (name, bytes) in self.files(1) {
            fs::write(folder.join(name), bytes).unwrap();
        }
    }

    /// A desk that has it as `./toy`.
    pub(crate) fn on_desk(&self) -> Desk {
        let desk = Desk::new();
        self.write(&desk.path("toy"));
        desk
    }

    /// A desk that has it as [`FILE`].
    pub(crate) fn as_file_on_desk(&self) -> Desk {
        let desk = Desk::new();
        fs::create_dir(desk.path("models")).unwrap();
        fs::write(desk.path(FILE), self.gguf()).unwrap();
        desk
    }

    /// As a GGUF file.
    pub(crate) fn gguf(&self) -> Vec<u8> {
        let desk = self.on_desk();
        desk.batch(&mut desk.run("./toy"));
        fs::read(desk.converted("Q8_0")).unwrap()
    }
}
