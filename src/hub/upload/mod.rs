//! A dataset's repository on the Hub: reading what it holds, and adding files in one commit.

mod commit;
mod content;
mod lfs;
mod request;

use std::collections::BTreeMap;

use reqwest::header::LINK;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;

pub(crate) use commit::Committed;
pub(crate) use content::{Content, Remote};

use super::{Hub, RepositoryName};
use crate::error::{Error, Result};
use crate::events::Listener;
use crate::http::{Fetched, Request};

const BRANCH: &str = "main";

/// The newest commit of a repository.
#[derive(Deserialize)]
pub(crate) struct Head {
    pub(crate) sha: String,
    #[serde(default)]
    pub(crate) private: bool,
}

/// A dataset's repository, which may not exist yet.
pub(crate) struct Repository {
    hub: Hub,
    name: RepositoryName,
    /// The dataset's address in a browser.
    pub(crate) page: Url,
    listener: Listener,
}

impl Repository {
    pub(crate) fn new(name: RepositoryName, listener: Listener) -> Result<Self> {
        let hub = Hub::from_env()?;
        Ok(Self { page: hub.url(["datasets", &name.owner, &name.name]), hub, name, listener })
    }

    pub(crate) fn require_token(&self) -> Result<()> {
        self.hub.token.as_ref().map(drop).ok_or_else(|| {
            Error::input(
                "there is no Hugging Face token; set HF_TOKEN to one that may write, or run `hf auth login`",
            )
        })
    }

    fn api(&self, route: &str, revision: &str) -> Url {
        self.hub.url(["api", "datasets", &self.name.owner, &self.name.name, route, revision])
    }

    /// `None` if there is no such repository, or none that the token may see.
    pub(crate) async fn head(&self) -> Result<Option<Head>> {
        let task = "find the dataset";
        let reply = self.ask(task, Request::new(Method::GET, self.api("revision", BRANCH))).await?;
        match reply.status {
            StatusCode::UNAUTHORIZED | StatusCode::NOT_FOUND => Ok(None),
            _ => self.json(task, &reply).map(Some),
        }
    }

    /// Returns whether it was created, which it is not if it has come to exist meanwhile.
    pub(crate) async fn create(&self, private: bool) -> Result<bool> {
        let task = "create the dataset";
        let mut body = json!({"name": self.name.name, "organization": self.name.owner, "type": "dataset"});
        if private {
            body["visibility"] = "private".into();
        }
        let reply = self.ask(task, request::post(self.hub.url(["api", "repos", "create"]), &body)).await?;
        match reply.status.as_u16() {
            409 => Ok(false),
            401..=403 if self.head().await?.is_some() => Ok(false),
            _ => self.expect_success(task, &reply).map(|()| true),
        }
    }

    /// Every file at `commit`, by its path.
    pub(crate) async fn files(&self, commit: &str) -> Result<BTreeMap<String, Remote>> {
        let task = "list the dataset's files";
        let mut first = self.api("tree", commit);
        first.set_query(Some("recursive=true"));
        let (mut files, mut pages) = (BTreeMap::new(), vec![first]);
        loop {
            let url = &pages[pages.len() - 1];
            let reply = self.ask(task, Request::new(Method::GET, url.clone())).await?;
            let entries: Vec<content::TreeEntry> = self.json(task, &reply)?;
            files.extend(
                entries
                    .into_iter()
                    .filter_map(|entry| entry.file(commit))
                    .map(|file| (file.path.clone(), file)),
            );
            match next_page(&reply, url) {
                Some(next) if pages.contains(&next) => {
                    return Err(self.failure(task, "its pages go round in a circle"));
                }
                Some(next) => pages.push(next),
                None => return Ok(files),
            }
        }
    }

    /// Fails if the Hub would refuse a commit with this card, which is best known before the upload.
    pub(crate) async fn check_card(&self, card: &str) -> Result<()> {
        let body = json!({"content": card, "repoType": "dataset"});
        let reply =
            self.ask("check the card", request::post(self.hub.url(["api", "validate-yaml"]), &body)).await?;
        if reply.status != StatusCode::BAD_REQUEST {
            return Ok(());
        }
        Err(Error::input(format!(
            "the Hub does not accept the card: {}; correct --license, or the top of the dataset's README.md",
            self.complaint(&reply)
        )))
    }
}

fn next_page(reply: &Fetched, current: &Url) -> Option<Url> {
    let headers = reply.headers.get_all(LINK).into_iter().filter_map(|value| value.to_str().ok());
    let mut links = headers.flat_map(|header| header.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, attributes)| attributes.replace('"', "").contains("rel=next"))?;
    current.join(target).ok()
}
