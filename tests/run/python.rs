//! The Python module, whose own tests run here against the scripted OpenRouter.

use super::support::{program, repository, with_program_on_path};
use super::*;

#[test]
fn the_python_module_passes_its_tests() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let lab = Lab::new(0, |chat| Play::Solve.after(if chat.model == "acme/large" { 100 } else { 0 }));
    let mut pytest = Command::new(python);
    pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]).arg(repository("tests/run/test_python.py"));
    pytest.envs(lab.command("").get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = with_program_on_path(&mut pytest).env("PYTHONPATH", repository("python")).exits(0);
    assert!(ran.stdout.contains(" passed"), "{}", ran.stdout);
}
