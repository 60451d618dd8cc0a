//! The name of a repository.

use std::fmt::{self, Display};
use std::str::FromStr;

/// `OWNER/NAME`, by the Hub's rules for both.
#[derive(Debug, Clone)]
pub(crate) struct RepositoryName {
    pub(super) owner: String,
    pub(super) name: String,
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
