//! The manual and the help are true: their commands run, their flags exist, and their links lead somewhere.

#![cfg(unix)]

#[path = "../dataset/hub.rs"]
mod hub;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::Command;

use support::openrouter::OpenRouter;
use support::{Exits, Ran, all_files, llmcalc, repository, with_program_on_path};

fn pages() -> Vec<(PathBuf, String)> {
    let files =
        all_files(&repository("docs")).into_iter().chain(["README.md", "CONTRIBUTING.md"].map(repository));
    let pages = files.filter(|file| file.extension().is_some_and(|ending| ending == "md"));
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split(&format!("\n```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("\n```").next().unwrap())
        .collect()
}

fn help(words: &[&str]) -> String {
    llmcalc(&repository("")).args(words).arg("--help").exits(0).stdout
}

/// The commands that a help text lists.
fn commands(help: &str) -> Vec<String> {
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names =
        listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(Into::into).collect()
}

/// Asserts that the `llmcalc` command in `line`, if there is one, exists and has the flags used.
fn assert_known(line: &str) {
    let words = line.split_whitespace().skip_while(|word| *word != "llmcalc").skip(1);
    let words: Vec<_> = words.take_while(|word| !["&&", "|", ">", "#"].contains(word)).collect();
    let Some(command) = words.first().filter(|word| !word.starts_with('-')) else { return };
    let nested = words.get(1).is_some_and(|next| commands(&help(&[command])).iter().any(|name| name == next));
    let help = help(&words[..1 + usize::from(nested)]);
    for flag in words.iter().filter(|word| word.starts_with("--") && word.len() > 2) {
        assert!(
            help.split([' ', '\n', ',']).any(|word| Some(word) == flag.split('=').next()),
            "no {flag}: {line}"
        );
    }
}

#[test]
fn every_shell_block_runs() {
    let mut count = 0;
    for (page, text) in pages() {
        let (scratch, mock, hub) = (tempfile::tempdir().unwrap(), OpenRouter::start(), hub::Hub::start());
        let setup = format!(
            "mkdir batches; cp -R '{0}/operations' .; cp -R '{0}/batches/example' batches",
            repository("").display()
        );
        for block in [&*setup].into_iter().chain(blocks(&text, "sh")) {
            let mut shell = Command::new("bash");
            with_program_on_path(&mut shell)
                .args(["-euo", "pipefail", "-c", block])
                .current_dir(scratch.path());
            shell.envs(
                mock.llmcalc(scratch.path()).get_envs().filter_map(|(name, value)| Some((name, value?))),
            );
            println!("{}:\n{block}", page.display());
            Ran::from(&hub.serve(&mut shell, &scratch.path().join("hf")).output().unwrap(), 0);
            count += 1;
        }
    }
    assert!(count > 25);
}

#[test]
fn commands_that_cannot_run_here_use_real_flags() {
    let pages = pages();
    let lines: Vec<_> = pages
        .iter()
        .flat_map(|(_, text)| blocks(text, "console"))
        .map(|block| block.replace("\\\n", ""))
        .collect();
    assert!(lines.len() > 5);
    lines
        .iter()
        .flat_map(|block| block.lines())
        .filter(|line| line.starts_with("$ llmcalc"))
        .for_each(assert_known);
}

#[test]
fn every_help_has_an_example_with_real_flags() {
    let mut pending = vec![Vec::new()];
    let mut count = 0;
    while let Some(words) = pending.pop() {
        let help = help(&words.iter().map(String::as_str).collect::<Vec<_>>());
        let (_, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("{words:?} has no example"));
        examples.lines().filter(|line| line.starts_with("  ")).for_each(assert_known);
        pending.extend(commands(&help).into_iter().map(|name| [words.clone(), vec![name]].concat()));
        count += 1;
    }
    assert!(count > 20);
}

#[test]
fn every_link_within_the_repository_leads_somewhere() {
    for (page, text) in pages() {
        let prose =
            text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect::<String>();
        for link in prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let is_it = |line: &str| {
                line.starts_with('#')
                    && line.trim_matches(['#', ' ']).to_lowercase().replace(' ', "-") == heading
            };
            assert!(
                heading.is_empty() || std::fs::read_to_string(target).unwrap().lines().any(is_it),
                "{}: {link}",
                page.display()
            );
        }
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = llmcalc(&repository("")).args(["completions", shell]).exits(0).stdout;
        assert!(script.contains("resume") && script.contains("max-cost"), "{shell}");
    }
}

#[test]
fn modules_import_only_those_below_them() {
    let architecture = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let order: Vec<_> = architecture
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once("/` |"))
        .map(|row| row.0)
        .collect();
    let folders =
        std::fs::read_dir(repository("src")).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(order.len(), folders.count(), "the table needs a row for each folder of src/");
    for (rank, module) in order.iter().enumerate() {
        for file in all_files(&repository("src").join(module)) {
            let source = std::fs::read_to_string(&file).unwrap();
            let grouped = source
                .split("use crate::{")
                .skip(1)
                .flat_map(|rest| rest.split('}').next().unwrap().split(','));
            for path in source.split("crate::").skip(1).chain(grouped) {
                let name = path.trim_start().split(|c: char| !c.is_ascii_lowercase()).next().unwrap();
                assert!(!order[..rank].contains(&name), "{} imports {name}", file.display());
            }
        }
    }
}
