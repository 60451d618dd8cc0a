//! Folders of safetensors, and the identity of a file.

use std::fs;

use serde_json::{Value, json};
use sha2::Sha256;

use crate::support::{Exits, batch_files, json_lines, llmcalc, side_file};
use crate::toy::{END, Toy};
use crate::{Desk, digest};

#[test]
fn a_folder_is_converted_once_and_again_when_it_changes() {
    let desk = Toy::new().on_desk();
    let first = desk.batch(&mut desk.run("./toy"));
    let file = desk.converted("Q8_0");
    first.ran.says("Converting").says(file.to_str().unwrap());
    assert_eq!(first.records[0]["model"], "toy:Q8_0");
    assert_eq!(first.manifest["model"]["sha256"], digest::<Sha256>(&fs::read(&file).unwrap()));

    let second = desk.batch(&mut desk.run("./toy"));
    assert!(!second.ran.stderr.contains("Converting"), "{}", second.ran.stderr);
    assert_eq!(second.manifest["model"], first.manifest["model"]);
    assert_eq!(desk.batch(&mut desk.run(file.to_str().unwrap())).manifest["model"], first.manifest["model"]);

    Toy::saying(&[b'7'.into(), END]).write(&desk.path("toy"));
    assert_eq!(desk.batch(&mut desk.run("./toy")).records[0]["llm_only_answer"], "7");
}

#[test]
fn a_file_is_hashed_once_and_again_when_it_changes() {
    let desk = Desk::new();
    let hash = || desk.batch(&mut desk.run("toy.gguf")).manifest["model"]["sha256"].clone();
    fs::write(desk.path("toy.gguf"), Toy::new().gguf()).unwrap();
    hash();
    let note = fs::read_dir(desk.path("hf/assets/llmcalc/hashes")).unwrap().next().unwrap().unwrap().path();
    fs::write(note, "0".repeat(64)).unwrap();
    assert_eq!(hash(), "0".repeat(64));

    let other = Toy::saying(&[b'7'.into(), END]).gguf();
    fs::write(desk.path("toy.gguf"), &other).unwrap();
    assert_eq!(hash(), digest::<Sha256>(&other));
}

#[test]
fn a_folder_takes_a_quantisation() {
    let desk = Toy::new().on_desk();
    for quantization in ["f16", "F32", "Q4_0"] {
        let record = &desk.batch(&mut desk.run(&format!("./toy:{quantization}"))).records[0];
        assert_eq!(record["model"], format!("toy:{}", quantization.to_uppercase()));
        assert_eq!(record["llm_only_answer"], "42");
    }
    let sizes = ["Q4_0", "F16", "F32"].map(|kind| fs::metadata(desk.converted(kind)).unwrap().len());
    assert!(sizes.is_sorted_by(|small, large| small * 3 < large * 2), "{sizes:?}");
    desk.run("./toy:Q9").exits(2).says("cannot be converted to \"Q9\"").says("Q4_K_M");
}

#[test]
fn each_of_several_quantisations_is_converted_when_its_turn_comes() {
    let desk = Toy::new().on_desk();
    let study = "modes = \"llm-only\"\n[[questions]]\nfile = \"operations.json\"\n";
    fs::write(desk.path("mine.toml"), study).unwrap();
    let with = |start: &[&str], more: &[&str]| {
        let mut command = llmcalc(&desk.path(""));
        command.env("HF_HOME", desk.path("hf")).env_remove("HF_ASSETS_CACHE").env("LLMCALC_THREADS", "1");
        command.args(start).args(more.iter().flat_map(|kind| ["--model".into(), format!("./toy{kind}")]));
        command
    };
    let (run, study) = (["run", "operations.json", "--modes", "llm-only", "--fill"], ["study", "mine.toml"]);
    for (start, [first, second]) in [(&run[..], ["Q8_0", "F16"]), (&study, ["Q4_0", "Q5_0"])] {
        let kinds = [&*format!(":{first}"), &*format!(":{second}")];
        let stderr = with(start, &kinds).exits(0).stderr;
        let steps =
            [first, second].map(|kind| [format!("Converting to {kind}"), format!("asking toy:{kind}")]);
        let places: Option<Vec<_>> = steps.iter().flatten().map(|step| stderr.find(step)).collect();
        assert!(places.is_some_and(|places| places.is_sorted()), "{stderr}");
        assert!(!with(start, &kinds).exits(0).stderr.contains("asking"));
    }
    let files = batch_files(&desk.path("batches"));
    assert_eq!(files.len(), 4);
    for (file, kind) in files.iter().zip(["Q8_0", "F16", "Q4_0", "Q5_0"]) {
        let manifest: Value =
            serde_json::from_slice(&fs::read(side_file(file, "manifest.json")).unwrap()).unwrap();
        assert_eq!(manifest["model"]["sha256"], digest::<Sha256>(&fs::read(desk.converted(kind)).unwrap()));
        assert_eq!(json_lines(file)[0]["model"], format!("toy:{kind}"));
    }
    // A wrong name is still found before any call.
    let refused = with(&run, &[":F32", ":Q9"]).exits(2);
    assert!(refused.stderr.contains("\"Q9\"") && !refused.stderr.contains("asking"), "{}", refused.stderr);
    with(&run, &["", ":BF16", ":bf16"]).exits(2).says("twice");
}

