//! Keys: where they come from, where they may go, and how they are kept out of text.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::Url;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};

use crate::error::{Error, Result};

/// A secret, bound to the one origin (scheme, host and port) that it is for.
pub(crate) struct Key {
    secret: SecretString,
    header: HeaderValue,
    home: Url,
}

impl Key {
    /// `source` names the variable or file that held the secret.
    pub(crate) fn new(secret: &str, source: &str, home: &Url) -> Result<Self> {
        let secret = secret.trim();
        let mut header = HeaderValue::from_str(&format!("Bearer {secret}")).map_err(|_| {
            Error::input(format!("{source} holds characters that no key has; copy the key again"))
        })?;
        header.set_sensitive(true);
        Ok(Self { secret: secret.into(), header, home: home.clone() })
    }

    pub(super) fn header_for(&self, url: &Url) -> Option<HeaderValue> {
        let home = &self.home;
        (url.scheme() == home.scheme() && url.host_str() == home.host_str() && url.port() == home.port())
            .then(|| self.header.clone())
    }

    /// Whether `text` repeats the secret. Placeholder keys such as `EMPTY` are too short to count.
    pub(crate) fn appears_in(&self, text: &str) -> bool {
        let secret = self.secret.expose_secret();
        secret.len() >= 8 && text.contains(secret)
    }

    /// `text` without the secret.
    pub(crate) fn remove_from(&self, text: &str) -> String {
        text.replace(self.secret.expose_secret(), "[key]")
    }
}

/// A key's variable from the environment, else from `.env` in the current folder. Empty is absent.
///
/// Addresses are never read this way: a `.env` in a downloaded folder could otherwise send the
/// environment's key to a host of its choosing.
pub(crate) fn variable(name: &str) -> Option<String> {
    let present = |value: &String| !value.trim().is_empty();
    std::env::var(name).ok().filter(present).or_else(|| {
        let bytes = std::fs::read(".env").ok()?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let entries = dotenvy::from_read_iter(text.as_bytes()).flatten();
        entries.filter(|(key, _)| key == name).map(|(_, value)| value).last().filter(present)
    })
}

/// A server's error text without keys, account ids, key hashes, links, addresses and paths.
pub(crate) fn scrub(text: &str, key: Option<&Key>) -> String {
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r#"https?:\\?/\\?/(?u:[^\s"'<>]+)"#,
            r"\bsk-[A-Za-z0-9_*.-]{6,}|\bhf_[A-Za-z0-9]{8,}|\bBearer [A-Za-z0-9_.~+/=-]{8,}",
            r"\b(?:user|org|acct|account|workspace|proj)[_-][A-Za-z0-9_-]{8,}",
            r#"\b(?:user|org|organization|account|workspace)_?id\\?["']? *[:=] *\\?["']?[A-Za-z0-9_.@-]+"#,
            r"\b[0-9a-f]{32,}\b|[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+\.[A-Za-z0-9.-]+",
            r"\b(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?::[0-9]+)?|\blocalhost:[0-9]+",
            r"\B(?:/[A-Za-z0-9_.-]+){2,}|\b[A-Z]:\\[A-Za-z0-9_.\\-]+",
        ];
        Regex::new(&format!("(?i-u){}", kinds.join("|")))
            .expect("the pattern is a constant, and a test compiles it")
    });
    let text = key.map_or_else(|| text.to_owned(), |key| key.remove_from(text));
    PRIVATE.replace_all(&text, "[removed]").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_parts_of_error_text_are_removed() {
        let hash = "0f".repeat(32);
        for (text, clean) in [
            (
                format!("Manage it at https://example.com/workspaces/acme/keys/{hash} now"),
                "Manage it at [removed] now",
            ),
            (format!("key {hash}, sk-or-v1-abcdef12"), "key [removed], [removed]"),
            (r#"{"user_id":"u1"} for user_2abCDefGH12"#.into(), r#"{"[removed]"} for [removed]"#),
            ("cannot open /srv/models/a.gguf on 127.0.0.1:80".into(), "cannot open [removed] on [removed]"),
            ("acme/small is not a valid model ID".into(), "acme/small is not a valid model ID"),
        ] {
            assert_eq!(scrub(&text, None), clean);
        }
    }

    #[test]
    fn a_key_goes_to_its_own_origin_only() {
        let url = |text: &str| Url::parse(text).unwrap();
        let key = Key::new("secret", "KEY", &url("https://a.example/api/")).unwrap();
        assert!(key.header_for(&url("https://a.example:443/other")).is_some());
        for other in ["http://a.example/api/", "https://a.example:8443/", "https://b.example/api/"] {
            assert!(key.header_for(&url(other)).is_none(), "{other}");
        }
    }
}
