"""The wheel and the archive that scripts/wheel has put in dist/, installed as a user would."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

DIST = Path(__file__).parents[2] / "dist"
RUN = ["run", "--model", "hf:HuggingFaceTB/SmolLM2-135M-Instruct", "--limit", "1", "--max-tokens", "4"]
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="it is about Linux's loader")


def newest(pattern):
    return max(DIST.glob(pattern), key=os.path.getmtime)


def run(*words, code=0, **variables):
    """With an empty PATH, so that no compiler or other llmcalc can help."""
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=os.environ | {"PATH": ""} | variables)
    assert done.returncode == code, done.stderr
    return done


def instructions():
    manifest = max(Path("batches/.meta").glob("*/manifest.json"))
    return json.loads(manifest.read_bytes())["computation"]["instructions"].split()


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """The folder of programs of a new environment that has the wheel."""
    folder = tmp_path_factory.mktemp("an environment")
    venv.create(folder, with_pip=True)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(folder)}))
    run(scripts / "python", "-m", "pip", "install", "--quiet", "--no-compile", newest("*.whl"))
    return scripts


@pytest.fixture
def unpacked():
    shutil.unpack_archive(newest("*.tar.gz"), "unpacked")
    return Path("unpacked/llmcalc").resolve()


def test_the_command_makes_a_batch_that_the_module_reads(scripts):
    assert "warning: llama.cpp" not in run(scripts / "llmcalc", *RUN).stderr
    assert "SmolLM2-135M-Instruct" in run(scripts / "llmcalc", "report").stdout
    shapes = "import llmcalc; print(llmcalc.answers().num_rows, llmcalc.records().shape)"
    assert run(scripts / "python", "-c", shapes).stdout.strip() == "2 (1, 28)"


@ON_LINUX
def test_the_archive_runs_through_a_link_and_takes_no_library_from_the_current_folder(unpacked):
    own = unpacked / "lib/llmcalc"
    for library in own.glob("*.so*"):
        shutil.copy(library, ".")
    Path("link").symlink_to(unpacked / "bin/llmcalc")
    # A search path with an empty entry, which many profiles leave behind, means the current folder.
    log = run("./link", *RUN, LD_DEBUG="libs", LD_LIBRARY_PATH="/nowhere:").stderr
    loaded = [Path(line.split("calling init: ")[1]).resolve() for line in log.splitlines() if "calling init: " in line]
    assert own / "libgomp.so.1" in loaded and Path.cwd() not in [file.parent for file in loaded]
    assert "GCC RUNTIME LIBRARY EXCEPTION" in (own / "libgomp-LICENSE").read_text()
    for library in own.glob("libggml-cpu*"):
        library.unlink()
    assert "install llmcalc again" in run("./link", *RUN, code=2).stderr


@ON_LINUX
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names libraries for x86-64")
def test_a_named_folder_supplies_back_ends(scripts):
    Path("more").mkdir()
    assert "more: LLMCALC_BACKENDS" in run(scripts / "llmcalc", *RUN, code=2, LLMCALC_BACKENDS="more").stderr
    shutil.copy(scripts / "../lib/llmcalc/libggml-cpu-sse42.so", "more")
    run(scripts / "llmcalc", *RUN, LLMCALC_BACKENDS="more")
    assert "AVX" not in instructions()


@ON_LINUX
@pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates x86-64")
@pytest.mark.parametrize(
    "processor, best", [("Opteron_G1", set()), ("SandyBridge", {"AVX"}), ("Haswell", {"AVX", "AVX2"})]
)
def test_an_old_processor_gets_the_instructions_that_it_has(scripts, processor, best):
    qemu = shutil.which("qemu-x86_64")
    if not qemu and not os.environ.get("LLMCALC_TEST_STRICT"):
        pytest.skip("qemu-x86_64 is not installed")
    # Converting the model would take minutes under emulation.
    run(scripts / "llmcalc", *RUN, "--batches", "native")
    Path("raw.json").write_text('{"llm_only": "{question}"}')
    Path("one.csv").write_text('question,result\n"1,2,3,4,",5\n')
    brief = ["one.csv", "--completion", "--prompt", "raw.json", "--modes", "llm-only", "--json"]
    (batch,) = json.loads(run(qemu, "-cpu", processor, scripts / "llmcalc", *RUN, *brief).stdout)["batches"]
    assert json.loads(Path(batch["path"]).read_bytes())["llm_only_answer"].startswith("5,6")
    assert {name for name in instructions() if name.startswith("AVX")} == best
