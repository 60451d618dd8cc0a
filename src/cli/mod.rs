//! The command line: a file per command, each of which reads arguments, calls the library and prints.

mod answers;
mod ask;
mod calc;
mod check;
mod completions;
mod consent;
mod export;
mod extract;
mod flags;
mod generate;
mod import;
mod init;
mod merge;
mod models;
mod outcomes;
mod output;
mod progress;
mod publish;
mod relay;
mod replay;
mod replies;
mod report;
mod resume;
mod run;
mod signals;
mod status;
mod study;
mod trace;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};

use crate::error::{Error, ErrorKind, Result};

/// Measure how language models do arithmetic, alone and with a calculator.
#[derive(Parser)]
#[command(name = "llmcalc", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Trace requests, responses, retries and the engine on stderr, as LLMCALC_LOG=debug does
    #[arg(long, global = true, display_order = 900)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    Run(Box<run::Args>),
    Resume(resume::Args),
    Replay(replay::Args),
    Status(status::Args),
    Check(check::Args),
    Report(report::Args),
    Answers(answers::Args),
    Study(Box<study::Args>),
    Generate(generate::Args),
    Merge(merge::Args),
    Import(import::Args),
    Export(export::Args),
    Publish(publish::Args),
    Models(models::Args),
    Ask(ask::Args),
    Calc(calc::Args),
    Extract(extract::Args),
    Verify(verify::Args),
    Init(init::Args),
    Completions(completions::Args),
}

const AFTER_HELP: &str = "\
Example:
  llmcalc run && llmcalc report

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 stopped early and resumable,
4 a check was not passed, 130 interrupted.";

/// Runs one `llmcalc` command line, whose first item is the program's name.
///
/// It prints as the command does, and starts an async runtime of its own, so call it from outside one.
/// `--verbose` turns the trace on for the rest of the process.
pub fn run_command<T: Into<OsString> + Clone>(arguments: impl IntoIterator<Item = T>) -> ExitCode {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { 2 } else { 0 });
        }
    };
    crate::panics::silence_contained();
    let outcome = trace::start(cli.verbose).and_then(|trace| {
        let outcome = dispatch(cli.command);
        if let Some(trace) = trace {
            trace.flush(Duration::MAX);
        }
        outcome
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    output::error(&error);
    ExitCode::from(match error.kind() {
        ErrorKind::Failed => 1,
        ErrorKind::Input => 2,
        ErrorKind::Stopped => 3,
        ErrorKind::Rejected => 4,
        ErrorKind::Interrupted => 130,
    })
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Run(args) => run::run(*args),
        Command::Resume(args) => resume::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Status(args) => status::run(args),
        Command::Check(args) => check::run(args),
        Command::Report(args) => report::run(args),
        Command::Answers(args) => answers::run(args),
        Command::Study(args) => study::run(*args),
        Command::Generate(args) => generate::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Import(args) => import::run(args),
        Command::Export(args) => export::run(args),
        Command::Publish(args) => publish::run(args),
        Command::Models(args) => models::run(args),
        Command::Ask(args) => ask::run(args),
        Command::Calc(args) => calc::run(args),
        Command::Extract(args) => extract::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Init(args) => init::run(args),
        Command::Completions(args) => completions::run(args),
    }
}

/// Runs async work on this thread. One thread is enough for thousands of calls at once.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::failed(format!("cannot start: {cause}")))?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
