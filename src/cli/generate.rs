//! `llmcalc generate`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, RangedU64ValueParser};
use clap::value_parser;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::output;
use crate::error::{Error, Result};
use crate::operations::generate::{self, Family};
use crate::operations::{self, Operation, ReadOptions};
use crate::spec::Source;
use crate::text::counted;

/// Write a seeded operations file, with exact results and tags
#[derive(clap::Args)]
#[command(after_help = "Example:\n  llmcalc generate table --operator mul --range 1-12 --out times.json")]
pub(super) struct Args {
    #[command(subcommand)]
    kind: Kind,
    /// The file to write: JSON, or JSONL if it ends in .jsonl; - is standard output
    #[arg(long, short, global = true, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    /// The same seed gives the same file, in every release
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Replace a different file of that name
    #[arg(long, global = true)]
    force: bool,
}

/// A generator's options have the names of a study file's keys.
#[derive(clap::Subcommand, Serialize)]
#[serde(tag = "generator", rename_all = "lowercase")]
enum Kind {
    /// Every `x op y` over a range, in digits or words
    #[command(after_help = "Example:\n  llmcalc generate table --notation both --sample 5 --out tables.json")]
    Table {
        /// The operators, with commas between them
        #[arg(long, value_delimiter = ',', value_parser = operator(), default_value = "add,sub,mul,div,mod")]
        operator: Vec<String>,
        /// How the numbers are written: 99 + 1, ninety-nine plus one, or each operation in both ways
        #[arg(long, default_value = "digits", value_parser = ["digits", "words", "both"])]
        notation: String,
        /// The operands, with both ends included [default: 0-99, and 1-100 for div and mod]
        #[arg(long, value_name = "FROM-TO", value_parser = range, allow_hyphen_values = true)]
        range: Option<[i32; 2]>,
        /// Take only N values of x for each y: the same ones in both notations
        #[arg(long, value_name = "N", value_parser = count())]
        #[serde(skip)]
        sample: Option<usize>,
    },
    /// Random operands by digit count, from 1×1 up to N×N
    #[command(after_help = "Example:\n  llmcalc generate digits --max-digits 8 --count 20 --out digits.json")]
    Digits {
        /// The operators, with commas between them
        #[arg(long, value_delimiter = ',', value_parser = operator(), default_value = "mul")]
        operator: Vec<String>,
        /// The fewest digits in an operand
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100))]
        min_digits: u32,
        /// Give both operands the same length
        #[arg(long)]
        same_length: bool,
        /// The most digits in an operand
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=100))]
        max_digits: u32,
        /// How many operations for each operator and pair of lengths
        #[arg(long, value_name = "N", default_value_t = 10, value_parser = count())]
        count: usize,
        /// Write operands with thousands separators
        #[arg(long)]
        separators: bool,
        /// Give each operand N decimals
        #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=50))]
        decimals: u32,
        /// Follow each operation with a twin whose operands are swapped
        #[arg(long)]
        swapped: bool,
    },
    /// Bracketed expressions, such as "What is (9 + 8) * 2?"
    #[command(
        after_help = "Example:\n  llmcalc generate expression --operands 4 --count 500 --out four.json"
    )]
    Expression {
        /// The operators, with commas between them
        #[arg(long, value_delimiter = ',', value_parser = operator(), default_value = "add,sub,mul")]
        operator: Vec<String>,
        /// How many numbers each expression has
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(2..=30))]
        operands: u32,
        /// How many digits each number has
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=30))]
        digits: u32,
        /// How many expressions
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = count())]
        count: usize,
    },
    /// Powers, roots, factorials, logarithms and trigonometry
    #[command(after_help = "Example:\n  llmcalc generate function --function root,log --out functions.json")]
    Function {
        /// The kinds of function, with commas between them
        #[arg(long, value_delimiter = ',', default_value = "power,root,factorial,log,trig")]
        function: Vec<Family>,
        /// How many questions [default: 100, or all if there are fewer]
        #[arg(long, value_name = "N", value_parser = count())]
        count: Option<usize>,
    },
    /// The same sums in the words of several languages, and in the digits of several scripts
    #[command(after_help = "Example:\n  llmcalc generate languages --language en,de,ja --out languages.json")]
    Languages {
        /// The languages, with commas between them [default: all]
        #[arg(long, value_delimiter = ',', value_name = "CODE")]
        language: Vec<String>,
        #[command(flatten)]
        #[serde(flatten)]
        sums: SumFlags,
    },
    /// The same sums in several bases
    #[command(after_help = "Example:\n  llmcalc generate bases --base 9,10 --out bases.json")]
    Bases {
        /// The bases, from 2 to 36, with commas between them
        #[arg(long, value_delimiter = ',', value_name = "N", default_value = "2,8,9,10,11,16")]
        base: Vec<u8>,
        #[command(flatten)]
        #[serde(flatten)]
        sums: SumFlags,
    },
    /// Each operation of a file, and a twin with other spaces around its operators and brackets
    #[command(
        after_help = "Example:\n  llmcalc generate whitespace operations/starter.json --out twins.json"
    )]
    #[serde(skip)]
    Whitespace {
        /// An operations file, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        reading: ReadOptions,
    },
}

