//! A mock of the Hugging Face Hub, with its file storage on another origin. It holds one dataset.
//!
//! `official_client.py` checks that the official Python client can work with it.

#![allow(dead_code, unreachable_pub, reason = "each test binary uses its own part")]

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::support::http::{Request, Response, Server};

pub const TOKEN: &str = "hf_mockTokenForTests";
/// Small, so that ordinary test data takes several pages and several parts.
const PAGE: usize = 4;
const PART: usize = 16 << 10;

#[derive(Clone, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub large: bool,
}

pub type Tree = BTreeMap<String, File>;

/// Sees each request first, and may answer in the Hub's place.
type Hook = Box<dyn FnMut(&mut State, &Request) -> Option<Response> + Send>;

#[derive(Default)]
pub struct State {
    /// `OWNER/NAME`, once it is created.
    pub name: Option<String>,
    pub private: bool,
    /// Oldest first.
    pub commits: Vec<Tree>,
    /// To both servers. The storage's paths start with `/storage/`.
    pub requests: Vec<Request>,
    objects: HashMap<String, Vec<u8>>,
    parts: HashMap<String, Vec<u8>>,
    hook: Option<Hook>,
    url: String,
    storage: String,
}

pub struct Hub {
    state: Arc<Mutex<State>>,
    _servers: [Server; 2],
}

impl Hub {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let servers = [state.clone(), state.clone()]
            .map(|state| Server::start(move |request| state.lock().unwrap().receive(request)));
        let mut inner = state.lock().unwrap();
        (inner.url, inner.storage) = (servers[0].url(), servers[1].url());
        drop(inner);
        Self { state, _servers: servers }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Points llmcalc or the official client at this Hub, with a token and `home` as `HF_HOME`.
    pub fn serve<'a>(&self, command: &'a mut Command, home: &Path) -> &'a mut Command {
        command.env("HF_ENDPOINT", &self.state().url).env("HF_HOME", home).env("HF_TOKEN", TOKEN);
        command.env("HF_HUB_DISABLE_XET", "1").env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        command.env_remove("HF_TOKEN_PATH").env_remove("HF_HUB_CACHE").env_remove("HF_HUB_OFFLINE")
    }

    pub fn intercept(&self, hook: impl FnMut(&mut State, &Request) -> Option<Response> + Send + 'static) {
        self.state().hook = Some(Box::new(hook));
    }

    /// The files at the head.
    pub fn files(&self) -> Tree {
        self.state().commits.last().cloned().unwrap_or_default()
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.files()[path].bytes.clone()).unwrap()
    }
}

pub fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({"error": message})).header("X-Error-Message", message)
}

impl State {
    pub fn create(&mut self, name: &str, private: bool) {
        (self.name, self.private) = (Some(name.into()), private);
        self.commits.push(Tree::new());
        self.put(".gitattributes", b"*.parquet filter=lfs diff=lfs merge=lfs -text\n");
    }

    /// Commits one file, as somebody else might.
    pub fn put(&mut self, path: &str, bytes: &[u8]) {
        let mut tree = self.commits.last().expect("the dataset exists").clone();
        tree.insert(path.into(), File { bytes: bytes.into(), large: is_large(path, bytes.len()) });
        self.commits.push(tree);
    }

    fn receive(&mut self, request: &Request) -> Response {
        self.requests.push(request.clone());
        let mut hook = self.hook.take();
        let response = hook.as_mut().and_then(|hook| hook(self, request));
        self.hook = hook;
        response.unwrap_or_else(|| self.answer(request))
    }

    /// What the Hub does when nothing goes wrong.
    pub fn answer(&mut self, request: &Request) -> Response {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let segments: Vec<_> = path.split('/').skip(1).map(decoded).collect();
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let token = request.headers.get("authorization");
        let signed_in = token.is_some_and(|token| *token == format!("Bearer {TOKEN}"));
        match (request.method.as_str(), &segments[..]) {
            (_, ["storage", ..]) if token.is_some() => refusal(400, "Only one auth mechanism allowed"),
            (_, ["storage", rest @ ..]) => self.store(request, rest),
            // Like the real one, this is on the Hub's own origin, and is called without the token.
            ("POST", ["api", "complete_multipart", oid]) if token.is_none() => {
                self.join_parts(oid, &request.json())
            }
            ("POST", ["api", "validate-yaml"]) => match request.json()["content"].as_str().unwrap() {
                card if card.contains("license: no-such") => {
                    Response::json(400, &json!({"errors": [{"message": "\"license\" must be a known one"}]}))
                }
                _ => Response::json(200, &json!({"warnings": []})),
            },
            (method, _) if !signed_in && (token.is_some() || method == "POST") => {
                refusal(401, "Invalid credentials")
            }
            ("POST", ["api", "repos", "create"]) => {
                let body = request.json();
                assert_eq!(body["type"], "dataset");
                let name =
                    format!("{}/{}", body["organization"].as_str().unwrap(), body["name"].as_str().unwrap());
                let url = format!("{}/datasets/{name}", self.url);
                if self.name.is_some() {
                    return Response::json(
                        409,
                        &json!({"error": "You already created this dataset repo", "url": url}),
                    );
                }
                self.create(&name, body["visibility"] == "private");
                Response::json(200, &json!({"url": url}))
            }
            (_, ["api", "datasets", owner, name, rest @ ..] | ["datasets", owner, name, rest @ ..]) => {
                let name = format!("{owner}/{}", name.trim_end_matches(".git"));
                if self.name.as_ref() != Some(&name) || (self.private && !signed_in) {
                    let status = if signed_in { 404 } else { 401 };
                    return refusal(status, "Repository not found").header("X-Error-Code", "RepoNotFound");
                }
                self.in_dataset(request, &name, rest, query)
            }
            _ => refusal(404, "No such route"),
        }
    }

