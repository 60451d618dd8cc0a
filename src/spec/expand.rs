//! From a spec to its questions and arms. A spec that would not do what it says is refused here.

use serde_json::Value;

use super::values::{Invalid, within};
use super::{Analysis, Arm, Spec};
use crate::batch::{Calculator, Mode, Modes, Prompts};
use crate::error::{Error, Result};
use crate::operations::Operation;
use crate::prompt;
use crate::text::{excerpt, json_name};

/// What a spec comes to.
pub(crate) struct Plan {
    /// A search has none: it makes them round by round.
    pub(crate) operations: Vec<Operation>,
    /// For each of the bases that it was given, the arms that the spec makes of it.
    pub(crate) arms: Vec<Vec<Arm>>,
    /// The study file or the operations file, by which a later edit is known for one.
    pub(crate) source: Option<String>,
    /// What reading its files found.
    pub(crate) warnings: Vec<String>,
}

impl Spec {
    /// Validates the spec and expands it. What it leaves open is as in each of `bases`, and its questions are
    /// `given` if it has no source of its own.
    pub(crate) fn expand(&mut self, bases: &[Arm], given: Vec<Operation>) -> Result<Plan> {
        self.check_values()
            .and_then(|()| self.reporting.check())
            .map_err(|invalid| self.origin.error(invalid))?;
        self.read_prompt_files()?;
        let arms = bases.iter().map(|base| self.arms(base)).collect::<Result<Vec<_>>>()?;
        let all_arms = || arms.iter().flatten();
        self.check_use(all_arms())?;

        let (mut operations, mut warnings) = (Vec::new(), Vec::new());
        if self.search()?.is_none() {
            let limit =
                self.questions.limit.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
            // A prompt is checked against all the questions, or it would be refused under a limit alone.
            let needs_all = all_arms().any(|arm| prompt::depends_on_questions(&arm.prompts));
            operations = self.operations(given, if needs_all { usize::MAX } else { limit }, &mut warnings)?;
            self.check_prompts(all_arms(), &operations)?;
            let has_twins = || operations.iter().any(|operation| operation.tags.text("variant").is_some());
            if self.reporting.analysis == Some(Analysis::Whitespace) && !has_twins() {
                return Err(self
                    .origin
                    .refuse("analysis", "whitespace needs twins; add whitespace_twins = true"));
            }
            operations.truncate(limit);
        }
        if all_arms().any(|arm| arm.samples > 1 && arm.settings.sampling.temperature == Some(0.0)) {
            warnings.push("at temperature 0, --repeats pays for nearly the same answers again; add --temperature 0.7 or so".into());
        }
        let file = self.questions.sources.first().and_then(|source| source.file.as_deref());
        let source = self.origin.path().or(file.map(AsRef::as_ref));
        let source =
            source.map(|path| path.canonicalize().unwrap_or_else(|_| path.into()).to_string_lossy().into());
        Ok(Plan { operations, arms, source, warnings })
    }

    /// What its arms have where it says nothing.
    pub(crate) fn usual_arm(&self) -> Arm {
        let mut arm = Arm::default();
        if self.is_study() {
            arm.settings.modes = Modes::LlmOnly;
        }
        arm
    }

