//! Planning a commit on top of one head: what the Hub lacks of each batch, and the card.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::mirror::{Holdings, Mirror, Tree, named_in, raw_batches};
use super::outgoing::Outgoing;
use crate::batch::{Batch, GIT_RULES, keep_line_ends};
use crate::dataset::card::{self, Card};
use crate::dataset::convert::convert;
use crate::dataset::description::Describer;
use crate::dataset::own_columns::Columns;
use crate::dataset::prefix::Prefix;
use crate::dataset::snapshot::{BatchState, RawFile, Relation, Snapshot, State};
use crate::dataset::summary::{LAYOUT, Summary};
use crate::dataset::{BATCHES, CARD, DATA, Options, parquet_names, records_name, table_folder};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Listener};
use crate::files::write_bytes;
use crate::hub::upload::Content;
use crate::text::counted;

/// A commit on top of one head.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) batches: Vec<BatchState>,
    pub(super) files: Vec<(String, Content)>,
    pub(super) summaries: BTreeMap<String, Summary>,
    pub(super) card: Option<String>,
}

pub(super) struct Planner<'a> {
    options: &'a Options,
    columns: Option<&'a Columns>,
    listener: &'a Listener,
    /// Its folder also gets the Parquet files and the card. Raw batches are sent from where they are.
    hub: Mirror<'a>,
    describer: Describer,
    converted: HashMap<String, Summary>,
}