    fn in_dataset(&mut self, request: &Request, name: &str, route: &[&str], query: &str) -> Response {
        let head = self.commits.len() - 1;
        let at = |revision: &str| {
            if revision == "main" { head } else { usize::from_str_radix(revision, 16).unwrap() }
        };
        match (request.method.as_str(), route) {
            ("GET", [] | ["revision", _]) => {
                Response::json(200, &json!({"id": name, "sha": sha(head), "private": self.private}))
            }
            ("GET", ["tree", revision]) => self.list(name, at(revision), query),
            ("GET" | "HEAD", ["resolve", revision, path @ ..]) => {
                self.resolve(request, at(revision), &path.join("/"))
            }
            ("POST", ["preupload", "main"]) => {
                let mode = |file: &Value| {
                    let (path, size) =
                        (file["path"].as_str().unwrap(), file["size"].as_u64().unwrap() as usize);
                    assert_eq!(BASE64.decode(file["sample"].as_str().unwrap()).unwrap().len(), size.min(512));
                    let mode = if is_large(path, size) { "lfs" } else { "regular" };
                    let oid = self.commits[head].get(path).map(File::hash);
                    json!({"path": path, "uploadMode": mode, "shouldIgnore": false, "oid": oid})
                };
                let files: Vec<_> = request.json()["files"].as_array().unwrap().iter().map(mode).collect();
                Response::json(200, &json!({"files": files}))
            }
            ("POST", ["info", "lfs", "objects", "batch"]) => {
                assert_eq!(request.headers["content-type"], "application/vnd.git-lfs+json");
                let objects = request.json()["objects"].as_array().unwrap().clone();
                let objects: Vec<_> = objects.into_iter().map(|object| self.instruct(name, object)).collect();
                Response::json(200, &json!({"objects": objects}))
            }
            ("POST", ["info", "lfs", "objects", "verify"]) if self.has(&request.json()) => {
                Response::json(200, &json!({}))
            }
            ("POST", ["commit", "main"]) => self.commit(name, &request.body),
            _ => refusal(404, "No such route"),
        }
    }

    fn list(&self, name: &str, commit: usize, query: &str) -> Response {
        assert!(query.to_lowercase().contains("recursive=true"));
        let mut entries = BTreeMap::new();
        for (path, file) in &self.commits[commit] {
            let (size, hash) = (file.bytes.len(), file.hash());
            let mut entry = json!({"type": "file", "path": path, "size": size, "oid": hash});
            if file.large {
                entry["oid"] = sha(0).into();
                entry["lfs"] = json!({"oid": hash, "size": size, "pointerSize": 130});
            }
            entries.insert(path.as_str(), entry);
            for folder in path.match_indices('/').map(|(at, _)| &path[..at]) {
                entries
                    .insert(folder, json!({"type": "directory", "path": folder, "size": 0, "oid": sha(0)}));
            }
        }
        let start = query.split_once("cursor=").map_or(0, |(_, cursor)| cursor.parse().unwrap());
        let response =
            Response::json(200, &json!(entries.values().skip(start).take(PAGE).collect::<Vec<_>>()));
        if start + PAGE >= entries.len() {
            return response;
        }
        let next = format!(
            "{}/api/datasets/{name}/tree/{}?recursive=true&cursor={}",
            self.url,
            sha(commit),
            start + PAGE
        );
        response.header("Link", format!("<{next}>; rel=\"next\""))
    }

    fn resolve(&mut self, request: &Request, commit: usize, path: &str) -> Response {
        let Some(file) = self.commits[commit].get(path) else {
            return refusal(404, "Entry not found").header("X-Error-Code", "EntryNotFound");
        };
        let (hash, size) = (file.hash(), file.bytes.len());
        let response = if file.large {
            self.objects.insert(hash.clone(), file.bytes.clone());
            let redirect =
                Response::bytes(302, "").header("Location", format!("{}/storage/{hash}", self.storage));
            redirect.header("X-Linked-Etag", format!("\"{hash}\"")).header("X-Linked-Size", size)
        } else {
            ranged(request, &file.bytes).header("ETag", format!("\"{hash}\""))
        };
        response.header("X-Repo-Commit", sha(commit))
    }

