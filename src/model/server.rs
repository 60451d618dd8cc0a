//! llama-server and other OpenAI-compatible servers: finding out which model is really loaded.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::remote::{Api, Remote};
use super::wire::text;
use super::{Backend, Identity, Loaded, openrouter};
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::http::{self, Key, Transport};
use crate::text::excerpt;

const LONGEST_LOAD: Duration = Duration::from_secs(30 * 60);
/// For a server that does not say how many calls it takes at once.
const DEFAULT_CONCURRENCY: usize = 4;

pub(super) async fn load(
    address: &str,
    key_variable: Option<&str>,
    wanted: Option<&str>,
    listener: &Listener,
) -> Result<Loaded> {
    let base = http::base_url(address, "--base-url")?;
    let key = key_variable.map(|variable| key(variable, &base)).transpose()?;
    let api = Arc::new(Api::new(base, key));
    let properties = if api.base.path().ends_with("/v1/") { "../props" } else { "props" };
    let properties = once_loaded(&api, properties, listener).await?.1;
    let (status, listing) = once_loaded(&api, "models", listener).await?;
    if status == 401 || (status == 200 && properties["error"]["code"] == 401) {
        return Err(Error::stopped(format!(
            "{}: the server refused the key (401); name a variable that holds a valid one with --api-key-env",
            api.base
        )));
    }
    let ids: Vec<_> =
        listing["data"].as_array().into_iter().flatten().filter_map(|model| text(&model["id"])).collect();

    // llama-server with one model ignores the name in a request, so only its file tells the truth.
    let file = text(&properties["model_path"]).filter(|_| properties["role"] != "router");
    let (id, mut identity) = match &file {
        Some(file) => {
            let identity = Identity::of_gguf(file);
            if let Some(wanted) =
                wanted.filter(|wanted| !ids.iter().chain([file]).any(|id| is_name_for(wanted, id)))
            {
                return Err(contradiction(wanted, &[identity.name]));
            }
            (ids.first().unwrap_or(&identity.name).clone(), identity)
        }
        None => {
            let id = choose(&ids, wanted, &api, listener)?;
            let identity = identity_of(&id);
            (id, identity)
        }
    };
    identity.engine =
        text(&properties["build_info"]).map(|build| format!("llama-server {}", excerpt(&build, 40)));
    let slots =
        properties["total_slots"].as_u64().filter(|slots| *slots > 0).map(|slots| slots.min(4096) as usize);
    Ok(Loaded {
        model: Arc::new(Remote::new(api, Backend::Server, &id, &identity.name)),
        backend: Backend::Server,
        identity,
        concurrency: slots.unwrap_or(DEFAULT_CONCURRENCY),
        slots,
        tools: properties["chat_template_caps"]["supports_tools"].as_bool(),
    })
}

fn key(variable: &str, base: &reqwest::Url) -> Result<Key> {
    // The message leaves out the argument, which may be the key itself by mistake.
    let secret = http::variable(variable).ok_or_else(|| {
        Error::input("the variable that --api-key-env names is not set; give its name, and set it in the environment or in .env")
    })?;
    if http::variable(openrouter::KEY_VARIABLE).is_some_and(|other| other.trim() == secret.trim()) {
        return Err(Error::input(
            "--api-key-env names the OpenRouter key, which never goes to --base-url; for a proxy, set OPENROUTER_BASE_URL",
        ));
    }
    Key::new(&secret, variable, base)
}

/// Gets `path`, waiting for as long as the server says that it is loading.
async fn once_loaded(api: &Api, path: &str, listener: &Listener) -> Result<(u16, Value)> {
    let began = Instant::now();
    let mut told = false;
    loop {
        let (status, body) = match api.get(path).await {
            Ok(answer) => answer,
            // A minimal server may hang up on a path that it does not know.
            Err(Transport::Broken(_)) => (404, Value::Null),
            Err(cause) => {
                return Err(Error::stopped(format!(
                    "{}: {cause}; start the server, or correct --base-url",
                    api.base
                )));
            }
        };
        if status != 503 {
            return Ok((status, body));
        }
        let loading = body["error"].to_string().to_lowercase().contains("loading");
        if began.elapsed() > if loading { LONGEST_LOAD } else { Duration::from_secs(20) } {
            return Err(Error::stopped(format!("{}: the server keeps answering 503; see its log", api.base)));
        }
        if !std::mem::replace(&mut told, true) {
            listener(Event::Note("waiting for the server to load its model"));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// The id to ask for, on a server that goes by the name in a request.
fn choose(ids: &[String], wanted: Option<&str>, api: &Api, listener: &Listener) -> Result<String> {
    match (wanted, ids) {
        (None, [only]) => Ok(only.clone()),
        (None, []) => Err(Error::input(format!(
            "{}: the server lists no model; check that this is its API's root, which usually ends in /v1, or name one with --model",
            api.base
        ))),
        (None, _) => Err(Error::input(format!(
            "the server has several models ({}); choose with --model",
            excerpt(&ids.join(", "), 400)
        ))),
        (Some(wanted), []) => {
            listener(Event::Warning(
                "the server lists no models, so the name from --model is recorded unchecked",
            ));
            Ok(wanted.into())
        }
        (Some(wanted), _) => {
            let exact = ids.iter().find(|id| *id == wanted);
            let mut near = ids.iter().filter(|id| is_name_for(wanted, id));
            let only_near = near.next().filter(|_| near.next().is_none());
            exact.or(only_near).cloned().ok_or_else(|| contradiction(wanted, ids))
        }
    }
}

fn contradiction(wanted: &str, served: &[String]) -> Error {
    Error::input(format!(
        "--model is \"{}\", but the server has {}; correct --model, leave it out, or load that model",
        excerpt(wanted, 80),
        excerpt(&served.join(", "), 400)
    ))
}

/// The identity behind a server's id for a model, which may be a path.
fn identity_of(id: &str) -> Identity {
    if id.to_lowercase().ends_with(".gguf") {
        return Identity::of_gguf(id);
    }
    if !(id.starts_with(['/', '.', '~']) || id.contains('\\')) {
        return Identity::named(id);
    }
    // In the Hugging Face cache, the last part of a path is a commit and not a name.
    let parts = || id.split(['/', '\\']).filter(|part| !part.is_empty());
    let cached =
        parts().find_map(|part| part.strip_prefix("models--")).map(|name| name.replacen("--", "/", 1));
    Identity::named(cached.unwrap_or_else(|| parts().next_back().unwrap_or("model").into()))
}

/// Whether a user's `wanted` means the model `id`, give or take its case, owner, tag or file ending.
fn is_name_for(wanted: &str, id: &str) -> bool {
    let name = identity_of(id).name.to_lowercase();
    let wanted = wanted.to_lowercase();
    let bare = wanted.rsplit('/').next().unwrap_or_default();
    let bare = if name.contains('/') { &wanted } else { bare };
    wanted == id.to_lowercase()
        || bare == name
        || name.rsplit_once(':').is_some_and(|(untagged, _)| untagged == bare)
        || Identity::of_gguf(bare).name.to_lowercase() == name
}
