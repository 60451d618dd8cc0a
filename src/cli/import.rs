//! `llmcalc import`.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use super::flags::{Batches, Judging};
use super::output;
use crate::analysis::{Options, Row, RowFilter, Rows, Verdict};
use crate::dataset::import::{Imported, Log, logs_at, store};
use crate::error::{Error, Result};
use crate::operations::ReadOptions;
use crate::report::answer_text;
use crate::spec::{Asking, Assignment};
use crate::study;
use crate::text::{counted, excerpt, json_name};

/// Make batches of the replies in another tool's logs, or in a table
///
/// It reads the samples of lm-evaluation-harness and the logs of Inspect. Answers that the folder has already are
/// passed over. It then says where llmcalc's verdicts differ from the tool's own.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  llmcalc import logs
  llmcalc import replies.csv --answer-field response --model my-model")]
pub(super) struct Args {
    /// A samples_*.jsonl of lm-eval, a .eval or .json of Inspect, a folder of those, or a table
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// In a table, the field or column that holds the model's reply
    #[arg(long, value_name = "NAME")]
    answer_field: Option<String>,
    /// The model's name, in place of any that the file gives
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Say what sets this run apart, such as step=2000; it is part of the setup
    #[arg(long, value_name = "NAME=VALUE")]
    tag: Vec<Assignment>,
    /// List the answers on which the verdicts differ
    #[arg(long)]
    differences: bool,
    #[command(flatten)]
    batches: Batches,
    /// Print the batches and the differences as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    reading: ReadOptions,
}

/// How the verdicts of one of a tool's scorers stand to llmcalc's.
#[derive(Default, Serialize)]
struct Agreement {
    answers: u64,
    right_only_by_llmcalc: u64,
    right_only_by_scorer: u64,
}

pub(super) fn run(args: Args) -> Result<()> {
    if let Some(problem) = Asking::fault_in_tags(&args.tag) {
        return Err(Error::input(format!("--tag {problem}")));
    }
    let reading = ReadOptions { answer_field: args.answer_field.clone(), ..args.reading.clone() };
    // All are read first, so that a fault in one leaves the folder as it was.
    let mut logs = Vec::new();
    for path in args.files.iter().map(|path| logs_at(path)).collect::<Result<Vec<_>>>()?.iter().flatten() {
        let mut log = Log::read(path, &reading)?;
        let tags = args.tag.iter().map(|tag| (tag.name.clone(), tag.value.clone()));
        log.describe(args.model.as_deref().filter(|name| !name.trim().is_empty()), tags);
        log.warnings.iter().for_each(output::warning);
        logs.push(log);
    }
    let mut imported = Vec::new();
    for log in logs {
        imported.extend(store(log, &args.batches.folder)?);
    }
    let mut differences = Vec::new();
    let scorers = compare(&imported, args.judging.options(), |row, verdicts| {
        if args.json {
            let mut answer = json!(row);
            answer["scorers"] = Value::from_iter(verdicts.iter().cloned());
            differences.push(answer);
        } else if args.differences {
            output::print(format_args!("{}\n  {}\n", answer_text(row), in_words(verdicts)))?;
        }
        Ok(())
    })?;
    if args.json {
        let batch = |it: &Imported| json!({"batch_id": it.batch_id, "model": it.model, "answers": it.answers.len(), "new": it.is_new});
        let batches = Value::from_iter(imported.iter().map(batch));
        return output::json(&json!({"batches": batches, "scorers": scorers, "differences": differences}));
    }
    print(&imported, &scorers, args.differences)
}

/// Judges the `imported` answers, and gives `take` each that a scorer judged otherwise, with all its verdicts.
fn compare(
    imported: &[Imported],
    options: Options,
    mut take: impl FnMut(&Row<'_>, &[(String, bool)]) -> Result<()>,
) -> Result<BTreeMap<String, Agreement>> {
    let (mut verdicts, mut scorers) = (HashMap::new(), BTreeMap::<_, Agreement>::new());
    for batch in imported {
        let scored = batch.answers.iter().filter(|(_, own)| !own.is_empty());
        verdicts.extend(scored.map(|(id, own)| ((&*batch.batch_id, &**id), own)));
    }
    if verdicts.is_empty() {
        return Ok(scorers);
    }
    let paths: Vec<_> = imported.iter().map(|batch| batch.path.clone()).collect();
    let outcomes = vec![Verdict::Right, Verdict::Wrong, Verdict::Unreadable, Verdict::ModelError];
    let filter = RowFilter { outcomes, rules_differ: false };
    Rows::open(study::sources(&paths)?, options)?.each(&filter, |row| {
        let Some(own) = verdicts.get(&(row.batch_id, row.experiment_id)) else { return Ok(()) };
        let is_right = row.outcome == json_name(Verdict::Right);
        for (scorer, is_right_there) in *own {
            let agreement = scorers.entry(scorer.clone()).or_default();
            agreement.answers += 1;
            agreement.right_only_by_llmcalc += u64::from(is_right && !is_right_there);
            agreement.right_only_by_scorer += u64::from(!is_right && *is_right_there);
        }
        if own.iter().any(|(_, is_right_there)| *is_right_there != is_right) {
            take(row, own)
        } else {
            Ok(())
        }
    })?;
    Ok(scorers)
}

fn in_words(verdicts: &[(String, bool)]) -> String {
    let each = verdicts.iter().map(|(scorer, is_right)| {
        format!("{} by {}", if *is_right { "right" } else { "wrong" }, excerpt(scorer, 60))
    });
    format!("the log has it {}", Vec::from_iter(each).join(", and "))
}

fn print(imported: &[Imported], scorers: &BTreeMap<String, Agreement>, are_listed: bool) -> Result<()> {
    for Imported { batch_id, model, is_new, corrected, answers, .. } in imported {
        let answers = format!("{} of {}", counted(answers.len(), "answer"), excerpt(model, 100));
        output::print(match (is_new, corrected) {
            (true, _) => format!("Imported {answers} as {batch_id}"),
            (false, 0) => format!("{batch_id} has {answers} already"),
            (false, _) => {
                format!("{batch_id} has {answers} already; corrected {}", counted(*corrected, "result"))
            }
        })?;
    }
    let differing = |it: &Agreement| it.right_only_by_llmcalc + it.right_only_by_scorer;
    for (scorer, agreement) in scorers {
        output::print(format_args!(
            "The verdict of {} differs on {} of {}: {} right only by llmcalc, and {} only by it",
            excerpt(scorer, 60),
            differing(agreement),
            counted(agreement.answers, "answer"),
            agreement.right_only_by_llmcalc,
            agreement.right_only_by_scorer
        ))?;
    }
    if !are_listed && scorers.values().any(|agreement| differing(agreement) > 0) {
        output::note("To list those answers, repeat the command with --differences");
    }
    Ok(())
}
