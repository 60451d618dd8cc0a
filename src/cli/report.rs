//! `llmcalc report`.

use std::path::{Path, PathBuf};

use anstream::{AutoStream, ColorChoice};
use clap::builder::{PossibleValue, PossibleValuesParser};

use super::flags::{Judging, Scoring};
use super::output;
use crate::analysis::statistics::Decision;
use crate::analysis::{Options, Sources};
use crate::batch::Damaged;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::report::sections::FIGURES;
use crate::report::{self, Look, Screen};
use crate::spec::Assignment;
use crate::study;
use crate::text::{counted, excerpt};

/// The width of the text in a pipe, and the most that it takes of a terminal.
const WIDTHS: [usize; 2] = [80, 120];

/// Score batches: accuracy, paired tests, heatmaps, and where each number came from
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  llmcalc report
  llmcalc report --by level --where mode=llm_only
  llmcalc report --x step --baseline step=0 --max-drop 2
  llmcalc report batches --compare notation --html report.html --png chart.png")]
pub(super) struct Args {
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub(super) struct Outputs {
    /// Test the forms of each problem against each other by this tag, such as notation or variant
    #[arg(long, value_name = "TAG")]
    compare: Option<String>,
    /// Also give accuracy by this tag, setting or column of `answers`, such as level or digits; repeat it to cross them
    #[arg(long, value_name = "NAME")]
    by: Vec<String>,
    /// Draw accuracy against this tag, setting or column, such as step, quantization, cost or latency_seconds
    #[arg(long, value_name = "NAME")]
    x: Option<String>,
    /// Compare each setup with this one, such as step=0 or model=NAME, and list the questions that flipped
    #[arg(long, value_name = "NAME=VALUE")]
    baseline: Option<Assignment>,
    /// Exit with code 4 unless each setup is shown to be at most so many points below the baseline
    #[arg(long, value_name = "POINTS", allow_negative_numbers = true)]
    max_drop: Option<f64>,
    /// Print every table and finding, and not only one screen
    #[arg(long)]
    full: bool,
    /// Print the report as JSON
    #[arg(long, conflicts_with = "markdown")]
    pub(super) json: bool,
    /// Print the report as Markdown
    #[arg(long)]
    markdown: bool,
    /// Write a self-contained page, with the raw answers behind each figure
    #[arg(long, value_name = "FILE", value_parser = |text: &str| output_file(text, "html"))]
    html: Option<PathBuf>,
    /// Write the figure as SVG
    #[arg(long, value_name = "FILE", value_parser = |text: &str| output_file(text, "svg"))]
    svg: Option<PathBuf>,
    /// Write the figure as PNG
    #[arg(long, value_name = "FILE", value_parser = |text: &str| output_file(text, "png"))]
    png: Option<PathBuf>,
    /// Write the figure as PDF
    #[arg(long, value_name = "FILE", value_parser = |text: &str| output_file(text, "pdf"))]
    pdf: Option<PathBuf>,
    /// Which figure --svg, --png and --pdf draw [default: the one that suits the batches]
    #[arg(long, value_parser = figures())]
    pub(super) figure: Option<String>,
    /// The title of the figure and of the page
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The figure's size: 1200x800 in pixels, or 16x9cm, or 6.5x4in
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<Size>,
}

#[derive(Clone, Copy)]
struct Size {
    /// In 96ths of an inch.
    sides: [f64; 2],
    /// The pixels of a PNG for each of those.
    density: f32,
}

/// Without `--size`: about 300 dpi across a page.
const DENSITY: f32 = 2.0;

fn size(text: &str) -> std::result::Result<Size, &'static str> {
    let units = [("in", 96.0), ("cm", 96.0 / 2.54), ("mm", 96.0 / 25.4)];
    let (unit, length) = units.into_iter().find(|(unit, _)| text.ends_with(unit)).unwrap_or(("px", 1.0));
    let side = |text: &str| {
        let side = text.trim().parse::<f64>().ok()? * length;
        (100.0..=20_000.0).contains(&side).then_some((side * 100.0).round() / 100.0)
    };
    let bare = text.replace(unit, "");
    let sides =
        bare.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    let sides = sides.ok_or(
        "write a width and a height, such as 1200x800, 16x9cm or 6.5x4in, of 100 to 20,000 pixels each",
    )?;
    Ok(Size { sides, density: if unit == "px" { 1.0 } else { 300.0 / 96.0 } })
}

fn figures() -> PossibleValuesParser {
    PossibleValuesParser::new(FIGURES.map(|(name, help)| PossibleValue::new(name).help(help)))
}

