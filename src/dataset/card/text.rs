//! What the card says about the data. It holds facts, and no score or ranking.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;

use crate::batch::columns::Column;
use crate::batch::{Calculator, Manifest, Mark, Mode, OPERATIONS, Record, Turn};
use crate::dataset::description::Study;
use crate::dataset::details::{Details, Faulty};
use crate::dataset::summary::Summary;
use crate::markdown::{self, block, code};
use crate::model::ErrorCode;
use crate::text::counted;
use crate::text::json_name;

type Batches = BTreeMap<String, Summary>;

/// llmcalc's part of the card. `repository` is the dataset's name on the Hub, if it has one.
pub(super) fn describe(batches: &Batches, repository: Option<&str>) -> String {
    [
        overview(batches),
        loading(repository),
        include_str!("method.md").to_owned() + &faulty(batches),
        batch_list(batches),
        settings(batches) + &studies(batches),
        fields(),
        errors(),
        include_str!("limits.md").into(),
    ]
    .join("\n")
}

fn table<const N: usize>(heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    markdown::table(&heads, rows, None)
}

fn loading(repository: Option<&str>) -> String {
    let (imports, location, download) = match repository {
        Some(name) => {
            let download = format!(" `hf download {name} --repo-type dataset --local-dir .` fetches a copy.");
            ("", format!("\"{name}\""), download)
        }
        // `datasets` takes a name from the path, and so fails on "./".
        None => ("import os\n\n", "os.getcwd()".into(), String::new()),
    };
    let text = include_str!("loading.md").replace("{imports}", imports);
    text.replace("{location}", &location).replace("{download}", &download)
}

fn faulty(batches: &Batches) -> String {
    match batches.values().filter(|batch| batch.is_faulty()).map(Summary::rows).reduce(u64::saturating_add) {
        Some(rows) => format!(
            "\n{}\n{}",
            include_str!("faulty.md").replace("{rows}", &counted(rows, "further row")),
            column_list(Faulty::COLUMNS)
        ),
        None => String::new(),
    }
}

/// Of the ordinary batches.
fn overview(batches: &Batches) -> String {
    let batches = Vec::from_iter(batches.values().filter(|batch| !batch.is_faulty()));
    let mut models = BTreeMap::<&str, (u64, u64)>::new();
    for (model, rows) in batches.iter().flat_map(|batch| &batch.models) {
        let totals = models.entry(model).or_default();
        *totals = (totals.0 + 1, totals.1.saturating_add(*rows));
    }
    format!(
        "This dataset has {} from {} in {}. A row is what one model did with one arithmetic question, \
         alone and with a calculator. The rows are observations: none holds a score. It was exported with llmcalc.\n\n\
         ## Models\n\n{}",
        counted(batches.iter().map(|batch| batch.rows()).fold(0, u64::saturating_add), "row"),
        counted(models.len(), "model"),
        counted(batches.len(), "batch"),
        table(
            ["model", "batches", "rows"],
            models.iter().map(|(model, (batches, rows))| [
                code(model),
                batches.to_string(),
                rows.to_string()
            ])
        ),
    )
}

fn batch_list(batches: &Batches) -> String {
    let rows = batches.iter().map(|(name, batch)| {
        let began = batch.began.and_then(DateTime::from_timestamp_millis);
        [
            code(name),
            batch.models.keys().map(|model| code(model)).collect::<Vec<_>>().join(", "),
            batch.rows().to_string(),
            began.map(|time| time.date_naive().to_string()).unwrap_or_default(),
            batch.manifest.as_ref().map(|manifest| code(&manifest.settings_id())).unwrap_or_default(),
            notes(batch),
        ]
    });
    format!("## Batches\n\n{}", table(["batch", "model", "rows", "date", "settings", "notes"], rows))
}

