//! Downloads, from a mock of the Hub and of the storage host that it redirects to.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use serde_json::json;
use sha1::Sha1;
use sha2::Sha256;

use crate::support::http::{Request, Response, Server};
use crate::support::{Exits, Ran, batch_files, program};
use crate::toy::Toy;
use crate::{Desk, digest};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const CACHE: &str = "hf/hub/models--acme--toy";
const TOKEN: &str = "hf_madeUpForTheTests";

static GGUF: LazyLock<Vec<u8>> = LazyLock::new(|| Toy::new().gguf());

/// What the storage host does to one download.
#[derive(Clone, Copy)]
enum Mishap {
    CutAfter(usize),
    IgnoreRange,
    Corrupt,
    Status(u16),
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    is_gated: bool,
    mishaps: VecDeque<Mishap>,
    to_hub: Vec<Request>,
    to_storage: Vec<Request>,
}

/// Has the repository `acme/toy`, which was once called `acme/old`.
struct Hub {
    state: Arc<Mutex<State>>,
    hub: Server,
    _storage: Server,
}

impl Hub {
    fn with(files: BTreeMap<String, Vec<u8>>) -> Self {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let (for_storage, for_hub) = (state.clone(), state.clone());
        let storage = Server::start(move |request| for_storage.lock().unwrap().storage(request));
        let address = storage.url();
        let hub = Server::start(move |request| for_hub.lock().unwrap().hub(request, &address));
        Self { state, hub, _storage: storage }
    }

    fn with_gguf(names: &[&str]) -> Self {
        Self::with(names.iter().map(|name| (name.to_string(), GGUF.clone())).collect())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn run(&self, desk: &Desk, model: &str) -> Command {
        let mut command = desk.run(model);
        command.env_remove("HF_HUB_OFFLINE").env("HF_ENDPOINT", self.hub.url());
        command
    }

    /// The `Range` header of each download so far.
    fn ranges(&self) -> Vec<String> {
        let requests = std::mem::take(&mut self.state().to_storage);
        requests.iter().map(|request| request.headers.get("range").cloned().unwrap_or_default()).collect()
    }
}

impl State {
    fn hub(&mut self, request: &Request, storage: &str) -> Response {
        self.to_hub.push(request.clone());
        let refused =
            |status, code| Response::json(status, &json!({"error": code})).header("X-Error-Code", code);
        if request.path.contains("/acme/old/") {
            return Response::bytes(307, "").header("Location", request.path.replace("/old/", "/toy/"));
        }
        if request.path == "/api/models/acme/toy/revision/main" {
            let siblings: Vec<_> = self.files.keys().map(|name| json!({"rfilename": name})).collect();
            return Response::json(200, &json!({"sha": COMMIT, "siblings": siblings}));
        }
        let path = request.path.strip_prefix("/acme/toy/resolve/").and_then(|rest| rest.split_once('/'));
        let Some((_, name)) = path else { return refused(401, "RepoNotFound") };
        if self.is_gated && request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
            return refused(401, "GatedRepo");
        }
        let response = match self.files.get(name) {
            None => return refused(404, "EntryNotFound"),
            Some(bytes) if name.ends_with(".json") => {
                let blob = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
                Response::bytes(200, bytes.clone()).header("ETag", format!("W/\"{}\"", digest::<Sha1>(&blob)))
            }
            Some(bytes) => Response::bytes(302, "")
                .header("Location", format!("{storage}/{name}"))
                .header("X-Linked-Etag", format!("\"{}\"", digest::<Sha256>(bytes)))
                .header("X-Linked-Size", bytes.len()),
        };
        response.header("X-Repo-Commit", COMMIT)
    }

    fn storage(&mut self, request: &Request) -> Response {
        self.to_storage.push(request.clone());
        let mishap = self.mishaps.pop_front();
        let range = request.headers.get("range").filter(|_| !matches!(mishap, Some(Mishap::IgnoreRange)));
        let start = range.map_or(0, |range| range["bytes=".len()..range.len() - 1].parse().unwrap());
        let whole = &self.files[&request.path[1..]];
        let (status, mut body) = (if range.is_some() { 206 } else { 200 }, whole[start..].to_vec());
        let range = format!("bytes {start}-{}/{}", whole.len() - 1, whole.len());
        match mishap {
            Some(Mishap::Status(status)) => return Response::bytes(status, "").header("Retry-After", 0),
            Some(Mishap::CutAfter(length)) => {
                return Response::Raw(Box::new(move |socket| {
                    let head = format!("Content-Length: {}\r\nContent-Range: {range}", body.len());
                    write!(socket, "HTTP/1.1 {status} -\r\n{head}\r\n\r\n")?;
                    socket.write_all(&body[..length])
                }));
            }
            Some(Mishap::Corrupt) => body[5000] ^= 1,
            Some(Mishap::IgnoreRange) | None => {}
        }
        Response::bytes(status, body).header("Content-Range", range)
    }
}

