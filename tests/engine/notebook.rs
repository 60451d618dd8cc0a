//! The example notebook, in a real Jupyter kernel and with the real model.

use std::process::Command;

use serde_json::Value;

use crate::Desk;
use crate::support::{Exits, program, repository, with_program_on_path};

#[test]
fn the_notebook_goes_from_a_data_frame_to_a_plot() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let desk = Desk::new();
    let file = desk.path("notebook.ipynb");
    std::fs::copy(repository("examples/notebook.ipynb"), &file).unwrap();
    let mut jupyter = Command::new(python.with_file_name("jupyter-execute"));
    jupyter.arg("--inplace").arg(&file).env("PYTHONPATH", repository("python")).env("LLMCALC_THREADS", "1");
    with_program_on_path(&mut jupyter).exits(0);

    let notebook: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let outputs = notebook["cells"].as_array().unwrap().iter().filter_map(|cell| cell["outputs"].as_array());
    let outputs: Vec<_> = outputs.flatten().collect();
    assert!(outputs.iter().any(|output| output["text"].to_string().contains(": 24/24")), "{outputs:?}");
    assert!(outputs.last().unwrap()["data"]["image/png"].is_string());
}
