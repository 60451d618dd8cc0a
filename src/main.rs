//! The `llmcalc` command.

fn main() -> std::process::ExitCode {
    llmcalc::run_command(std::env::args_os())
}
