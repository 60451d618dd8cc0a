//! The files in `schema/` are made from the types. Set `LLMCALC_UPDATE_SCHEMAS=1` to write them anew.

use std::path::Path;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::journal::Entry;
use super::{Edition, Manifest, Record};
use crate::operations;

fn written<T: JsonSchema>(title: &str) -> Schema {
    let mut schema =
        SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    schema
}

fn record() -> Schema {
    let mut schema = written::<Record>("llmcalc record");
    schema.insert("additionalProperties".into(), false.into());
    for (field, pattern) in [
        ("experiment_id", "^arith_[0-9]{6,}$"),
        ("batch_id", "^batch_[0-9]{4}_[0-9]{2}_[0-9]{2}_[0-9]{6}(_search|_faulty_[a-z]+)?$"),
        ("timestamp", "^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$"),
    ] {
        schema.pointer_mut(&format!("/properties/{field}")).unwrap()["pattern"] = pattern.into();
    }
    schema
}

/// Later releases may add types of line, so one of an unknown type is valid.
fn journal() -> Schema {
    let mut schema = written::<Entry>("llmcalc journal line");
    let kinds = schema.get_mut("oneOf").and_then(Value::as_array_mut).unwrap();
    let known: Vec<_> = kinds.iter().map(|kind| kind["properties"]["type"]["const"].clone()).collect();
    kinds.push(json!({"type": "object", "required": ["type"], "properties": {"type": {"type": "string", "not": {"enum": known}}}}));
    schema
}

#[test]
fn the_published_schemas_match_the_types() {
    for (name, schema) in [
        ("record", record()),
        ("manifest", written::<Manifest>("llmcalc manifest")),
        ("edition", written::<Edition>("llmcalc edition")),
        ("journal", journal()),
        ("operations", operations::file_schema()),
    ] {
        assert_published(name, &schema);
    }
}

pub(crate) fn assert_published(name: &str, schema: &Schema) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schema/{name}.schema.json"));
    if std::env::var_os("LLMCALC_UPDATE_SCHEMAS").is_some() {
        crate::files::write_json(&path, schema).unwrap();
    }
    let published: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(&published, schema.as_value(), "{name} has drifted; see the top of this file");
}
