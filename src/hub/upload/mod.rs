//! A dataset's repository on the Hub: reading what it holds, and adding files in one commit.

mod commit;
mod content;
mod lfs;
mod request;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use reqwest::header::LINK;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::json;

pub(crate) use commit::Committed;
pub(crate) use content::{Content, Remote};

use super::Hub;
use crate::error::{Error, Result};
use crate::events::Listener;
use crate::http::{Fetched, Request};

const BRANCH: &str = "main";

/// `OWNER/NAME`, by the Hub's rules for both.
#[derive(Debug, Clone)]
pub(crate) struct RepositoryName {
    owner: String,
    name: String,
}

impl FromStr for RepositoryName {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let is_valid = |part: &str| {
            (1..=96).contains(&part.len())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
                && part.trim_matches(['-', '.']) == part
                && !(part.contains("--") || part.contains("..") || part.ends_with(".git"))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_valid(owner) && is_valid(name) => {
                Ok(Self { owner: owner.into(), name: name.into() })
            }
            _ => Err(
                "write OWNER/NAME, such as acme/arithmetic: letters and digits, with single - . or _ between them",
            ),
        }
    }
}

impl Display for RepositoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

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
    listener: Listener,
}

impl Repository {
    pub(crate) fn new(name: RepositoryName, listener: Listener) -> Result<Self> {
        Ok(Self { hub: Hub::from_env()?, name, listener })
    }

    pub(crate) fn require_token(&self) -> Result<()> {
        self.hub.token.as_ref().map(drop).ok_or_else(|| {
            Error::input(
                "there is no Hugging Face token; set HF_TOKEN to one that may write, or run `hf auth login`",
            )
        })
    }

    /// The dataset's page.
    pub(crate) fn page(&self) -> Url {
        self.url(&["datasets", &self.name.owner, &self.name.name])
    }

    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.hub.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    fn api(&self, route: &str, revision: &str) -> Url {
        self.url(&["api", "datasets", &self.name.owner, &self.name.name, route, revision])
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
        let reply = self.ask(task, request::post(self.url(&["api", "repos", "create"]), &body)).await?;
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
            self.ask("check the card", request::post(self.url(&["api", "validate-yaml"]), &body)).await?;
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
