//! Asking round after round. Each round follows from the answers to those before it, so a search that is run again
//! finds the rounds that it has had in the folder, and goes on after them.

use std::path::Path;
use std::sync::Arc;

use super::rounds::{ROUND, Tally};
use crate::analysis::{self, Answers, Options, Sources};
use crate::batch::{self, Batch, Manifest, Mode};
use crate::error::Result;
use crate::operations::{Operation, positional_id};
use crate::run::{Destination, Estimate, Outcome, Repeat, Run, Runner, Selected, Wanted};
use crate::spec::{Limits, Search, Spec};
use crate::study::read_stored;

/// The searches of a study: one for each draft of its run.
pub(in crate::study) struct Searches {
    search: Search,
    /// It says how answers are judged between rounds.
    spec: Arc<Spec>,
    tracks: Vec<Track>,
}

/// How far one search has come.
struct Track {
    mode: Mode,
    /// How many questions its calls allow for each operator, however each one goes.
    most: usize,
    tally: Tally,
    round: u32,
    /// The questions of that round; none once the search is done.
    wanted: Wanted,
    /// Those of the rounds before.
    answered: Vec<Operation>,
}

fn most_questions(search: &Search, manifest: &Manifest, mode: Mode) -> usize {
    (search.calls / manifest.settings.most_calls(mode)).max(1)
}

impl Searches {
    pub(in crate::study) fn new(search: Search, spec: Arc<Spec>, run: &Run) -> Result<Self> {
        let mut tracks = Vec::new();
        for manifest in run.drafts.iter().map(|draft| &draft.manifest) {
            let mode = manifest.settings.modes.each().next().unwrap_or(Mode::LlmOnly);
            let (most, mut tally) = (most_questions(&search, manifest, mode), Tally::new(&search));
            let wanted = Wanted::new(tally.opening(&search, most.min(ROUND[0]))?);
            tracks.push(Track { mode, most, tally, round: 1, wanted, answered: Vec::new() });
        }
        Ok(Self { search, spec, tracks })
    }

    /// Questions such as it may ask, of every length.
    pub(in crate::study) fn examples(&self) -> Result<Vec<Operation>> {
        Tally::new(&self.search).opening(&self.search, self.search.calls.min(1000))
    }

    /// Goes on to the round after the present one of the search at `index`, if the folder has its answers.
    fn advance(&mut self, run: &mut Run, index: usize) -> Result<bool> {
        let track = &mut self.tracks[index];
        if track.wanted.operations.is_empty() {
            return Ok(false);
        }
        // A retry would change the rounds that were chosen without it.
        let Some(selected) = run.inventory.select(&run.drafts[index].manifest, &mut track.wanted, false)?
        else {
            return Ok(false);
        };
        let sources = Sources::selected(vec![selected], run.inventory.catalog.clone(), self.spec.clone());
        let answers = analysis::judge(&sources, &Options::default())?;
        for (_, group, _) in answers.all() {
            track.tally.count(&self.search, &answers, group);
        }
        track.answered.extend(track.wanted.operations.iter().cloned());
        track.wanted = Wanted::new(track.tally.next(&self.search, track.most)?);
        track.round += 1;
        Ok(true)
    }

    /// Passes over the rounds that the folder has, unless everything is to be asked anew.
    fn catch_up(&mut self, run: &mut Run, index: usize) -> Result<()> {
        while run.repeat == Repeat::Fill && self.advance(run, index)? {}
        Ok(())
    }

    /// What it costs if every search takes all its calls.
    pub(in crate::study) fn estimate(&mut self, run: &mut Run) -> Result<Estimate> {
        let (mut estimate, examples) = (Estimate::default(), self.examples()?);
        for index in 0..self.tracks.len() {
            self.catch_up(run, index)?;
            let track = &self.tracks[index];
            let (all, reused) = (track.most * self.search.operators.len(), track.answered.len());
            let mut lacking = [0; 2];
            if !track.wanted.operations.is_empty() {
                lacking[track.mode as usize] = all.saturating_sub(reused);
            }
            run.add_to(&mut estimate, index, &examples, lacking, reused);
            estimate.operations = estimate.operations.max(all as u64);
        }
        Ok(estimate)
    }