/// Refuses a slip such as `--html batches/*.jsonl`, which would write over a batch, or `--svg f.pdf`.
fn output_file(text: &str, format: &str) -> std::result::Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let is_batch = path
        .extension()
        .is_some_and(|end| ["jsonl", "parquet"].iter().any(|data| end.eq_ignore_ascii_case(data)));
    let is_special = (path.exists() && !path.is_file()) || path.parent() == Some(Path::new("/dev"));
    if is_batch || is_special || text.is_empty() {
        return Err("name the file to write, not a batch, a folder or a device".into());
    }
    let named = |other: &&str| path.extension().is_some_and(|end| end.eq_ignore_ascii_case(other));
    if let Some(other) =
        ["html", "svg", "png", "pdf"].into_iter().find(named).filter(|other| *other != format)
    {
        return Err(format!("--{format} writes {}; use --{other} for this file", format.to_uppercase()));
    }
    Ok(path)
}

pub(super) fn run(Args { scoring, outputs }: Args) -> Result<()> {
    show(&study::sources(&scoring.paths())?, outputs.options(&scoring.judging), &outputs)
}

impl Outputs {
    pub(super) fn options(&self, judging: &Judging) -> Options {
        let mut named = std::collections::HashSet::new();
        let by = self.by.iter().filter(|name| named.insert(*name)).cloned().collect();
        Options {
            evidence: self.html.is_some(),
            compare: self.compare.clone(),
            by,
            x: self.x.clone(),
            baseline: self.baseline.clone(),
            max_drop: self.max_drop,
            ..judging.options()
        }
    }
}

pub(super) fn show(sources: &Sources, options: Options, outputs: &Outputs) -> Result<()> {
    let (summary, section) = study::report(sources, options)?;
    if outputs.json {
        output::json(&summary)?;
    } else if outputs.markdown {
        output::print(report::markdown(&summary, &section))?;
    } else {
        let width = output::width().map_or(WIDTHS[0], usize::from).min(WIDTHS[1]);
        let colour = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        let write = if outputs.full { report::terminal } else { report::overview };
        output::print(write(&summary, &section, Screen { width, colour }))?;
    }
    let title = outputs.title.as_deref().map(|title| excerpt(title, 300));
    let look = Look { title: title.as_deref(), size: outputs.size.map(|size| size.sides), ..Look::default() };
    let svg = || {
        let asked = outputs.figure.as_deref();
        let mut figures =
            section.figures.iter().filter(|figure| asked.is_none_or(|name| name == figure.name()));
        figures.find_map(|figure| report::svg(&summary, figure, look)).ok_or_else(|| nothing_to_draw(asked))
    };
    let wrote = |path: &Path| output::note(format_args!("Wrote {}", path.display()));
    if let Some(path) = &outputs.html {
        files::write_whole(path, |file| {
            report::html(&summary, &section, look.title, file).map_err(|cause| Error::writing(path, cause))
        })?;
        wrote(path);
    }
    if let Some(path) = &outputs.svg {
        files::write_bytes(path, svg()?.as_bytes())?;
        wrote(path);
    }
    if let Some(path) = &outputs.png {
        files::write_bytes(path, &report::png(&svg()?, outputs.size.map_or(DENSITY, |size| size.density))?)?;
        wrote(path);
    }
    if let Some(path) = &outputs.pdf {
        files::write_bytes(path, &report::pdf(&svg()?)?)?;
        wrote(path);
    }
    Damaged::all(&summary.damaged)?;
    let failed =
        summary.verdicts.iter().filter(|test| test.verdict.is_some_and(|it| it != Decision::Pass)).count();
    match summary.max_drop {
        Some(points) if failed > 0 => Err(Error::new(
            ErrorKind::Rejected,
            format!(
                "a drop of more than {points} points is not ruled out in {failed} of {}",
                counted(summary.verdicts.len(), "comparison")
            ),
        )),
        _ => Ok(()),
    }
}

pub(super) fn nothing_to_draw(figure: Option<&str>) -> Error {
    let maker = match figure {
        None | Some("accuracy") => {
            return Error::input("there are no answers to draw yet; `llmcalc resume` finishes a batch");
        }
        Some("digits" | "length") => "generate digits".into(),
        Some("calibration" | "confidence") => {
            return Error::input("that figure needs batches that were run with --logprobs");
        }
        Some("groups") => {
            return Error::input("that figure shows the groups of --by; add it, as in --by operator");
        }
        Some("x") => return Error::input("that figure shows accuracy against --x; add it, as in --x digits"),
        Some(name) => format!("study {}", name.trim_end_matches("-full")),
    };
    Error::input(format!(
        "these batches have nothing for that figure; `llmcalc {maker}` makes its questions, or leave out --figure"
    ))
}