#[test]
fn smollm3_is_converted_if_its_layers_are_as_llama_cpp_has_them() {
    let smollm3 = |more: Value| {
        let mut toy = Toy::new();
        let own = json!({"model_type": "smollm3", "num_key_value_heads": 9, "tie_word_embeddings": false});
        for settings in [own, more] {
            toy.config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        }
        toy.on_desk()
    };
    let desk = smollm3(json!({"no_rope_layers": [1], "layer_types": ["full_attention"]}));
    let batch = desk.batch(desk.run("./toy").arg("--verbose"));
    assert_eq!(batch.records[0]["llm_only_answer"], "42");
    batch.ran.says("= smollm3");
    for other in [
        json!({"no_rope_layers": [0]}),
        json!({"no_rope_layer_interval": 1}),
        json!({"use_sliding_window": true}),
        json!({"layer_types": ["sliding_attention"]}),
    ] {
        smollm3(other).run("./toy").exits(2).says("every fourth layer");
    }
}

#[test]
fn what_cannot_be_converted_faithfully_is_refused_with_the_way_to_a_gguf() {
    type Change = fn(&mut Toy);
    let changes: [(&str, Change); 6] = [
        ("\"qwen3\"", |toy| toy.config["model_type"] = json!("qwen3")),
        ("\"yarn\"", |toy| toy.config["rope_scaling"] = json!({"rope_type": "yarn"})),
        ("already quantised", |toy| toy.config["quantization_config"] = json!({"bits": 4})),
        ("split digits", |toy| toy.tokenizer["pre_tokenizer"] = json!({"type": "Metaspace"})),
        ("no lm_head.weight", |toy| drop(toy.tensors.remove("lm_head.weight"))),
        ("have lm_head.bias", |toy| drop(toy.tensors.insert("lm_head.bias".into(), (vec![1], vec![1.0])))),
    ];
    for (reason, change) in changes {
        let mut toy = Toy::new();
        change(&mut toy);
        toy.on_desk().run("./toy").exits(2).says("toy: ").says(reason).says("convert_hf_to_gguf.py");
    }
    let desk = Desk::new();
    fs::create_dir(desk.path("empty")).unwrap();
    desk.run("./empty").exits(2).says("no model.safetensors");
}

#[test]
fn a_damaged_source_file_is_named() {
    let files = Toy::new().files(1);
    let weights = &files["model.safetensors"];
    let config = String::from_utf8(files["config.json"].clone()).unwrap();
    for (file, bytes, blamed) in [
        ("model.safetensors", weights[..weights.len() - 2].to_vec(), "model.safetensors: its length"),
        ("model.safetensors", vec![0xff; 64], "model.safetensors: this is not"),
        ("config.json", b"{".to_vec(), "config.json: EOF"),
        ("config.json", config.replace(":9,", ":0,").into(), "config.json: invalid value"),
        ("config.json", config.replace(":32,", ":64,").into(), "has the shape [32, 288]"),
        (
            "model.safetensors.index.json",
            br#"{"weight_map": {"a": "../a"}}"#.to_vec(),
            "outside the model's folder",
        ),
    ] {
        let desk = Toy::new().on_desk();
        fs::write(desk.path("toy").join(file), bytes).unwrap();
        desk.run("./toy").exits(2).says(blamed);
    }
}