    /// Refuses the prompt of any of `arms` that does not suit `operations`.
    pub(crate) fn check_prompts<'a>(
        &self,
        arms: impl Iterator<Item = &'a Arm>,
        operations: &[Operation],
    ) -> Result<()> {
        let mut checked = Vec::new();
        for Arm { prompts, settings, .. } in arms {
            let way = (prompts, settings.modes, settings.calculator);
            if !checked.contains(&way) {
                let key = format!("prompts.{}", prompts.name);
                let key = if self.origin.flags.contains("prompt") { "prompt" } else { &key };
                prompt::check(prompts, settings, operations)
                    .map_err(|error| self.origin.at(key, 0, error))?;
                checked.push(way);
            }
        }
        Ok(())
    }

    pub(super) fn check_values(&self) -> std::result::Result<(), Invalid> {
        within("sample", &self.questions.sample, 1..=u32::MAX)?;
        within("limit", &self.questions.limit, 1..=u64::MAX)?;
        let names = &self.asking.prompt;
        if let Some((_, twice)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            return Err(Invalid::new(
                "prompt",
                format!("names {} twice; name each prompt once", excerpt(twice, 80)),
            ));
        }
        self.asking.check()?;
        self.limits.check()
    }

    /// Makes each prompt file a prompt of its own, so that the stored study has its messages and not its path.
    fn read_prompt_files(&mut self) -> Result<()> {
        let super::Asking { prompt: names, prompts: own, .. } = &mut self.asking;
        for name in names {
            if own.contains_key(name) || prompt::BUILT_IN.contains(&&**name) {
                continue;
            }
            let path = self.origin.folder_of("prompt").join(&*name);
            if !path.exists() {
                let built_in = prompt::BUILT_IN.join(", ");
                let own =
                    if self.head.name.is_some() { format!("add [prompts.{name}], ") } else { String::new() };
                return Err(self.origin.refuse(
                    "prompt",
                    &format!("{name}: there is no such file; {own}name a file, or take {built_in}"),
                ));
            }
            let mut content = prompt::read(&path)?;
            let title = content["name"].as_str().unwrap_or("custom").to_owned();
            let keys = (2..).map(|number| format!("{title}-{number}"));
            *name = std::iter::once(title.clone())
                .chain(keys)
                .find(|key| !own.contains_key(key))
                .unwrap_or_default();
            if *name != title {
                content["name"] = title.into();
            }
            own.insert(name.clone(), content);
        }
        Ok(())
    }

    /// The names of the prompts that it asks with.
    fn prompt_names(&self) -> Vec<&String> {
        let super::Asking { prompt, prompts: own, .. } = &self.asking;
        if prompt.is_empty() { own.keys().collect() } else { prompt.iter().collect() }
    }

    fn named_prompts(&self, name: &str) -> Result<Prompts> {
        match (self.asking.prompts.get(name), prompt::built_in(name)) {
            (None, Some(built_in)) => Ok(built_in),
            (content, _) => prompt::own(name, content.cloned().unwrap_or_default())
                .map_err(|error| self.origin.at(&format!("prompts.{name}"), 0, error)),
        }
    }

    fn arms(&self, base: &Arm) -> Result<Vec<Arm>> {
        let is_search = self.questions.search.is_some();
        let mut base = base.clone();
        base.study = self.stored()?.or(base.study);
        let mut swept = Vec::new();
        for mut arm in self.asking.sweep(base).map_err(|invalid| self.origin.error(invalid))? {
            if is_search {
                arm.round = Some(1);
                // Each mode of a search needs questions of its own.
                for mode in arm.settings.modes.each() {
                    arm.settings.modes = Modes::only(mode);
                    swept.push(arm.clone());
                }
                continue;
            }
            swept.push(arm.clone());
            for fault in &self.asking.fault {
                arm.settings.modes = Modes::Calculator;
                arm.settings.fault = Some(*fault);
                arm.settings.fault_seed = Some(self.questions.seed.unwrap_or(0));
                swept.push(arm.clone());
            }
        }
        let prompts: Vec<_> =
            self.prompt_names().into_iter().map(|name| self.named_prompts(name)).collect::<Result<_>>()?;
        if prompts.is_empty() {
            return Ok(swept);
        }
        let with_each = |arm: &Arm| {
            prompts.iter().map(|prompts| Arm { prompts: prompts.clone(), ..arm.clone() }).collect::<Vec<_>>()
        };
        Ok(swept.iter().flat_map(with_each).collect())
    }

    /// Refuses a setting or a prompt that none of the calls of `arms` would use.
    fn check_use<'a>(&self, arms: impl Iterator<Item = &'a Arm>) -> Result<()> {
        let (mut calls, mut calculators, mut has_alone) = (Vec::new(), Vec::new(), false);
        for Arm { settings, .. } in arms {
            calculators.extend(settings.calculator_in_use());
            has_alone |= settings.modes.has(Mode::LlmOnly);
            calls.extend(
                settings
                    .modes
                    .each()
                    .flat_map(|mode| settings.steps(mode))
                    .flat_map(|step| [step.prompted_as(), *step])
                    .map(json_name),
            );
        }
        let asking = &self.asking;
        let needed = match self.reporting.analysis {
            Some(analysis @ Analysis::Tools) => Some((analysis, Calculator::Native)),
            Some(analysis @ Analysis::Slips) => Some((analysis, Calculator::Inline)),
            _ => None,
        };
        if let Some((analysis, calculator)) =
            needed.filter(|(_, calculator)| !has_alone || !calculators.contains(calculator))
        {
            let problem = format!(
                "{} needs both modes, and the {} calculator",
                json_name(analysis),
                json_name(calculator)
            );
            return Err(self.origin.refuse("analysis", &problem));
        }
        // One calculator beside modes that were named contradicts nothing.
        if calculators.is_empty() && asking.calculator.len() > usize::from(!asking.modes.is_empty()) {
            return Err(self.origin.refuse(
                "calculator",
                "is not used in the mode llm-only; set the modes to both or calculator",
            ));
        }
        for name in self.prompt_names() {
            let Some(content) = asking.prompts.get(name) else { continue };
            let cases = content["when"].as_object().into_iter().flat_map(|cases| cases.values());
            let objects = std::iter::once(content).chain(cases).filter_map(Value::as_object);
            let given: Vec<_> = objects
                .flat_map(|calls| calls.keys())
                .filter(|key| *key != "name" && *key != "when")
                .collect();
            if let Some(unused) = given.first()
                && !given.iter().any(|call| calls.contains(call))
            {
                let problem = format!(
                    "the prompt {name} has messages for {unused}, and no such call is made; change the modes or the calculator, or add messages for {}",
                    calls[0]
                );
                return Err(self.origin.at(&format!("prompts.{name}"), 0, Error::input(problem)));
            }
        }
        Ok(())
    }
}
