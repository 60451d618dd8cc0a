//! A study: from its file to what is asked, and to how the answers are scored.

use std::path::{Path, PathBuf};

use super::file::{Analysis, File, Source};
use super::limit::{MAX_DIGITS, Search};
use super::questions::{Shared, operators, within};
use crate::analysis::{Options, Scoring};
use crate::batch::{Modes, OPERATIONS, Prompts, Settings};
use crate::error::{Error, Result};
use crate::operations::{Operation, Operator, ReadOptions, generate, positional_id};
use crate::prompt;
use crate::reply::Rule;
use crate::report::sections::FIGURES;
use crate::run::{Plan, Repeat, default_settings};
use crate::text::excerpt;

/// The built-in studies, by name.
pub(crate) const BUILT_IN: [(&str, &str); 8] = [
    ("tables", include_str!("../../studies/tables.toml")),
    ("whitespace", include_str!("../../studies/whitespace.toml")),
    ("digits", include_str!("../../studies/digits.toml")),
    ("prompts", include_str!("../../studies/prompts.toml")),
    ("languages", include_str!("../../studies/languages.toml")),
    ("bases", include_str!("../../studies/bases.toml")),
    ("limit", include_str!("../../studies/limit.toml")),
    ("trust", include_str!("../../studies/trust.toml")),
];

/// The most combinations of settings, which is far more than anyone means to pay for.
const MAX_SWEEP: usize = 200;

pub(crate) struct Study {
    pub(crate) name: String,
    pub(crate) file: File,
    /// As it was written.
    pub(crate) text: String,
    /// What messages call it.
    path: PathBuf,
}

