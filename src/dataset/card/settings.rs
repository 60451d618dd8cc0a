//! What the card says of how the models were asked: the prompts, the settings and the studies.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Map, json};

use super::Batches;
use crate::batch::{Calculator, Manifest, Mode, OPERATIONS, Turn, differing, distinction, numbered_if_alike};
use crate::dataset::description::Study;
use crate::markdown::{block, code};
use crate::text::json_name;

/// One choice of prompts and settings.
pub(super) struct Way<'a> {
    pub(super) settings_id: String,
    /// What sets it apart from the others.
    pub(super) name: String,
    manifest: &'a Manifest,
}

pub(super) fn ways(batches: &Batches) -> Vec<Way<'_>> {
    let manifests = batches.values().filter_map(|batch| batch.manifest.as_ref());
    let manifests: Vec<_> = manifests.unique_by(|manifest| manifest.settings_id()).collect();
    let named = |manifest: &&Manifest| {
        let mut settings = Map::from_iter([("prompt".into(), json!(manifest.prompts.name))]);
        settings.extend(json!(manifest.given_settings()).as_object().cloned().unwrap_or_default());
        settings
    };
    let settings: Vec<_> = manifests.iter().map(named).collect();
    let all: Vec<_> = settings.iter().collect();
    let differences = differing(&all);
    let names = numbered_if_alike(all.iter().map(|own| distinction(own, &differences, &all)).collect());
    manifests
        .into_iter()
        .zip(names)
        .map(|(manifest, name)| Way { settings_id: manifest.settings_id(), name, manifest })
        .collect()
}

pub(super) fn settings(ways: &[Way<'_>]) -> String {
    let sections: Vec<_> = ways.iter().map(one_way).collect();
    if sections.is_empty() {
        return "## Prompts and settings\n\nThey are not known for any of these batches.\n".into();
    }
    format!(
        "## Prompts and settings\n\nThe messages are exact. `{{question}}` stands for the question, `{{equation}}` for it as an open equation, `{{expression}}` for \
         the expression that the model wrote, and `{{result}}` for what the calculator computed. `{{tags.NAME}}` is that \
         tag of the question. A setting that is \
         null was left to the model.\n\n{}",
        sections.join("\n")
    )
}

/// The file of each study, with which anyone can repeat it.
pub(super) fn studies(batches: &Batches) -> String {
    let mut seen = BTreeSet::new();
    let mut sections = String::new();
    for batch in batches.values() {
        let Some(Study { name, text: Some(text), questions, list }) = &batch.description.study else {
            continue;
        };
        if !batch.is_retry() && seen.insert((text, text.contains(OPERATIONS).then_some(list))) {
            sections += &format!(
                "\n### The study {}\n\nTo repeat it, save this in the dataset's folder as `study.toml`, and run \
                 `llmcalc study study.toml --model MODEL`.\n\n{}",
                code(name),
                block("toml", &text.replace(&format!("\"{OPERATIONS}\""), &format!("\"{questions}\"")))
            );
        }
    }
    sections
}

fn one_way(Way { settings_id, name, manifest }: &Way<'_>) -> String {
    let (prompts, settings) = (&manifest.prompts, &manifest.shared_settings());
    let shown = |value| block("json", &format!("{value:#}"));
    let call = |title: &str, turns: &[Turn]| {
        let turns = turns.iter().map(|turn| {
            format!("{title}, {} message:\n\n{}", code(&turn.role), block("text", &turn.content))
        });
        turns.collect::<Vec<_>>()
    };
    let mut parts = vec![
        format!(
            "### {}\n\nThe prompts are {}, and `settings_id` is {}.\n",
            code(name),
            code(&prompts.name),
            code(settings_id)
        ),
        shown(json!(settings)),
    ];
    if manifest.source.is_some() {
        parts.push(
            "These replies were imported from another tool, and a setting is null where its log does not say. Messages \
             are shown here if all questions were sent in the same words, and the journal has any that were logged.\n"
                .into(),
        );
    }
    if settings.modes.has(Mode::LlmOnly) {
        if !prompts.examples.is_empty() {
            parts.push(
                "Alone: first come an instruction and three solved examples, chosen from these by the question's \
                 operator and notation. An example is never the question itself.\n"
                    .into(),
            );
            parts.push(shown(json!(prompts.examples)));
        }
        if prompts.as_equations {
            parts.push("They are one message, in which the examples are solved equations and the question is an open one.\n".into());
        } else {
            parts.extend(call("Alone", &prompts.llm_only));
        }
    }
    match settings.calculator {
        _ if !settings.modes.has(Mode::LlmWithCalculator) => {}
        Calculator::TwoStep => {
            parts.extend(call("With the calculator, call 1", &prompts.expression));
            parts.extend(call("With the calculator, call 2", &prompts.final_answer));
        }
        Calculator::Inline => {
            if !settings.modes.has(Mode::LlmOnly) {
                parts.extend(call("With the calculator", &prompts.llm_only));
            }
            parts.push(
                "With the calculator, the model was asked as it is alone. At each false equation in its reply, the exact \
                 value of the left side took the place of its own, and it went on from there. So these answers hold \
                 numbers that the model did not write, and the calculator's fields have the last correction.\n"
                    .into(),
            );
        }
        Calculator::Native => {
            parts.extend(call("With the calculator", &prompts.native));
            parts.extend(["The tool that the model was offered:\n".into(), shown(prompts.tool.clone())]);
        }
    }
    for case in &prompts.cases {
        let conditions = case.conditions().map(|(tag, value)| format!("{} is {}", code(tag), code(value)));
        let title = format!(
            "In place of {} where {}",
            code(&json_name(case.step)),
            Vec::from_iter(conditions).join(" and ")
        );
        parts.extend(call(&title, &case.turns));
    }
    parts.join("\n")
}
