//! Matching the name that a user gave to the ids that a server lists.

use super::Identity;
use crate::error::Error;
use crate::text::excerpt;

/// The identity behind a server's id for a model, which may be a path.
pub(super) fn identity_of(id: &str) -> Identity {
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
pub(super) fn is_name_for(wanted: &str, id: &str) -> bool {
    let identity = identity_of(id);
    let name = identity.name.to_lowercase();
    let wanted = wanted.to_lowercase();
    let bare = wanted.rsplit(['/', '\\']).next().unwrap_or_default();
    let bare = if name.contains('/') { &wanted } else { bare };
    // A router lists files by their stems, as in `Qwen3-4B-Q8_0`.
    let as_file = |name: &str| Identity::of_gguf(name).name.to_lowercase();
    let is_untagged = |name: &str| name.rsplit_once(':').is_some_and(|(untagged, _)| untagged == bare);
    wanted == id.to_lowercase()
        || bare == name
        || is_untagged(&name)
        || identity.former_name().is_some_and(|former| former.to_lowercase() == bare)
        || (!name.contains('/') && (as_file(bare) == as_file(&name) || is_untagged(&as_file(&name))))
}

/// The one of `ids` that `wanted` means.
pub(super) fn find<'a>(wanted: &str, ids: &'a [String]) -> Option<&'a String> {
    let mut near = ids.iter().filter(|id| is_name_for(wanted, id));
    ids.iter().find(|id| *id == wanted).or(near.next().filter(|_| near.next().is_none()))
}

/// The error for a `--model` that is none of the `served` ones.
pub(super) fn contradiction(wanted: &str, served: &[String]) -> Error {
    let other_cure = if super::target::looks_local(wanted) {
        ". To run it in the process, leave out --base-url"
    } else {
        ""
    };
    Error::input(format!(
        "--model is \"{}\", but the server has {}; correct --model, leave it out, or load that model{other_cure}",
        excerpt(wanted, 80),
        excerpt(&served.join(", "), 400)
    ))
}
