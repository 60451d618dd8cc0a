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

/// The error for a `--model` that is none of the `served` ones, and the `outcome` of trying it all the same.
pub(super) fn contradiction(wanted: &str, served: &[String], outcome: Option<&str>) -> Error {
    // A long list is cut, so the names that were most likely meant go first.
    let mut served = served.to_vec();
    served.sort_by_cached_key(|id| strsim::damerau_levenshtein(&excerpt(id, 200), &excerpt(wanted, 200)));
    let outcome = outcome.map(|outcome| format!(", and {outcome}")).unwrap_or_default();
    let other_cure = if super::target::looks_local(wanted) {
        ". To run it in the process, leave out --base-url"
    } else {
        ""
    };
    Error::input(format!(
        "--model is \"{}\", but the server has {}{outcome}; correct --model, leave it out, or load that model{other_cure}",
        excerpt(wanted, 80),
        excerpt(&served.join(", "), 400)
    ))
}

/// A hosted model's name without what a gateway puts before it, as in `openai/gpt-5` or
/// `us.anthropic.claude-opus-5`, in lower case.
pub(super) fn bare(id: &str) -> String {
    let name = id.rsplit('/').next().unwrap_or(id).to_lowercase();
    name.rsplit("anthropic.").next().unwrap_or(&name).into()
}

/// The version that `text` starts with: 4 and 7 for `4.7` or `4-7-20260416`, 5 and 0 for `5-2025-08-07`.
pub(super) fn version(text: &str) -> Option<(u32, u32)> {
    let mut parts = text.split(['-', '.', ':', '@']);
    let major = parts.next()?.chars().next()?.to_digit(10)?;
    let minor = parts.next().filter(|part| part.len() <= 2).and_then(|part| part.parse().ok());
    Some((major, minor.unwrap_or(0)))
}