impl Plan {
    pub(super) fn title(&self) -> String {
        let count = |state| self.batches.iter().filter(|batch| batch.state == state).count();
        match (count(State::Added), count(State::Updated)) {
            (0, 0) => "Update the card".into(),
            (added, 0) => format!("Add {}", counted(added, "batch")),
            (0, updated) => format!("Update {}", counted(updated, "batch")),
            (added, updated) => format!("Add {} and update {updated}", counted(added, "batch")),
        }
    }
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        options: &'a Options,
        columns: Option<&'a Columns>,
        hub: Mirror<'a>,
        listener: &'a Listener,
    ) -> Self {
        Self {
            options,
            columns,
            listener,
            hub,
            describer: Describer::new(&[], &[]),
            converted: HashMap::new(),
        }
    }

    pub(super) async fn plan(&mut self, snapshots: &[Snapshot], tree: &Tree) -> Result<Plan> {
        let card = match tree.get(CARD) {
            Some(file) => self.hub.repository.read(file, 0..file.length).await?,
            None => Vec::new(),
        };
        let card = Card::read(&card, &self.hub.place(CARD), "publish under another name")?;
        let mut plan = Plan::default();
        let strangers = self.read_summaries(&card, tree, &mut plan).await?;
        let holdings = self.hub.holdings(tree, snapshots, &self.options.batches, &plan.summaries).await?;
        let scratch = self.hub.folder.join("outgoing");
        let outgoing = Outgoing::new(snapshots, &self.options.batches, &holdings, self.columns, &scratch)?;
        for (path, name) in outgoing.editions.iter().flat_map(|edition| edition.files()) {
            plan.files.push((format!("{BATCHES}/{name}"), whole(&path)?));
        }
        self.add_all(&outgoing, &holdings, strangers, tree, &mut plan).await?;
        if !plan.summaries.is_empty() {
            plan.card = card.updated(
                &plan.summaries,
                self.options.license.as_ref(),
                Some(&self.hub.name),
                self.listener,
            );
        }
        // A clone of the dataset is then a folder like those that llmcalc makes.
        let git_rules = format!("{BATCHES}/{GIT_RULES}");
        if !tree.contains_key(&git_rules) && plan.batches.iter().any(|batch| batch.state == State::Added) {
            keep_line_ends(&self.hub.folder.join(BATCHES), &[])?;
            plan.files.push((git_rules.clone(), self.staged(&git_rules)?));
        }
        if let Some(text) = &plan.card {
            write_bytes(&self.hub.folder.join(CARD), text.as_bytes())?;
            plan.files.push((CARD.into(), self.staged(CARD)?));
        }
        Ok(plan)
    }

    /// Puts the summaries of the Hub's Parquet files in the plan. Returns the names of those that are not llmcalc's.
    async fn read_summaries(&mut self, card: &Card, tree: &Tree, plan: &mut Plan) -> Result<HashSet<String>> {
        let folders = [false, true].map(|is_faulty| table_folder(DATA, is_faulty));
        let tables = tree.values().filter_map(|file| {
            Some((folders.iter().find_map(|folder| named_in(folder, ".parquet", &file.path))?, file))
        });
        let (tables, mut strangers) = (Vec::from_iter(tables), HashSet::new());
        self.hub.fetch_footers(tables.iter().map(|(_, file)| *file)).await?;
        for (id, file) in tables {
            let place = self.hub.place(&file.path);
            if let Some(summary) = self.hub.footers[&file.hash].summary() {
                plan.summaries.insert(id.into(), summary.clone());
            } else if card.is_ours() {
                card::warn_of_stranger(&place, self.listener);
                strangers.insert(id.into());
            } else {
                return Err(Error::input(format!(
                    "{place}: llmcalc did not write it, and its rows would be mixed with the batches; publish under another name"
                )));
            }
        }
        Ok(strangers)
    }

    /// Plans the batches here, and the Parquet of the Hub's others where that is missing or outdated. Those whose
    /// ids are `settled` are left as they are.
    async fn add_all(
        &mut self,
        outgoing: &Outgoing,
        holdings: &Holdings,
        mut settled: HashSet<String>,
        tree: &Tree,
        plan: &mut Plan,
    ) -> Result<()> {
        let (batches, editions) = (outgoing.dataset_batches(holdings), outgoing.dataset_editions(holdings));
        self.describer = Describer::new(&batches, &editions);
        let mut behind = Vec::new();
        for snapshot in &outgoing.snapshots {
            match self.add(snapshot, tree, plan).await? {
                Some(state) => {
                    plan.batches.push(snapshot.outcome(state));
                    settled.insert(snapshot.batch.id.clone());
                }
                None => behind.push(snapshot.outcome(State::Unchanged)),
            }
        }
        let mut outdated = Vec::new();
        for id in raw_batches(tree).filter(|id| !settled.contains(*id)) {
            let now = batches.iter().find(|batch| batch.id == id).map(|batch| self.describer.describe(batch));
            let is_current = |summary: &Summary| {
                let has_all_edits =
                    now.is_none_or(|now| now.is_ok_and(|now| now.has_edits_of(&summary.description)));
                summary.layout == LAYOUT && has_all_edits
            };
            if !plan.summaries.get(id).is_some_and(is_current) {
                outdated.push((id, self.hub.save_batch(id, tree).await?));
            }
        }
        if !outdated.is_empty() {
            // Their journals may name their models' versions.
            self.describer = Describer::new(&batches, &editions);
        }
        for (id, records) in outdated {
            self.derive(id, &records, tree, plan).await?;
        }
        plan.batches.extend(behind);
        Ok(())
    }

    /// Puts in the plan what the Hub lacks of one batch. `None` if the Hub has more of it.
    async fn add(&mut self, snapshot: &Snapshot, tree: &Tree, plan: &mut Plan) -> Result<Option<State>> {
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
            return Ok(None);
        }

        let tables = parquet_names(&snapshot.batch);
        let remote: Vec<_> = tables.iter().filter_map(|name| tree.get(name)).collect();
        let before = plan.files.len();
        plan.files.extend(raw);
        let description = self.describer.describe(&snapshot.batch)?;
        if remote.len() < tables.len()
            || !self.hub.footers[&remote[0].hash].is_made_from(snapshot, &description)
        {
            self.hub.fetch_footers(remote.iter().copied()).await?;
            let has_raw = tree.contains_key(&records_name(id));
            for file in &remote {
                self.hub.footers[&file.hash]
                    .may_replace(snapshot, has_raw)
                    .map_err(|why| self.refusal(&file.path, why))?;
            }
            if !self.converted.get(id).is_some_and(|summary| summary.is_made_from(snapshot, &description)) {
                self.converted
                    .insert(id.clone(), convert(snapshot, &description, self.hub.folder, self.listener)?);
                // Converting blocks, so an interrupt is heard between batches.
                tokio::task::yield_now().await;
            }
            plan.summaries.insert(id.clone(), self.converted[id].clone());
            for name in &tables {
                plan.files.push((name.clone(), self.staged(name)?));
            }
        }
        Ok(Some(match tree.contains_key(&tables[0]) {
            _ if plan.files.len() == before => State::Unchanged,
            true => State::Updated,
            false => State::Added,
        }))
    }

    /// Plans the Parquet of a batch on the Hub, whose copy is at `records`.
    async fn derive(&mut self, id: &str, records: &Path, tree: &Tree, plan: &mut Plan) -> Result<()> {
        let added = async {
            let snapshot = Snapshot::take(Batch::open(records)?)?;
            let include_unfinished = self.options.include_unfinished || plan.summaries.contains_key(id);
            if snapshot.left_out(include_unfinished, self.listener).is_none() {
                let state = self.add(&snapshot, tree, plan).await?;
                plan.batches.extend(state.map(|state| snapshot.outcome(state)));
            }
            Ok::<_, Error>(())
        };
        match added.await {
            // What others put on the Hub does not hold up the batches here.
            Err(error) if error.kind() == ErrorKind::Input => {
                let why = error.to_string().replace(&format!("{}/", self.hub.folder.display()), "");
                (self.listener)(Event::Warning(&format!(
                    "{} gets no Parquet: {why}",
                    self.hub.place(&records_name(id))
                )));
                Ok(())
            }
            outcome => outcome,
        }
    }

    async fn relation(&self, file: &RawFile<'_>, tree: &Tree) -> Result<Relation> {
        let Some(remote) = tree.get(&file.name) else { return Ok(Relation::New) };
        let agree = file.could_match(remote.length)
            && self.hub.repository.agree(&content(file.content), remote).await?;
        if agree {
            return Ok(file.relation(remote.length, true));
        }
        // Only the file itself can show that the difference is in its line ends.
        let path = self.hub.folder.join("compared");
        self.hub.repository.save(remote, &path).await?;
        Prefix::all(&path)?.map_or(Ok(Relation::Different), |copy| file.relation_to(copy))
    }

    fn staged(&self, name: &str) -> Result<Content> {
        whole(&self.hub.folder.join(name))
    }

    fn refusal(&self, path: &str, why: &str) -> Error {
        Error::input(format!(
            "{}: {why}. Nothing was published; move that batch out of {}, or if it is another batch of the same id, `llmcalc merge` it into a download of the dataset",
            self.hub.place(path),
            self.options.batches.display()
        ))
    }
}

fn content(prefix: &Prefix) -> Content {
    Content { path: prefix.file().into(), length: prefix.length }
}

fn whole(path: &Path) -> Result<Content> {
    let length = path.metadata().map_err(|cause| Error::reading(path, cause))?.len();
    Ok(Content { path: path.into(), length })
}
