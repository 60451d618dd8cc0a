//! Adding files to a repository in one commit.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::lfs::Object;
use super::request::{PATIENCE, post};
use super::{BRANCH, Content, Repository};
use crate::error::{Error, Result};
use crate::events::Event;
use crate::http::Request;
use crate::hub::MAX_REPLY;
use crate::hub::retry::TransientError;

const FILES_AT_ONCE: usize = 256;
/// The most that the Hub takes inside one commit, as opposed to through its storage.
const MAX_INLINE: u64 = 1_000_000_000;

/// How a commit ended.
pub(crate) enum Committed {
    /// With the commit's id.
    Yes(String),
    /// Another commit came first, so this one was not made.
    Overtaken,
    /// It may have been made or not.
    Unclear,
}

#[derive(Deserialize)]
struct Modes {
    files: Vec<Mode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mode {
    path: String,
    upload_mode: String,
    #[serde(default)]
    should_ignore: bool,
}

impl Repository {
    /// Commits `files` on top of `parent`, replacing any at their paths. `failures` counts the
    /// earlier tries. Unless it succeeded, the time that the Hub asked for has passed on return.
    pub(crate) async fn commit(
        &self,
        parent: &str,
        summary: &str,
        files: &[(String, Content)],
        failures: u32,
    ) -> Result<Committed> {
        let (mut inline, mut large) = (Vec::new(), Vec::new());
        for group in files.chunks(FILES_AT_ONCE) {
            for ((name, content), is_large) in group.iter().zip(self.which_are_large(group).await?) {
                match is_large {
                    true => large.push(Object { name, content, sha256: content.sha256()? }),
                    false => inline.push((name, content)),
                }
            }
        }
        if inline.iter().map(|(_, content)| content.length).sum::<u64>() > MAX_INLINE {
            return Err(Error::input(
                "the small files come to more than the 1 GB that a commit takes; publish some of the batches first, from a folder of their own",
            ));
        }
        self.store(&large).await?;

        let line = |key: &str, value: Value| format!("{}\n", json!({"key": key, "value": value}));
        let mut body = line("header", json!({"summary": summary, "description": "", "parentCommit": parent}));
        for (name, content) in inline {
            body += &format!(
                r#"{{"key":"file","value":{{"path":{},"encoding":"base64","content":""#,
                json!(name)
            );
            content.each_chunk(content.length, |chunk| BASE64.encode_string(chunk, &mut body))?;
            body += "\"}}\n";
        }
        for Object { name, content, sha256 } in large {
            body += &line(
                "lfsFile",
                json!({"path": name, "algo": "sha256", "oid": sha256, "size": content.length}),
            );
        }
        self.send_commit(body, failures).await
    }

    async fn send_commit(&self, body: String, failures: u32) -> Result<Committed> {
        let task = "commit";
        (self.listener)(Event::Note("Committing"));
        let deadline = PATIENCE + Duration::from_secs(body.len() as u64 / 50_000);
        let request =
            Request::new(Method::POST, self.api("commit", BRANCH)).body("application/x-ndjson", body);
        let attempt = self.hub.http.fetch(request, self.hub.token.as_ref(), MAX_REPLY, deadline).await;
        let outcome = match &attempt {
            Ok(reply) if matches!(reply.status.as_u16(), 409 | 412) => Committed::Overtaken,
            Ok(reply) if !self.may_pass(reply) && !reply.status.is_server_error() => {
                self.expect_success(task, reply)?;
                match serde_json::from_slice::<Value>(&reply.body).unwrap_or_default()["commitOid"].as_str() {
                    Some(id) => return Ok(Committed::Yes(id.into())),
                    None => Committed::Unclear,
                }
            }
            _ => Committed::Unclear,
        };
        let transient =
            attempt.as_ref().map_or_else(TransientError::unanswered, |reply| self.transient(reply));
        self.retries(task).wait(transient, failures + 1).await.map(|()| outcome)
    }

    /// The Hub decides which files go through its storage.
    async fn which_are_large(&self, files: &[(String, Content)]) -> Result<Vec<bool>> {
        let task = "prepare the upload";
        let describe = |(name, content): &(String, Content)| {
            let mut sample = String::new();
            content.each_chunk(content.length.min(512), |chunk| BASE64.encode_string(chunk, &mut sample))?;
            Ok(json!({"path": name, "size": content.length, "sample": sample}))
        };
        let body = json!({"files": files.iter().map(describe).collect::<Result<Vec<_>>>()?});
        let modes: Modes =
            self.json(task, &self.ask(task, post(self.api("preupload", BRANCH), &body)).await?)?;
        let is_large =
            |(name, content): &(String, Content)| match modes.files.iter().find(|mode| mode.path == *name) {
                Some(mode) if mode.should_ignore => {
                    Err(self.failure(task, &format!("its .gitignore leaves out {name}; remove that rule")))
                }
                Some(mode) => Ok(mode.upload_mode == "lfs" && content.length > 0),
                None => Err(self.failure(
                    task,
                    &format!("the Hub did not say how to send {name}; run the same command again later"),
                )),
            };
        files.iter().map(is_large).collect()
    }
}