fn notes(batch: &Summary) -> String {
    let mark = batch.mark().map(|mark| match (mark, batch.manifest.as_ref().and_then(|manifest| manifest.round)) {
        (Mark::Faulty(fault), _) => format!("**faulty calculator**: the model was shown {}", fault.described()),
        (Mark::Search, round) => format!(
            "**{} of a search**, whose questions depend on the answers, so that the share right is no accuracy",
            round.map_or("a round".into(), |round| format!("round {round}"))
        ),
    });
    let Some(manifest) = &batch.manifest else {
        let unknown = "no manifest, so its prompts, settings and completeness are unknown";
        return mark.map_or(unknown.into(), |mark| format!("{mark}; {unknown}"));
    };
    let (rows, adjustments) = (batch.rows(), &manifest.adjustments);
    let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join(", "));
    let named =
        |what: &str, value: &Option<String>| value.as_ref().map(|value| format!("{what} {}", code(value)));
    let notes = [
        (rows < manifest.operation_count)
            .then(|| format!("**unfinished**: {rows} of {} questions", manifest.operation_count)),
        mark,
        named("retries", &manifest.retry_of),
        named("study", &batch.description.study.as_ref().map(|study| study.name.clone())),
        named(
            "run tags",
            &list(manifest.tags.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        ),
        serde_json::json!(manifest.backend).as_str().map(|backend| format!("backend `{backend}`")),
        named("weights", &manifest.model.repository),
        named("revision", &manifest.model.revision),
        named("chat template dated", &manifest.adjustments.template_date.map(|date| date.to_string())),
        named(
            "not in force:",
            &list(adjustments.ignored_settings.iter().map(|setting| setting.name()).collect()),
        ),
        named("the server's own penalties, which could not be turned off:", &list(adjustments.penalties())),
        manifest.sample.map(|sample| format!("sample {}, with seed {}", sample.index + 1, sample.seed())),
        Some(format!("concurrency {}", manifest.concurrency)),
        Some(format!(
            "llmcalc {} (calculator {}, last-number rule {})",
            code(&manifest.llmcalc_version),
            manifest.calculator_version,
            manifest.last_number_version
        )),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn settings(batches: &Batches) -> String {
    let mut seen = BTreeSet::new();
    let manifests = batches.values().filter_map(|batch| batch.manifest.as_ref());
    let distinct = manifests.filter(|manifest| seen.insert(manifest.settings_id()));
    let sections: Vec<_> = distinct.map(one_setting).collect();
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
fn studies(batches: &Batches) -> String {
    let mut seen = BTreeSet::new();
    let mut sections = String::new();
    for batch in batches.values() {
        let is_retry = batch.manifest.as_ref().is_some_and(|manifest| manifest.retry_of.is_some());
        let Some(Study { name, text: Some(text), questions, list }) = &batch.description.study else {
            continue;
        };
        if !is_retry && seen.insert((text, text.contains(OPERATIONS).then_some(list))) {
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

fn one_setting(manifest: &Manifest) -> String {
    let (prompts, settings) = (&manifest.prompts, &manifest.shared_settings());
    let json = |value| block("json", &format!("{value:#}"));
    let call = |title: &str, turns: &[Turn]| {
        let turns = turns.iter().map(|turn| {
            format!("{title}, {} message:\n\n{}", code(&turn.role), block("text", &turn.content))
        });
        turns.collect::<Vec<_>>()
    };
    let mut parts = vec![
        format!(
            "### Settings {}\n\nThe prompts are {}.\n",
            code(&manifest.settings_id()),
            code(&prompts.name)
        ),
        json(serde_json::json!(settings)),
    ];
    if settings.modes.has(Mode::LlmOnly) {
        if !prompts.examples.is_empty() {
            parts.push(
                "LLM only: first come an instruction and three solved examples, chosen from these by the question's \
                 operator and notation. An example is never the question itself.\n"
                    .into(),
            );
            parts.push(json(serde_json::json!(prompts.examples)));
        }
        if prompts.as_equations {
            parts.push("They are one message, in which the examples are solved equations and the question is an open one.\n".into());
        } else {
            parts.extend(call("LLM only", &prompts.llm_only));
        }
    }
    match settings.calculator {
        _ if !settings.modes.has(Mode::LlmWithCalculator) => {}
        Calculator::TwoStep => {
            parts.extend(call("With calculator, call 1", &prompts.expression));
            parts.extend(call("With calculator, call 2", &prompts.final_answer));
        }
        Calculator::Inline => {
            if !settings.modes.has(Mode::LlmOnly) {
                parts.extend(call("With calculator", &prompts.llm_only));
            }
            parts.push(
                "With the calculator, the model was asked as it is alone. At each false equation in its reply, the exact \
                 value of the left side took the place of its own, and it went on from there. So these answers hold \
                 numbers that the model did not write, and the calculator's fields have the last correction.\n"
                    .into(),
            );
        }
        Calculator::Native => {
            parts.extend(call("With calculator", &prompts.native));
            parts.extend(["The tool that the model was offered:\n".into(), json(prompts.tool.clone())]);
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

fn column_list(columns: &[Column]) -> String {
    let row =
        |column: &Column| [code(column.name), format!("`{}`", column.kind.dtype()), column.meaning.into()];
    table(["column", "type", "meaning"], columns.iter().map(row))
}

fn fields() -> String {
    format!(
        "## Fields\n\n### `data/`: the records\n\nA mode that was not run has all its fields null. A difference or a sum \
         is null when one of its terms is.\n\n{}\n### `details/`: further facts, row for row\n\nA batch without a \
         manifest has only the keys, the exact results and the causes of errors.\n\n{}",
        column_list(Record::COLUMNS),
        column_list(Details::COLUMNS)
    )
}

fn errors() -> String {
    let rows = ErrorCode::ALL.map(|error| {
        let meaning = match error {
            ErrorCode::Truncated => "The token limit cut the reply off, or the server did because it went round in a loop. Its text and last number are kept",
            ErrorCode::EmptyResponse => "The reply had no text. With the detail `no token was generated`, that is the infrastructure's doing",
            ErrorCode::Refused => "The model declined, or a content filter stopped it",
            ErrorCode::BadExpression => "The reply held no expression that the calculator could evaluate",
            ErrorCode::ToolLimit => "The model was still calling the calculator at the limit of rounds",
            ErrorCode::Timeout => "No whole reply came in time",
            ErrorCode::RateLimited => "The service kept turning the call away as one too many",
            ErrorCode::ServerError => "The service reported a fault of its own",
            ErrorCode::NetworkError => "The connection broke",
            ErrorCode::BadResponse => "What came back was not a chat reply",
            ErrorCode::BadRequest => "The service rejected this request",
        };
        let whose = if error.is_models_doing() { "the model" } else { "the infrastructure" };
        [code(error.as_str()), whose.into(), meaning.into()]
    });
    format!(
        "## Errors\n\nA failed call is not a wrong answer. An error that is the model's doing counts against it; one \
         that is the infrastructure's says nothing about the model, so leave that row out of a comparison. Batches \
         without a manifest may word errors in their own way.\n\n{}",
        table(["code", "doing of", "meaning"], rows)
    )
}