    pub(in crate::study) async fn ask(&mut self, runner: &mut Runner, run: &mut Run) -> Result<Vec<Outcome>> {
        let all = 0..self.tracks.len();
        all.clone().try_for_each(|index| self.catch_up(run, index))?;
        // A search that was begun must be known for unfinished under its present study, whenever it is stopped.
        all.clone().try_for_each(|index| self.edit(run, index))?;

        // First rounds that are the same go together, so that a resume finds every model.
        let (mut outcomes, mut stopped) = (Vec::new(), Vec::new());
        let mut beginning: Vec<_> = all.clone().filter(|index| self.tracks[*index].round == 1).collect();
        while let Some(first) = beginning.first().copied() {
            let opening = self.tracks[first].wanted.operations.clone();
            let alike: Vec<_> =
                beginning.extract_if(.., |index| self.tracks[*index].wanted.operations == opening).collect();
            let round = run.ask(runner, &alike, &mut self.tracks[first].wanted).await?;
            let has_stopped = round.iter().any(|outcome| outcome.stopped.is_some());
            outcomes.extend(round);
            for index in alike {
                let model = &run.drafts[index].manifest.model.name;
                let is_failing = has_stopped
                    && outcomes.iter().any(|it| it.stopped.is_some() && it.progress.model == *model);
                if is_failing || !self.advance(run, index)? {
                    stopped.push(index);
                }
            }
        }
        for index in all.filter(|index| !stopped.contains(index)) {
            self.catch_up(run, index)?;
            while !runner.control.was_interrupted() && !self.tracks[index].wanted.operations.is_empty() {
                run.drafts[index].manifest.round = Some(self.tracks[index].round);
                let round = run.ask(runner, &[index], &mut self.tracks[index].wanted).await?;
                let has_stopped = round.iter().any(|outcome| outcome.stopped.is_some());
                outcomes.extend(round);
                if has_stopped || !self.advance(run, index)? {
                    break;
                }
                self.catch_up(run, index)?;
            }
        }
        Ok(outcomes)
    }

    /// Keeps an edit of the study for the rounds that the search at `index` has had.
    fn edit(&self, run: &mut Run, index: usize) -> Result<()> {
        let mut answered = self.tracks[index].all_questions(false);
        if answered.operations.is_empty() { Ok(()) } else { run.edit(&[index], &mut answered) }
    }

    pub(in crate::study) fn selection(&self, run: &mut Run) -> Result<Vec<Selected>> {
        self.tracks
            .iter()
            .enumerate()
            .map(|(index, track)| run.select(index, &mut track.all_questions(true)))
            .collect()
    }
}

impl Track {
    fn all_questions(&self, with_present_round: bool) -> Wanted {
        let present = if with_present_round { &self.wanted.operations[..] } else { &[] };
        let all = self.answered.iter().chain(present).enumerate();
        Wanted::new(
            all.map(|(index, operation)| Operation { id: positional_id(index), ..operation.clone() })
                .collect(),
        )
    }
}

/// For each search in `answers` that has rounds left: the index of its last batch, and its setup's label.
pub(in crate::study) fn unfinished_in(answers: &Answers) -> Vec<(usize, &str)> {
    let mut unfinished = Vec::new();
    for (_, group, setup) in answers.all().filter(|(.., setup)| setup.is_adaptive()) {
        let Some(Ok(Some(search))) = setup.study.as_ref().map(|study| study.search()) else { continue };
        let most = (search.calls / setup.most_calls[group.mode as usize]).max(1);
        if Tally::of(&search, answers, group).next(&search, most).is_ok_and(|round| !round.is_empty()) {
            unfinished.extend(Answers::last_batch(group).map(|batch| (batch, &*setup.label)));
        }
    }
    unfinished
}

/// The last batch of each search among `batches` that has rounds left, with its study.
pub(crate) fn unfinished_searches(batches: &[Batch]) -> Result<Vec<(Batch, Arc<Spec>)>> {
    let rounds = batches
        .iter()
        .filter(|batch| batch.manifest.as_ref().is_some_and(|manifest| manifest.round.is_some()));
    let sources = Sources::of(rounds.cloned().collect(), read_stored)?;
    let answers = analysis::judge(&sources, &Options::default())?;
    let last = unfinished_in(&answers).into_iter().map(|(index, _)| index);
    Ok(last
        .filter_map(|index| Some((sources.batches[index].clone(), sources.studies[index].clone()?)))
        .collect())
}

/// Asks the remaining rounds of the searches in `folder` whose last batch `is_wanted`.
pub(crate) async fn finish_searches(
    runner: &mut Runner,
    folder: &Path,
    is_wanted: impl Fn(&Manifest) -> bool,
    destination: &Destination,
    limits: Limits,
) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for (batch, spec) in unfinished_searches(&batch::list(folder)?.batches)? {
        let (true, Some(search)) = (is_wanted(batch.own_manifest()?), spec.search()?) else { continue };
        if runner.control.was_interrupted() {
            break;
        }
        let local = batch.local()?;
        let limits = Limits { max_cost: limits.max_cost.or(local.max_cost), ..local.limits(limits) };
        let mut run = Run::new(folder, limits, Repeat::Fill, false, local.source)?;
        match run.add_again(runner, &batch, destination).await {
            Ok(draft) => draft.manifest.round = Some(1),
            Err(error) => {
                outcomes.push(Outcome::unreached(&batch, &error));
                continue;
            }
        }
        let mut searches = Searches::new(search, spec, &run)?;
        let estimate = searches.estimate(&mut run)?;
        if estimate.is_paid() {
            runner.open("The rest of the search makes at most", &estimate, run.has_cap()).await?;
        }
        outcomes.extend(searches.ask(runner, &mut run).await?);
    }
    Ok(outcomes)
}