#[test]
fn a_gguf_is_downloaded_once_and_then_needs_no_network() {
    let (desk, hub) =
        (Desk::new(), Hub::with_gguf(&["toy-Q4_K_M.gguf", "toy-Q8_0.gguf", "mmproj-Q8_0.gguf"]));
    let first = desk.batch(&mut hub.run(&desk, "hf:acme/toy"));
    first.ran.says("Downloading toy-Q8_0.gguf");
    assert_eq!(first.records[0]["llm_only_answer"], "42");
    let model = &first.manifest["model"];
    assert_eq!([&model["name"], &model["repository"], &model["revision"]], ["toy:Q8_0", "acme/toy", COMMIT]);
    assert_eq!(model["sha256"], digest::<Sha256>(&GGUF));
    assert!(model["engine"].as_str().unwrap().starts_with("llama.cpp "));
    assert_eq!(hub.ranges(), ["bytes=0-"]);

    hub.state().to_hub.clear();
    assert_eq!(&desk.batch(&mut hub.run(&desk, "hf:acme/toy:q8_0")).manifest["model"], model);
    assert_eq!(hub.state().to_hub.len(), 0);
    desk.run("hf:acme/toy:Q4_K_M").exits(1).says("HF_HUB_OFFLINE is set");
}

#[test]
fn the_caches_paths_are_expanded_and_a_colleague_may_take_its_locks() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q8_0.gguf"]));
    fs::create_dir(desk.path("hf")).unwrap();
    fs::write(desk.path("hf/login"), TOKEN).unwrap();
    hub.state().is_gated = true;
    let mut command = hub.run(&desk, "hf:acme/toy");
    command.env("HOME", desk.path("")).env("PART", "hf");
    desk.batch(command.env("HF_HOME", "~/$PART").env("HF_TOKEN_PATH", "${HOME}/hf/login"));
    assert!(desk.path(CACHE).is_dir() && !desk.path("~").exists());
    let lock = &crate::support::all_files(&desk.path("hf/hub/.locks"))[0];
    assert_eq!(fs::metadata(lock).unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn the_official_client_and_ours_use_each_others_downloads() {
    let Some(python) = program("LLMCALC_TEST_PYTHON") else { return };
    let hub = Hub::with_gguf(&["Q4/toy-Q4_0.gguf"]);
    let official = |desk: &Desk, offline: &str| {
        let script =
            "import huggingface_hub as h; print(h.hf_hub_download('acme/toy', 'Q4/toy-Q4_0.gguf'), end='')";
        let mut command = Command::new(&python);
        command
            .args(["-c", script])
            .env_clear()
            .env("HF_HOME", desk.path("hf"))
            .env("HF_ENDPOINT", hub.hub.url());
        command.envs([
            ("HF_HUB_OFFLINE", offline),
            ("HF_HUB_DISABLE_XET", "1"),
            ("HF_HUB_DISABLE_TELEMETRY", "1"),
        ]);
        fs::read(command.exits(0).stdout).unwrap()
    };
    let desk = Desk::new();
    desk.batch(&mut hub.run(&desk, "hf:acme/toy"));
    assert!(official(&desk, "1") == *GGUF);

    let desk = Desk::new();
    official(&desk, "0");
    assert_eq!(desk.batch(&mut desk.run("hf:acme/toy")).records[0]["model"], "toy:Q4_0");
}

#[test]
fn a_download_goes_on_where_it_broke_off_even_in_a_later_run() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q8_0.gguf"]));
    hub.state().mishaps = [Mishap::CutAfter(1000), Mishap::CutAfter(500)].into();
    hub.state().mishaps.extend([503, 429, 500].map(Mishap::Status));
    hub.run(&desk, "hf:acme/toy").exits(1).says("toy-Q8_0.gguf: cannot download it").says("500");
    assert_eq!(hub.ranges(), ["bytes=0-", "bytes=1000-", "bytes=1500-", "bytes=1500-", "bytes=1500-"]);
    assert_eq!(
        desk.batch(&mut hub.run(&desk, "hf:acme/toy")).manifest["model"]["sha256"],
        digest::<Sha256>(&GGUF)
    );
    assert_eq!(hub.ranges(), ["bytes=1500-"]);
}