    fn has(&self, object: &Value) -> bool {
        self.objects.get(object["oid"].as_str().unwrap()).is_some_and(|bytes| object["size"] == bytes.len())
    }

    fn instruct(&self, name: &str, mut object: Value) -> Value {
        if self.has(&object) {
            return object;
        }
        let (oid, size) = (object["oid"].as_str().unwrap(), object["size"].as_u64().unwrap() as usize);
        let mut upload = json!({"href": format!("{}/storage/{oid}", self.storage)});
        if size > PART {
            upload = json!({"href": format!("{}/api/complete_multipart/{oid}", self.url), "header": {"chunk_size": PART.to_string()}});
            for part in 1..=size.div_ceil(PART) {
                upload["header"][part.to_string()] = format!("{}/storage/{oid}/{part}", self.storage).into();
            }
        }
        let verify = format!("{}/datasets/{name}.git/info/lfs/objects/verify", self.url);
        object["actions"] = json!({"upload": upload, "verify": {"href": verify}});
        object
    }

    fn store(&mut self, request: &Request, route: &[&str]) -> Response {
        match (request.method.as_str(), route) {
            ("GET" | "HEAD", [oid]) => ranged(request, &self.objects[*oid]),
            ("PUT", [oid]) => self.keep(oid, request.body.clone()),
            ("PUT", [oid, part]) => {
                let etag = format!("\"{oid}-{part}\"");
                self.parts.insert(etag.clone(), request.body.clone());
                Response::bytes(200, "").header("ETag", etag)
            }
            _ => refusal(404, "No such object"),
        }
    }

    fn join_parts(&mut self, oid: &str, body: &Value) -> Response {
        let mut bytes = Vec::new();
        for (part, number) in body["parts"].as_array().unwrap().iter().zip(1..) {
            assert_eq!(part["partNumber"], number);
            bytes.extend(&self.parts[part["etag"].as_str().unwrap()]);
        }
        self.keep(oid, bytes)
    }

    fn keep(&mut self, oid: &str, bytes: Vec<u8>) -> Response {
        if hex(&Sha256::digest(&bytes)) != oid {
            return refusal(400, "The content does not have that hash");
        }
        self.objects.insert(oid.into(), bytes);
        Response::json(200, &json!({}))
    }

    fn commit(&mut self, name: &str, body: &[u8]) -> Response {
        let head = self.commits.len() - 1;
        let mut tree = self.commits[head].clone();
        for line in std::str::from_utf8(body).unwrap().lines() {
            let line: Value = serde_json::from_str(line).unwrap();
            let value = &line["value"];
            let text = |key: &str| value[key].as_str().unwrap();
            match line["key"].as_str().unwrap() {
                "header" if value["parentCommit"].as_str().is_some_and(|parent| parent != sha(head)) => {
                    return refusal(412, "A commit has happened since");
                }
                "header" => assert!(!text("summary").is_empty()),
                "file" => {
                    let bytes = BASE64.decode(text("content")).unwrap();
                    if is_large(text("path"), bytes.len()) {
                        return refusal(400, "This file must go through LFS");
                    }
                    tree.insert(text("path").into(), File { bytes, large: false });
                }
                "lfsFile" if self.has(value) => {
                    tree.insert(
                        text("path").into(),
                        File { bytes: self.objects[text("oid")].clone(), large: true },
                    );
                }
                "deletedFile" => _ = tree.remove(text("path")),
                _ => return refusal(400, "The commit names an object that was not uploaded"),
            }
        }
        self.commits.push(tree);
        let url = format!("{}/datasets/{name}/commit/{}", self.url, sha(head + 1));
        Response::json(200, &json!({"commitOid": sha(head + 1), "commitUrl": url}))
    }
}

impl File {
    fn hash(&self) -> String {
        if self.large {
            return hex(&Sha256::digest(&self.bytes));
        }
        hex(&Sha1::new_with_prefix(format!("blob {}\0", self.bytes.len()))
            .chain_update(&self.bytes)
            .finalize())
    }
}

fn is_large(path: &str, size: usize) -> bool {
    size > 0 && (path.ends_with(".parquet") || size > 4 * PART)
}

fn ranged(request: &Request, bytes: &[u8]) -> Response {
    let Some(range) = request.headers.get("range") else { return Response::bytes(200, bytes) };
    let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
    let (first, last) = (first.parse().unwrap(), last.parse().unwrap_or(bytes.len() - 1));
    Response::bytes(206, &bytes[first..=last])
        .header("Content-Range", format!("bytes {first}-{last}/{}", bytes.len()))
}

fn sha(commit: usize) -> String {
    format!("{commit:040x}")
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn decoded(segment: &str) -> String {
    let mut pieces = segment.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(&piece.as_bytes()[2..]);
    }
    String::from_utf8(bytes).unwrap()
}
