//! Adding batches to a dataset on the Hub, in one commit that takes nothing away.
//!
//! The Hub replaces files without asking. So the commit is planned against one head, and names that
//! head as its parent; if it does not clearly succeed, it is planned again from what is there then.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use serde::Serialize;

use super::card::{self, Card};
use super::convert::convert;
use super::prefix::Prefix;
use super::snapshot::{BatchState, RawFile, Relation, Snapshot, State};
use super::summary::{Footer, LAYOUT, Summary};
use super::{BATCHES, CARD, DATA, Options, parquet_names, records_name, side_name, table_folder};
use crate::batch::{Batch, Damaged, GIT_RULES, JOURNAL, Listing, MANIFEST, OPERATIONS, keep_line_ends};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Listener};
use crate::files::write_bytes;
use crate::hub::RepositoryName;
use crate::hub::upload::{Committed, Content, Remote, Repository};
use crate::panics::contained;
use crate::text::counted;

/// Enough of a Parquet file's end to hold its footer, as a rule.
const TAIL: u64 = 64 << 10;
const READS_AT_ONCE: usize = 8;

/// Where to publish.
pub(crate) struct Destination {
    pub(crate) repository: RepositoryName,
    /// Nothing may become public.
    pub(crate) private: bool,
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

/// A commit on top of one head.
#[derive(Default)]
struct Plan {
    batches: Vec<BatchState>,
    files: Vec<(String, Content)>,
    summaries: BTreeMap<String, Summary>,
    card: Option<String>,
}

struct Planner<'a> {
    options: &'a Options,
    name: String,
    repository: &'a Repository,
    listener: &'a Listener,
    /// Holds the Parquet files, the card and any downloads. Raw batches are sent from where they are.
    folder: &'a Path,
    converted: HashMap<String, Summary>,
    /// By the hash of the file on the Hub.
    footers: HashMap<String, Footer>,
}

type Tree = BTreeMap<String, Remote>;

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
    let (name, converted, footers) = (to.repository.to_string(), HashMap::new(), HashMap::new());
    let mut planner = Planner {
        options,
        name,
        repository: &repository,
        listener,
        folder: folder.path(),
        converted,
        footers,
    };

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
        repository: planner.name,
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

impl Plan {
    fn title(&self) -> String {
        let count = |state| self.batches.iter().filter(|batch| batch.state == state).count();
        match (count(State::Added), count(State::Updated)) {
            (0, 0) => "Update the card".into(),
            (added, 0) => format!("Add {}", counted(added, "batch")),
            (0, updated) => format!("Update {}", counted(updated, "batch")),
            (added, updated) => format!("Add {} and update {updated}", counted(added, "batch")),
        }
    }
}