#[test]
fn a_server_that_ignores_the_range_starts_the_file_over() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q8_0.gguf"]));
    hub.state().mishaps = [Mishap::CutAfter(1000), Mishap::IgnoreRange].into();
    desk.batch(&mut hub.run(&desk, "hf:acme/toy"));
    assert_eq!(hub.ranges(), ["bytes=0-", "bytes=1000-"]);
}

#[test]
fn a_download_with_the_wrong_hash_never_enters_the_cache() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q8_0.gguf"]));
    hub.state().mishaps = [Mishap::Corrupt; 3].into();
    hub.run(&desk, "hf:acme/toy").exits(1).says("does not have the hash");
    assert_eq!(fs::read_dir(desk.path(CACHE).join("blobs")).unwrap().count(), 0);
    assert_eq!(
        desk.batch(&mut hub.run(&desk, "hf:acme/toy")).manifest["model"]["sha256"],
        digest::<Sha256>(&GGUF)
    );
}

#[test]
fn the_token_opens_a_gated_model_and_reaches_the_hub_alone() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q8_0.gguf"]));
    hub.state().is_gated = true;
    hub.run(&desk, "hf:acme/toy").exits(2).says("acme/toy is gated").says("HF_TOKEN");
    desk.batch(hub.run(&desk, "hf:acme/old").env("HF_TOKEN", TOKEN));
    let state = hub.state();
    let sent: Vec<_> = state.to_storage.iter().map(|request| request.headers.get("authorization")).collect();
    assert_eq!(sent, [None]);
}

#[test]
fn safetensors_are_converted_and_not_needed_afterwards() {
    let (desk, hub) = (Desk::new(), Hub::with(Toy::new().files(2)));
    let first = desk.batch(&mut hub.run(&desk, "hf:acme/toy"));
    assert_eq!([&first.records[0]["model"], &first.records[0]["llm_only_answer"]], ["toy:Q8_0", "42"]);
    assert_eq!(desk.batch(&mut desk.run("hf:acme/toy:F16")).records[0]["model"], "toy:F16");
    fs::remove_dir_all(desk.path(CACHE).join("blobs")).unwrap();
    assert_eq!(desk.batch(&mut desk.run("hf:acme/toy")).manifest["model"], first.manifest["model"]);
}

#[test]
fn runs_that_start_together_download_and_convert_once() {
    let (desk, hub) = (Desk::new(), Hub::with(Toy::new().files(1)));
    let start =
        |_| hub.run(&desk, "hf:acme/toy").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let runs = [(); 3].map(start).map(|run| Ran::from(&run.wait_with_output().unwrap(), 0));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("Converting")).count(), 1);
    assert_eq!(hub.ranges(), ["bytes=0-"]);
    assert_eq!(batch_files(&desk.path("batches")).len(), 3);
}

#[test]
fn a_model_that_cannot_be_converted_is_refused_before_its_weights_are_fetched() {
    let mut toy = Toy::new();
    toy.config["model_type"] = json!("gemma3");
    let (desk, hub) = (Desk::new(), Hub::with(toy.files(1)));
    hub.run(&desk, "hf:acme/toy").exits(2).says("hf:acme/toy: its architecture is \"gemma3\"").says("-GGUF");
    assert_eq!(hub.ranges(), [""; 0]);
}

#[test]
fn a_wrong_name_is_answered_with_what_there_is() {
    let (desk, hub) = (Desk::new(), Hub::with_gguf(&["toy-Q4_0.gguf", "toy-F16.gguf", "../toy-Q8_0.gguf"]));
    hub.run(&desk, "hf:acme/toy:Q8_0").exits(2).says("no Q8_0, only F16, Q4_0");
    hub.run(&desk, "hf:acme/toy").exits(2).says("toy-F16.gguf, toy-Q4_0.gguf");
    hub.run(&desk, "hf:acme/absent").exits(2).says("acme/absent").says("check the name");
    for name in ["hf:toy", "hf:acme/..", "hf:acme/toy/extra", "hf:acme/toy:"] {
        hub.run(&desk, name).exits(2).says("write hf:OWNER/REPO");
    }
}
