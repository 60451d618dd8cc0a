//! `llmcalc report`.

use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::output;
use crate::analysis::Options;
use crate::batch::Damaged;
use crate::error::{Error, Result};
use crate::files;
use crate::number::Number;
use crate::reply::Rule;
use crate::report::{self, Screen};
use crate::study::{self, STUDIES};

/// The width of the text in a pipe, and the most that it takes of a terminal.
const WIDTHS: [usize; 2] = [80, 120];

/// Score batches: accuracy, paired tests, heatmaps, and where each number came from
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  llmcalc report
  llmcalc report batches --compare notation --html report.html --png chart.png")]
pub(super) struct Args {
    /// Batches to read: JSONL or Parquet files, folders of them, or an export [default: batches]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A folder of batches to read
    #[arg(long, value_name = "DIR")]
    batches: Option<PathBuf>,
    /// Which number of a reply is its answer [default: a study's own, or else stated]
    #[arg(long)]
    rule: Option<Rule>,
    /// Count an answer as right if it is within this of the result, in place of the rules on rounding
    #[arg(long, value_name = "EPSILON", value_parser = tolerance, allow_negative_numbers = true)]
    tolerance: Option<Number>,
    /// Test the forms of each problem against each other by this tag, such as notation or variant
    #[arg(long, value_name = "TAG")]
    compare: Option<String>,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Outputs {
    /// Print the report as JSON
    #[arg(long, conflicts_with = "markdown")]
    pub(super) json: bool,
    /// Print the report as Markdown
    #[arg(long)]
    markdown: bool,
    /// Write a self-contained page, with the raw answers behind each figure
    #[arg(long, value_name = "FILE", value_parser = output_file)]
    html: Option<PathBuf>,
    /// Write the figure as SVG
    #[arg(long, value_name = "FILE", value_parser = output_file)]
    svg: Option<PathBuf>,
    /// Write the figure as PNG
    #[arg(long, value_name = "FILE", value_parser = output_file)]
    png: Option<PathBuf>,
    /// Which figure --svg and --png draw [default: the one that suits the batches]
    #[arg(long, value_parser = figures())]
    figure: Option<String>,
}

fn figures() -> PossibleValuesParser {
    let usual = [
        ("accuracy", "Accuracy by model and mode, with intervals"),
        ("tables", "Models against operator and notation, with a cell for each right operand"),
        ("tables-full", "The same tables, with a cell for each x and y"),
        ("digits", "Digits of x by digits of y"),
    ];
    let all =
        usual.into_iter().chain(STUDIES.iter().filter_map(|study| Some((study.name, study.help.figure?))));
    PossibleValuesParser::new(all.map(|(name, help)| PossibleValue::new(name).help(help)))
}

fn tolerance(text: &str) -> std::result::Result<Number, &'static str> {
    Number::parse(text)
        .filter(|number| !number.is_negative())
        .ok_or("write a number from 0 up, such as 0.01 or 1e-6")
}

/// Refuses a slip such as `--html batches/*.jsonl`, which would write over a batch.
fn output_file(text: &str) -> std::result::Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    let is_batch = path
        .extension()
        .is_some_and(|end| ["jsonl", "parquet"].iter().any(|data| end.eq_ignore_ascii_case(data)));
    let is_special = (path.exists() && !path.is_file()) || path.parent() == Some(Path::new("/dev"));
    if is_batch || is_special || text.is_empty() {
        return Err("name the file to write, not a batch, a folder or a device");
    }
    Ok(path)
}

pub(super) fn run(Args { mut paths, batches, rule, tolerance, compare, outputs }: Args) -> Result<()> {
    paths.extend(batches);
    if paths.is_empty() {
        paths.push("batches".into());
    }
    present(&paths, Options { rule, tolerance, compare, ..Options::default() }, &outputs)
}

/// Reports on the batches at `paths` with the default scoring.
pub(super) fn show(paths: &[PathBuf], outputs: &Outputs) -> Result<()> {
    present(paths, Options::default(), outputs)
}

fn present(paths: &[PathBuf], options: Options, outputs: &Outputs) -> Result<()> {
    let (summary, section) = study::report(paths, Options { evidence: outputs.html.is_some(), ..options })?;
    if outputs.json {
        output::json(&summary)?;
    } else if outputs.markdown {
        output::print(report::markdown(&summary, &section))?;
    } else {
        let width = output::width().map_or(WIDTHS[0], usize::from).min(WIDTHS[1]);
        let colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        output::print(report::terminal(&summary, &section, Screen { width, colour }))?;
        if output::width().is_some() && outputs.html.is_none() {
            output::note("\nAdd --html report.html for charts, and the raw answers behind each figure.");
        }
    }
    let svg = || {
        let asked = outputs.figure.as_deref();
        let mut figures =
            section.figures.iter().filter(|figure| asked.is_none_or(|name| name == figure.name()));
        figures.find_map(|figure| report::svg(&summary, figure)).ok_or_else(|| nothing_to_draw(asked))
    };
    let wrote = |path: &Path| output::note(format_args!("Wrote {}", path.display()));
    if let Some(path) = &outputs.html {
        files::write_whole(path, |file| {
            report::html(&summary, &section, file).map_err(|cause| Error::writing(path, cause))
        })?;
        wrote(path);
    }
    if let Some(path) = &outputs.svg {
        files::write_bytes(path, svg()?.as_bytes())?;
        wrote(path);
    }
    if let Some(path) = &outputs.png {
        files::write_bytes(path, &report::png(&svg()?)?)?;
        wrote(path);
    }
    Damaged::all(&summary.damaged)
}

fn nothing_to_draw(figure: Option<&str>) -> Error {
    let maker = match figure {
        None | Some("accuracy") => {
            return Error::input("there are no answers to draw yet; `llmcalc resume` finishes a batch");
        }
        Some("digits") => "generate digits".into(),
        Some(name) => format!("study {}", name.trim_end_matches("-full")),
    };
    Error::input(format!(
        "these batches have nothing for that figure; `llmcalc {maker}` makes its questions, or leave out --figure"
    ))
}