#[derive(clap::Args, Serialize)]
struct SumFlags {
    /// Any of add, sub and mul, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = operator(), default_value = "add")]
    operator: Vec<String>,
    /// The most decimal digits in an operand
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=3))]
    digits: u32,
    /// How many sums for each operator
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = count())]
    count: usize,
}

fn operator() -> PossibleValuesParser {
    PossibleValuesParser::new(["add", "sub", "mul", "div", "mod"])
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn range(text: &str) -> std::result::Result<[i32; 2], &'static str> {
    let ends = ["..=", "..", ":", "–", "-"].into_iter().flat_map(|dash| text.match_indices(dash)).find_map(
        |(at, dash)| Some([text[..at].trim().parse().ok()?, text[at + dash.len()..].trim().parse().ok()?]),
    );
    ends.filter(|[least, greatest]| least <= greatest)
        .ok_or("write the least and the greatest operand, such as 1-12 or -9..9")
}

pub(super) fn run(Args { kind, out, seed, force }: Args) -> Result<()> {
    let source = || Source::deserialize(json!(kind)).map_err(|cause| Error::input(cause.to_string()));
    let operations = match &kind {
        Kind::Whitespace { file, reading } => twins(file, reading, seed)?,
        Kind::Table { sample, .. } => source()?.generated(*sample, seed, usize::MAX)?,
        _ => source()?.generated(None, seed, usize::MAX)?,
    };
    let lines = has_extension(&out, &["jsonl", "ndjson"]);
    if deliver(&out, force, |file| operations::write(&operations, lines, file))? {
        output::note(format_args!("Wrote {} to {}.", counted(operations.len(), "operation"), out.display()));
    }
    Ok(())
}

fn twins(file: &Path, reading: &ReadOptions, seed: u64) -> Result<Vec<Operation>> {
    let read = operations::read(file, reading)?;
    read.warnings.iter().for_each(output::warning);
    let twins = generate::whitespace_twins(&read.operations, seed)?;
    let reason = "no operator, bracket or closing question mark to put spaces around";
    match read.operations.len() - twins.len() / 2 {
        _ if twins.is_empty() => {
            return Err(Error::input(format!("{}: its questions have {reason}", file.display())));
        }
        0 => {}
        left_out => output::warning(format_args!("left out {} with {reason}", counted(left_out, "question"))),
    }
    Ok(twins)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

/// Writes JSON to `path`, and says whether that was a file rather than standard output.
pub(super) fn deliver(
    path: &Path,
    force: bool,
    fill: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> Result<bool> {
    if path == Path::new("-") {
        let mut stdout = BufWriter::new(io::stdout().lock());
        return output::written(fill(&mut stdout).and_then(|()| stdout.flush())).map(|()| false);
    }
    if has_extension(path, &["csv", "tsv", "xlsx", "parquet"]) {
        return Err(Error::input(format!(
            "{}: operations are written as JSON; end the name in .json",
            path.display()
        )));
    }
    operations::save(path, force, fill).map(|()| true)
}
