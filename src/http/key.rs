//! Keys: where they come from, where they may go, and how they are kept out of text.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::Url;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};

use crate::error::{Error, Result};

/// A secret, bound to the one origin (scheme, host and port) that it is for.
#[derive(Clone)]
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
pub(crate) fn variable(name: &str) -> Result<Option<String>> {
    let present = |value: &String| !value.trim().is_empty();
    if let Some(value) = std::env::var(name).ok().filter(present) {
        return Ok(Some(value));
    }
    let bytes = std::fs::read(".env").unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let entries = dotenvy::from_read_iter(text.as_bytes()).flatten();
    let value = entries.filter(|(key, _)| key == name).map(|(_, value)| value).last();
    // The parser's own error is not shown, because it quotes the rest of the file.
    match line_that_hides(name, &text).filter(|_| value.is_none()) {
        Some(line) => Err(Error::input(format!(
            ".env:{line}: this line cannot be read, and so neither can {name}; put its value in double quotes"
        ))),
        None => Ok(value.filter(present)),
    }
}

/// If `text` sets `name`, the number of the last line up to there that is not whole by itself. A quote
/// that is left open swallows the lines after it.
fn line_that_hides(name: &str, text: &str) -> Option<usize> {
    let lines: Vec<_> = text.lines().collect();
    let sets_it = |line: &&str| {
        line.split_once('=').is_some_and(|(key, _)| key.trim().trim_start_matches("export ").trim() == name)
    };
    let is_broken = |line: &&str| dotenvy::from_read_iter(line.as_bytes()).any(|entry| entry.is_err());
    Some(lines[..=lines.iter().position(sets_it)?].iter().rposition(is_broken)? + 1)
}

/// What keys look like, whoever they belong to.
const ANY_KEY: &str = r"\bsk-[A-Za-z0-9_*.-]{6,}|\bhf_[A-Za-z0-9]{8,}|\bBearer [A-Za-z0-9_.~+/=-]{8,}";

/// `text` without keys, the values of JSON fields that are named for a secret, and the logins and
/// queries of addresses, which may be signed. Unlike [`scrub`], it leaves questions and replies whole.
pub(super) fn without_credentials(text: &str, key: Option<&Key>) -> String {
    static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
        // What a group holds is kept.
        let kinds = [
            r#"((?:api[_-]?key|authorization|(?:access|auth|security)[_-]?token|secret|password|user_id)" *: *")(?u:[^"]+)"#,
            r#"(https?://)(?u:[^\s"/@]+@)"#,
            r#"([?&][a-z0-9_.-]+=)(?u:[^\s"&]+)"#,
            ANY_KEY,
        ];
        Regex::new(&format!("(?i-u){}", kinds.join("|")))
            .expect("the pattern is a constant, and a test compiles it")
    });
    let text =
        key.filter(|key| key.appears_in(text)).map_or_else(|| text.into(), |key| key.remove_from(text));
    CREDENTIALS.replace_all(&text, "${1}${2}${3}[removed]").into_owned()
}

/// A server's error text without keys, account ids, key hashes, links, addresses and paths.
pub(crate) fn scrub(text: &str, key: Option<&Key>) -> String {
    static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
        let kinds = [
            r#"https?:\\?/\\?/(?u:[^\s"'<>]+)"#,
            ANY_KEY,
            r"\b(?:user|org|acct|account|workspace|proj)[_-][A-Za-z0-9_-]{8,}",
            r#"\b(?:user|org|organization|account|workspace)_?id\\?["']? *[:=] *\\?["']?[A-Za-z0-9_.@-]+"#,
            r"\b[0-9a-f]{32,}\b|[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+\.[A-Za-z0-9.-]+",
            r"\b(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?::[0-9]+)?|\blocalhost:[0-9]+",
            &path_pattern(),
        ];
        Regex::new(&format!("(?i-u){}", kinds.join("|")))
            .expect("the pattern is a constant, and a test compiles it")
    });
    let text = key.map_or_else(|| text.to_owned(), |key| key.remove_from(text));
    PRIVATE.replace_all(&text, "[removed]").into_owned()
}

/// A path on any system. Its names may hold spaces, so where it ends is a guess that errs towards
/// taking too much: at a file's extension within a few words, or else before a word in lower case.
fn path_pattern() -> String {
    let (slash, letter) = (r"(?:\\*/|\\+)", r#"(?u:[^\s/\\"<>|:*?,;])"#);
    let word = format!(r#"{letter}*(?u:[^\s/\\"<>|:*?,;'`.)\]])"#);
    let folder = format!("{letter}+(?:,? +{letter}+){{0,5}}{slash}");
    let file = format!(
        r"(?:{letter}+ +){{0,4}}?{word}\.[a-z][a-z0-9]{{0,11}}\b(?:{word})?|{word}(?: +(?u-i:\p{{Lu}})(?:{word})?)*"
    );
    let root = format!(r"\b[A-Z]:{slash}|\B~{slash}|\B(?:\\*/|\\{{2,}}){word}{slash}");
    format!("(?:{root})(?:{folder})*(?:{file})?")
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
            (r"no file C:\Users\First Last\My Models\tiny one.gguf here".into(), "no file [removed] here"),
            (r#"{"at":"C:\\Users\\Zoë O'Neil\\a.gguf"}"#.into(), r#"{"at":"[removed]"}"#),
            ("'/home/josé garcía/模型/a.gguf': denied".into(), "'[removed]': denied"),
            (
                r"in D:/Users/First Last and \\lab\share\x; or ~/é.".into(),
                "in [removed] and [removed]; or [removed].",
            ),
            ("12 / 4 and/or 7/8 at /v1".into(), "12 / 4 and/or 7/8 at /v1"),
            ("acme/small is not a valid model ID".into(), "acme/small is not a valid model ID"),
        ] {
            assert_eq!(scrub(&text, None), clean);
        }
    }

    #[test]
    fn credentials_are_removed_and_arithmetic_is_not() {
        for (text, clean) in [
            (
                "https://me:pw@a.example/f?X-Sig=abc&t=1",
                "https://[removed]a.example/f?X-Sig=[removed]&t=[removed]",
            ),
            (r#"{"Authorization": "Basic dXNlcg=="}"#, r#"{"Authorization": "[removed]"}"#),
            (
                r#"{"x-api-key":"é1","token":"7"} hf_abcdefgh"#,
                r#"{"x-api-key":"[removed]","token":"7"} [removed]"#,
            ),
        ] {
            assert_eq!(without_credentials(text, None), clean);
        }
        let question = format!("What is {} /3/4? x=2", "9".repeat(40));
        assert_eq!(without_credentials(&question, None), question);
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