impl Study {
    /// The built-in study `name`, or the one in the file at that path.
    pub(crate) fn open(name: &str) -> Result<Self> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(own, _)| *own == name) {
            return Self::parse(text, name.as_ref());
        }
        if !Path::new(name).exists() {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!(
                "{name}: there is no such study or file; name a TOML file, or one of {names}"
            )));
        }
        let bytes = std::fs::read(name).map_err(|cause| Error::reading(name.as_ref(), cause))?;
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Self::parse(&text, name.as_ref()),
            _ => Err(Error::input(format!("{name}: the file is not UTF-8; save it as that"))),
        }
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        let file: File = toml::from_str(text).map_err(|cause| {
            let line = 1 + text
                .bytes()
                .take(cause.span().map_or(0, |span| span.start))
                .filter(|byte| *byte == b'\n')
                .count();
            Error::input(format!("{}:{line}: {}", path.display(), excerpt(cause.message(), 600)))
        })?;
        let name = file.name.clone().unwrap_or_else(|| crate::batch::stem(path));
        let study = Self { name, file, text: text.into(), path: path.into() };
        study.scoring()?;
        Ok(study)
    }

    /// Names the line of the `index`th `key` in an error.
    fn at<T>(&self, (key, index): (&str, usize), outcome: Result<T>) -> Result<T> {
        let is_it = |line: &str| {
            line.trim_start_matches([' ', '\t', '['])
                .strip_prefix(key)
                .is_some_and(|rest| rest.starts_with([' ', '=', ']', '.']))
        };
        let line = (1..).zip(self.text.lines()).filter(|(_, line)| is_it(line)).nth(index);
        let line = line.map_or(String::new(), |(number, _)| format!(":{number}"));
        outcome.map_err(|error| Error::input(format!("{}{line}: {error}", self.path.display())))
    }

    fn refuse<T>(&self, key: &str, cause: String) -> Result<T> {
        self.at((key, 0), Err(Error::input(cause)))
    }

    pub(super) fn scoring(&self) -> Result<Scoring> {
        let file = &self.file;
        let named = |name: &String| {
            [Rule::Stated, Rule::Last, Rule::First, Rule::Tagged].into_iter().find(|rule| rule.name() == name)
        };
        let Some(rules) =
            file.rule.iter().map(named).collect::<Option<Vec<_>>>().filter(|rules| rules.len() <= 2)
        else {
            return self.refuse("rule", "rule takes one or two of stated, last, first and tagged".into());
        };
        if file.figure.as_ref().is_some_and(|figure| FIGURES.iter().all(|(name, _)| name != figure)) {
            return self.refuse(
                "figure",
                format!("figure takes one of {}", FIGURES.map(|(name, _)| name).join(", ")),
            );
        }
        let (compare, reference, by, figure) =
            (file.compare.clone(), file.reference.clone(), file.by.clone(), file.figure.clone());
        Ok(Scoring {
            rules,
            compare,
            reference,
            by,
            figure,
            is_table: file.analysis == Some(Analysis::Tables),
        })
    }

    /// Its search, if it has one. Answers are judged by `options` as it goes.
    pub(crate) fn search(&self, options: Options) -> Result<Option<Search>> {
        let Some(keys) = &self.file.search else { return Ok(None) };
        if !self.file.questions.is_empty() || self.file.whitespace_twins == Some(true) {
            return self.refuse("search", "a search makes its own questions; give it no others".into());
        }
        if self.file.repeats.is_some_and(|repeats| repeats > 1) || !self.file.fault.is_empty() {
            return self.refuse(
                "search",
                "a search takes neither repeats nor faults; for more answers, raise its calls".into(),
            );
        }
        let mut operators = self.at(("operator", 0), operators(&keys.operator, &[Operator::Add]))?;
        operators.sort_by_key(|operator| Operator::BASIC.iter().position(|known| known == operator));
        operators.dedup();
        Ok(Some(Search {
            operators,
            calls: self.at(("calls", 0), within("calls", keys.calls, 300, 1..=100_000))? as usize,
            max_digits: self
                .at(("max_digits", 0), within("max_digits", keys.max_digits, MAX_DIGITS, 1..=100))?
                as u16,
            seed: self.file.seed.unwrap_or(0),
            options: Options {
                conditions: Vec::new(),
                studies: [(self.name.clone(), self.scoring()?)].into(),
                ..options
            },
        }))
    }

    /// Takes its questions from the file at `path`, in place of its own.
    pub(crate) fn ask_from(&mut self, path: &Path) -> Result<()> {
        let whole = if path == Path::new("-") {
            path.into()
        } else {
            std::path::absolute(path).map_err(|cause| Error::reading(path, cause))?
        };
        self.file.questions =
            vec![Source { file: Some(whole.to_string_lossy().into()), ..Source::default() }];
        Ok(())
    }

    /// Its questions, and what reading their files found.
    fn operations(&self, reading: &ReadOptions) -> Result<(Vec<Operation>, Vec<String>)> {
        let file = &self.file;
        if file.search.is_some() {
            return Ok(Default::default());
        }
        if file.questions.is_empty() {
            return self.refuse(
                "questions",
                "there are no questions; add [[questions]] with a file or a generator".into(),
            );
        }
        let sample = self.at(
            ("sample", 0),
            file.sample.map(|sample| within("sample", Some(sample), 1, 1..=u32::MAX)).transpose(),
        )?;
        let (folder, seed) = (self.path.parent().unwrap_or(Path::new("")), file.seed.unwrap_or(0));
        let (mut all, mut warnings) = (Vec::new(), Vec::new());
        for (index, source) in file.questions.iter().enumerate() {
            let shared = Shared { folder, reading, sample: sample.map(|sample| sample as usize), seed };
            all.extend(self.at(("questions", index), source.operations(&shared, &mut warnings))?);
        }
        for (index, operation) in all.iter_mut().enumerate().filter(|_| file.questions.len() > 1) {
            operation.id = positional_id(index);
        }
        if file.whitespace_twins == Some(true) {
            all = generate::whitespace_twins(&all, seed)?;
        }
        if all.is_empty() {
            return self
                .refuse("questions", "none of its questions has an operator to put spaces around".into());
        }
        Ok((all, warnings))
    }

    fn prompts(&self) -> Result<Vec<Prompts>> {
        let File { prompt, prompts: own, .. } = &self.file;
        let names: Vec<_> = if prompt.is_empty() { own.keys().collect() } else { prompt.iter().collect() };
        let named = names.iter().map(|name| match own.get(*name) {
            Some(calls) => self.at((&format!("prompts.{name}"), 0), prompt::inline(name, calls.clone())),
            None if prompt::BUILT_IN.contains(&name.as_str()) => prompt::named(name),
            None => self.refuse(
                "prompt",
                format!(
                    "there is no prompt {name}; add [prompts.{name}], or take {}",
                    prompt::BUILT_IN.join(", ")
                ),
            ),
        });
        if names.is_empty() { Ok(vec![prompt::named("plain")?]) } else { named.collect() }
    }

    /// Every combination of its settings, each with its token limit.
    fn sweep(&self) -> Result<Vec<(Settings, Option<u32>)>> {
        fn cross<T: Clone>(
            all: &mut Vec<(Settings, Option<u32>)>,
            values: &[T],
            set: fn(&mut (Settings, Option<u32>), T),
        ) {
            let with = |(mut one, value): ((Settings, Option<u32>), &T)| {
                set(&mut one, value.clone());
                one
            };
            if !values.is_empty() {
                *all = all
                    .iter()
                    .flat_map(|one| values.iter().map(|value| (one.clone(), value)))
                    .take(MAX_SWEEP + 1)
                    .map(with)
                    .collect();
            }
        }
        let file = &self.file;
        if file.temperature.iter().any(|temperature| !(..=2.0).contains(temperature)) {
            return self.refuse("temperature", "temperature must be from 0 to 2".into());
        }
        if file.stop.iter().any(String::is_empty) {
            return self.refuse("stop", "an empty text would end every reply at once; leave it out".into());
        }
        for limit in &file.max_tokens {
            self.at(("max_tokens", 0), within("max_tokens", Some(*limit), 1, 1..=10_000_000))?;
        }
        let mut usual = Settings { modes: Modes::LlmOnly, ..default_settings() };
        usual.max_rounds =
            self.at(("max_rounds", 0), within("max_rounds", file.max_rounds, usual.max_rounds, 2..=100))?;
        let sampling = &mut usual.sampling;
        (sampling.seed, sampling.stop, sampling.provider) =
            (file.sampling_seed, file.stop.clone(), file.provider.clone());
        (sampling.fast, sampling.logprobs) = (file.fast == Some(true), file.logprobs == Some(true));
        sampling.extra_body = file.extra_body.clone().filter(|extra| !extra.is_empty());
        let mut all = vec![(usual, None)];
        // Each mode of a search needs questions of its own.
        let modes = file.modes.iter().flat_map(|modes| match modes {
            Modes::Both if file.search.is_some() => vec![Modes::LlmOnly, Modes::Calculator],
            other => vec![*other],
        });
        cross(&mut all, &Vec::from_iter(modes), |(settings, _), modes| settings.modes = modes);
        cross(&mut all, &file.calculator, |(settings, _), calculator| settings.calculator = calculator);
        cross(&mut all, &file.temperature, |(settings, _), heat| {
            settings.sampling.temperature = Some(heat).filter(|heat| *heat >= 0.0)
        });
        cross(&mut all, &file.max_tokens, |(_, limit), most| *limit = Some(most));
        cross(&mut all, &file.thinking, |(settings, _), on| settings.sampling.thinking = Some(on));
        cross(&mut all, &file.completion, |(settings, _), is_raw| settings.sampling.completion = is_raw);
        cross(&mut all, &file.reasoning_effort, |(settings, _), effort| {
            (settings.sampling.thinking, settings.sampling.reasoning_effort) =
                (Some(effort != "none"), Some(effort));
        });
        let faults = file.fault.iter().map(|fault| Some((*fault, file.seed.unwrap_or(0))));
        cross(&mut all, &Vec::from_iter([None].into_iter().chain(faults)), |(settings, _), fault| {
            (settings.fault, settings.fault_seed) = fault.unzip();
            settings.modes = fault.map_or(settings.modes, |_| Modes::Calculator);
        });
        if all.len() > MAX_SWEEP {
            return self.refuse(
                "",
                format!("its lists make more than {MAX_SWEEP} combinations of settings; shorten them"),
            );
        }
        let distinct = all.iter().enumerate().filter(|(at, one)| !all[..*at].contains(one));
        Ok(distinct.map(|(_, one)| one.clone()).collect())
    }

    /// The study as a batch keeps it. It names no file of the user's, but the batch's own copy of the questions.
    fn stored(&self) -> Result<String> {
        let mut file = File { name: Some(self.name.clone()), ..self.file.clone() };
        if file.questions.iter().any(|source| source.file.is_some()) {
            (file.sample, file.whitespace_twins) = (None, None);
            file.questions = vec![Source { file: Some(OPERATIONS.into()), ..Source::default() }];
        }
        toml::to_string(&file).map_err(|cause| {
            Error::input(format!("the study has no form in TOML: {cause}; leave out any null"))
        })
    }

    /// What it asks, into `folder`, and the warnings about its questions. Any `prompts` replace its own.
    pub(crate) fn plan(
        &self,
        folder: &Path,
        prompts: Vec<Prompts>,
        reading: &ReadOptions,
    ) -> Result<(Plan, Vec<String>)> {
        let (prompts, mut sweep) =
            (if prompts.is_empty() { self.prompts()? } else { prompts }, self.sweep()?);
        let samples = self.at(("repeats", 0), within("repeats", self.file.repeats, 1, 1..=100))?;
        let ((settings, max_tokens), (operations, warnings)) = (sweep.remove(0), self.operations(reading)?);
        let usual = Plan::new(folder.into(), operations, prompts[0].clone());
        let (study, study_file) = (Some(self.name.clone()), Some(self.stored()?));
        Ok((
            Plan {
                prompts,
                samples,
                settings,
                max_tokens,
                sweep,
                repeat: Repeat::Reuse,
                study,
                study_file,
                ..usual
            },
            warnings,
        ))
    }
}
