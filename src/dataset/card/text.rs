//! What the card says about the data. It holds facts, and no score or ranking.

use std::collections::BTreeMap;

use chrono::{DateTime, Datelike};

use super::settings::{self, Way};
use super::{Batches, questions};
use crate::batch::columns::Column;
use crate::batch::{Mark, Record};
use crate::dataset::details::{Details, Faulty};
use crate::dataset::summary::Summary;
use crate::markdown::{self, block, code};
use crate::model::ErrorCode;
use crate::text::{counted, json_name};

/// llmcalc's part of the card. `repository` is the dataset's name on the Hub, if it has one.
pub(super) fn describe(batches: &Batches, title: &str, repository: Option<&str>) -> String {
    let ways = settings::ways(batches);
    [
        overview(batches),
        questions::questions(batches) + &questions::example(batches),
        include_str!("uses.md").into(),
        loading(repository),
        include_str!("method.md").to_owned() + &faulty(batches),
        batch_list(batches, &ways),
        settings::settings(&ways) + &settings::studies(batches),
        fields(),
        errors(),
        include_str!("limits.md").into(),
        citation(batches, title, repository),
    ]
    .join("\n")
}

/// Its author is the dataset's owner on the Hub, and its year that of the newest batch.
fn citation(batches: &Batches, title: &str, repository: Option<&str>) -> String {
    let newest = batches.values().filter_map(|batch| DateTime::from_timestamp_millis(batch.began?)).max();
    let owner = repository.and_then(|name| Some(name.split_once('/')?.0));
    let fields = [
        ("title", Some(title.replace(['{', '}', '\\'], ""))),
        ("author", owner.map(String::from)),
        ("year", newest.map(|time| time.year().to_string())),
        ("url", repository.map(|name| format!("https://huggingface.co/datasets/{name}"))),
        ("note", Some("Dataset, made with llmcalc".into())),
    ];
    let lines: String = fields
        .iter()
        .filter_map(|(name, value)| Some(format!("  {name} = {{{}}},\n", value.as_ref()?)))
        .collect();
    let key = repository.map_or("llmcalc_dataset".into(), |name| name.replace(['/', '-', '.'], "_"));
    format!("## Citation\n\n{}", block("bibtex", &format!("@misc{{{key},\n{lines}}}")))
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

fn batch_list(batches: &Batches, ways: &[Way<'_>]) -> String {
    let rows = batches.iter().map(|(name, batch)| {
        let began = batch.began.and_then(DateTime::from_timestamp_millis);
        let settings_id = batch.manifest.as_ref().map(|manifest| manifest.settings_id());
        let way = ways.iter().find(|way| Some(&way.settings_id) == settings_id.as_ref());
        [
            code(name),
            batch.models.keys().map(|model| code(model)).collect::<Vec<_>>().join(", "),
            batch.rows().to_string(),
            began.map(|time| time.date_naive().to_string()).unwrap_or_default(),
            way.map(|way| code(&way.name)).unwrap_or_default(),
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
        Some(match &manifest.source {
            Some(source) => {
                let tool = format!("{} {}", source.tool, source.version.as_deref().unwrap_or_default());
                format!("imported from {} ({})", code(&source.file), code(tool.trim_end()))
            }
            None => format!("backend `{}`", json_name(manifest.backend)),
        }),
        named("weights", &manifest.model.repository),
        named("revision", &manifest.model.revision),
        named("chat template dated", &manifest.adjustments.template_date.map(|date| date.to_string())),
        named(
            "not in force:",
            &list(adjustments.ignored_settings.iter().map(|setting| setting.name()).collect()),
        ),
        named("the server's own penalties, which could not be turned off:", &list(adjustments.penalties())),
        manifest.sample.map(|sample| format!("sample {}, with seed {}", sample.index + 1, sample.seed())),
        manifest.concurrency.map(|calls| format!("concurrency {calls}")),
        Some(format!(
            "llmcalc {} (calculator {}, last-number rule {})",
            code(&manifest.llmcalc_version),
            manifest.calculator_version,
            manifest.last_number_version
        )),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join("; ")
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
         manifest has only the keys, the exact and the stated results, and the causes of errors.\n\n{}",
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
