//! Folders of safetensors, and the identity of a file.

use std::fs;

use serde_json::json;
use sha2::Sha256;

use crate::support::Exits;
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
