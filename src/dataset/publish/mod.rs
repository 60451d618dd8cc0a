//! Adding batches to a dataset on the Hub, in one commit that takes nothing away.
//!
//! The Hub replaces files without asking. So the commit is planned against one head, and names that
//! head as its parent; if it does not clearly succeed, it is planned again from what is there then.

mod mirror;
mod outgoing;
mod plan;

use serde::Serialize;

use self::mirror::{Mirror, Tree};
use self::plan::Planner;
use super::Options;
use super::own_columns::Columns;
use super::snapshot::{BatchState, Snapshot};
use super::summary::Summary;
use crate::batch::{Damaged, Listing};
use crate::error::{Error, Result};
use crate::events::Listener;
use crate::hub::RepositoryName;
use crate::hub::upload::{Committed, Repository};

/// Where to publish.
pub(crate) struct Destination {
    pub(crate) repository: RepositoryName,
    /// Nothing may become public.
    pub(crate) private: bool,
    /// Without it, only the columns that the dataset has may go out.
    pub(crate) columns: Option<Columns>,
    /// Only read from the Hub.
    pub(crate) dry_run: bool,
}

/// What a publication did, or in a dry run would do.
#[derive(Debug, Serialize)]
pub(crate) struct Published {
    pub(crate) repository: String,
    pub(crate) url: String,
    pub(crate) dry_run: bool,
    pub(crate) created: bool,
    /// `None` if no commit was made.
    pub(crate) commit: Option<String>,
    pub(crate) batches: Vec<BatchState>,
    /// In the whole dataset.
    pub(crate) rows: u64,
    /// The paths in the repository that were written.
    pub(crate) files: Vec<String>,
    /// Their size together.
    pub(crate) bytes: u64,
    /// The batches that are left out.
    #[serde(skip)]
    pub(crate) damaged: Vec<Damaged>,
}

pub(crate) async fn publish(options: &Options, to: &Destination, listener: &Listener) -> Result<Published> {
    let repository = Repository::new(to.repository.clone(), listener.clone())?;
    let (mut snapshots, mut left_out) = (Vec::new(), Vec::new());
    let Listing { batches, damaged } = options.list()?;
    for batch in batches {
        let snapshot = Snapshot::take(batch)?;
        match snapshot.left_out(options.include_unfinished, listener) {
            Some(outcome) => left_out.push(outcome),
            None => snapshots.push(snapshot),
        }
    }
    if !to.dry_run {
        repository.require_token()?;
    }
    let folder = tempfile::tempdir().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
    let mirror = Mirror::new(&repository, to.repository.to_string(), folder.path());
    let mut planner = Planner::new(options, to.columns.as_ref(), mirror, listener);

    let (mut created, mut unclear, mut failures) = (None, None, 0);
    let (mut plan, commit) = loop {
        let head = repository.head().await?;
        let tree = match &head {
            Some(head) if to.private && !head.private => {
                return Err(Error::input(format!(
                    "{}: the dataset is public, so nothing was sent; make it private in its settings, or leave out --private",
                    repository.page
                )));
            }
            Some(head) => repository.files(&head.sha).await?,
            None if created.is_some() => {
                return Err(Error::failed(format!(
                    "{}: the dataset exists, but the token cannot see it; use one that may read and write it",
                    repository.page
                )));
            }
            None => Tree::new(),
        };
        let plan = planner.plan(&snapshots, &tree).await?;
        if plan.files.is_empty() {
            // If a commit's outcome was unclear, this shows that it was made.
            break unclear.map_or((plan, None), |earlier| (earlier, head.map(|head| head.sha)));
        }
        if to.dry_run {
            created = Some(head.is_none());
            break (plan, None);
        }
        if let Some(card) = plan.card.as_ref().filter(|_| created.is_none()) {
            repository.check_card(card).await?;
        }
        let Some(head) = head else {
            created = Some(repository.create(to.private).await?);
            continue;
        };
        match repository.commit(&head.sha, &plan.title(), &plan.files, failures).await? {
            Committed::Yes(commit) => break (plan, Some(commit)),
            Committed::Overtaken => {}
            Committed::Unclear => unclear = Some(plan),
        }
        failures += 1;
    };
    plan.batches.extend(left_out);
    plan.batches.sort_by(|a, b| a.batch_id.cmp(&b.batch_id));
    plan.batches.dedup_by(|a, b| a.batch_id == b.batch_id);
    Ok(Published {
        repository: to.repository.to_string(),
        url: repository.page.to_string(),
        dry_run: to.dry_run,
        created: created.unwrap_or(false),
        commit,
        batches: plan.batches,
        rows: plan.summaries.values().map(Summary::rows).sum(),
        bytes: plan.files.iter().map(|(_, content)| content.length).sum(),
        files: plan.files.into_iter().map(|(name, _)| name).collect(),
        damaged,
    })
}