impl Planner<'_> {
    async fn plan(&mut self, snapshots: &[Snapshot], tree: &Tree) -> Result<Plan> {
        let card = match tree.get(CARD) {
            Some(file) => self.repository.read(file, 0..file.length).await?,
            None => Vec::new(),
        };
        let card = Card::read(&card, &self.place(CARD), "publish under another name")?;
        let mut plan = Plan::default();
        let folders = [false, true].map(|is_faulty| table_folder(DATA, is_faulty));
        let tables = tree.values().filter_map(|file| {
            Some((folders.iter().find_map(|folder| batch_in(folder, ".parquet", &file.path))?, file))
        });
        let tables: Vec<_> = tables.collect();
        self.fetch_footers(tables.iter().map(|(_, file)| *file)).await?;
        for &(id, file) in &tables {
            match self.footers[&file.hash].summary() {
                Some(summary) => _ = plan.summaries.insert(id.into(), summary.clone()),
                None if card.is_ours() => card::warn_of_stranger(&self.place(&file.path), self.listener),
                None => {
                    return Err(Error::input(format!(
                        "{}: llmcalc did not write it, and its rows would be mixed with the batches; publish under another name",
                        self.place(&file.path)
                    )));
                }
            }
        }
        for snapshot in snapshots {
            let state = self.add(snapshot, tree, &mut plan).await?;
            plan.batches.push(snapshot.outcome(state));
        }
        let raw = tree.keys().filter_map(|path| batch_in(BATCHES, ".jsonl", path));
        for id in raw.filter(|id| snapshots.iter().all(|snapshot| snapshot.batch.id != *id)) {
            let is_current = plan.summaries.get(id).map(|summary| summary.layout == LAYOUT);
            if !is_current.unwrap_or_else(|| tables.iter().any(|(other, _)| *other == id)) {
                self.derive(id, tree, &mut plan).await?;
            }
        }
        if !plan.summaries.is_empty() {
            plan.card =
                card.updated(&plan.summaries, self.options.license.as_ref(), Some(&self.name), self.listener);
        }
        // A clone of the dataset is then a folder like those that llmcalc makes.
        let git_rules = format!("{BATCHES}/{GIT_RULES}");
        if !tree.contains_key(&git_rules) && plan.batches.iter().any(|batch| batch.state == State::Added) {
            keep_line_ends(&self.folder.join(BATCHES), &[])?;
            plan.files.push((git_rules.clone(), self.staged(&git_rules)?));
        }
        if let Some(text) = &plan.card {
            write_bytes(&self.folder.join(CARD), text.as_bytes())?;
            plan.files.push((CARD.into(), self.staged(CARD)?));
        }
        Ok(plan)
    }

    /// Puts in the plan what the Hub lacks of one batch.
    async fn add(&mut self, snapshot: &Snapshot, tree: &Tree, plan: &mut Plan) -> Result<State> {
        let (id, mut raw) = (&snapshot.batch.id, Vec::new());
        let mut fuller = snapshot.missing().find(|name| tree.contains_key(name));
        for file in snapshot.files() {
            match self.relation(&file, tree).await? {
                Relation::Same => {}
                Relation::New | Relation::Grown => raw.push((file.name, content(file.content))),
                Relation::Behind => fuller = Some(file.name),
                Relation::Different => {
                    let why =
                        format!("it differs from {}, and is not its beginning", file.content.path.display());
                    return Err(self.refusal(&file.name, &why));
                }
            }
        }
        if let Some(name) = fuller {
            if !raw.is_empty() {
                return Err(self.refusal(
                    &name,
                    &format!("it has more than the {id} here, which in turn has what the Hub lacks"),
                ));
            }
            (self.listener)(Event::Note(&format!("The Hub has all of {id}, and more")));
            return Ok(State::Unchanged);
        }

        let tables = parquet_names(&snapshot.batch);
        let remote: Vec<_> = tables.iter().filter_map(|name| tree.get(name)).collect();
        let before = plan.files.len();
        plan.files.extend(raw);
        if remote.len() < tables.len() || !self.footers[&remote[0].hash].is_made_from(&snapshot.fingerprint) {
            self.fetch_footers(remote.iter().copied()).await?;
            let has_raw = tree.contains_key(&records_name(id));
            for file in &remote {
                self.footers[&file.hash]
                    .may_replace(snapshot, has_raw)
                    .map_err(|why| self.refusal(&file.path, why))?;
            }
            if !self.converted.contains_key(id) {
                self.converted.insert(id.clone(), convert(snapshot, self.folder, self.listener)?);
                // Converting blocks, so an interrupt is heard between batches.
                tokio::task::yield_now().await;
            }
            plan.summaries.insert(id.clone(), self.converted[id].clone());
            for name in &tables {
                plan.files.push((name.clone(), self.staged(name)?));
            }
        }
        Ok(match tree.contains_key(&tables[0]) {
            _ if plan.files.len() == before => State::Unchanged,
            true => State::Updated,
            false => State::Added,
        })
    }

    /// Plans the Parquet of a raw batch that is only on the Hub, and has none or an outdated one.
    async fn derive(&mut self, id: &str, tree: &Tree, plan: &mut Plan) -> Result<()> {
        let records = records_name(id);
        let names = [MANIFEST, OPERATIONS, JOURNAL].map(|name| side_name(id, name));
        for file in names.iter().chain([&records]).filter_map(|name| tree.get(name)) {
            self.repository.save(file, &self.folder.join(&file.path)).await?;
        }
        let added = async {
            let snapshot = Snapshot::take(Batch::open(&self.folder.join(&records))?)?;
            if snapshot
                .left_out(self.options.include_unfinished || plan.summaries.contains_key(id), self.listener)
                .is_none()
            {
                let state = self.add(&snapshot, tree, plan).await?;
                plan.batches.push(snapshot.outcome(state));
            }
            Ok::<_, Error>(())
        };
        match added.await {
            // What others put on the Hub does not hold up the batches here.
            Err(error) if error.kind() == ErrorKind::Input => {
                let why = error.to_string().replace(&format!("{}/", self.folder.display()), "");
                (self.listener)(Event::Warning(&format!("{} gets no Parquet: {why}", self.place(&records))));
                Ok(())
            }
            outcome => outcome,
        }
    }

    async fn relation(&self, file: &RawFile<'_>, tree: &Tree) -> Result<Relation> {
        let Some(remote) = tree.get(&file.name) else { return Ok(Relation::New) };
        let agree =
            file.could_match(remote.length) && self.repository.agree(&content(file.content), remote).await?;
        if agree {
            return Ok(file.relation(remote.length, true));
        }
        // Only the file itself can show that the difference is in its line ends.
        let path = self.folder.join("compared");
        self.repository.save(remote, &path).await?;
        Prefix::all(&path)?.map_or(Ok(Relation::Different), |copy| file.relation_to(copy))
    }

    async fn fetch_footers(&mut self, files: impl Iterator<Item = &Remote>) -> Result<()> {
        let unknown = files.filter(|file| !self.footers.contains_key(&file.hash));
        let reads = unknown.map(async |file| Ok::<_, Error>((file.hash.clone(), self.footer(file).await?)));
        let footers: Vec<_> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        self.footers.extend(footers);
        Ok(())
    }

    async fn footer(&self, file: &Remote) -> Result<Footer> {
        let mut wanted = TAIL.min(file.length);
        loop {
            let tail = Bytes::from(self.repository.read(file, file.length - wanted..file.length).await?);
            let mut reader = ParquetMetaDataReader::new();
            match contained(|| reader.try_parse_sized(&tail, file.length).and_then(|()| reader.finish())) {
                Some(Ok(metadata)) => return Footer::of(&metadata, &self.place(&file.path)),
                Some(Err(ParquetError::NeedMoreData(more)))
                    if (wanted + 1..=file.length).contains(&(more as u64)) =>
                {
                    wanted = more as u64;
                }
                // Files arrive on the Hub whole, so this is no damaged file of llmcalc's.
                _ => return Ok(Footer::Foreign),
            }
        }
    }

    fn staged(&self, name: &str) -> Result<Content> {
        let path = self.folder.join(name);
        let length = path.metadata().map_err(|cause| Error::reading(&path, cause))?.len();
        Ok(Content { path, length })
    }

    fn place(&self, path: &str) -> String {
        format!("{path} in {}", self.name)
    }

    fn refusal(&self, path: &str, why: &str) -> Error {
        Error::input(format!(
            "{}: {why}. Nothing was published; move that batch out of {}, or if it is another batch of the same id, `llmcalc merge` it into a download of the dataset",
            self.place(path),
            self.options.batches.display()
        ))
    }
}

/// The batch that `path` is named after, if it is a visible file in `folder` with this ending.
fn batch_in<'a>(folder: &str, ending: &str, path: &'a str) -> Option<&'a str> {
    let id = path.strip_prefix(folder)?.strip_prefix('/')?.strip_suffix(ending)?;
    (!id.is_empty() && !id.starts_with('.') && !id.contains(['/', '\\'])).then_some(id)
}

fn content(prefix: &Prefix) -> Content {
    Content { path: prefix.file().into(), length: prefix.length }
}
