//! The report on one screen: the setups in their ranks, the study's own result, short findings and warnings.

use std::collections::HashSet;

use anstyle::Style;

use super::table::{fits, table};
use super::{BOLD, FAINT, Screen, joined};
use crate::analysis::Summary;
use crate::analysis::compare::Kind;
use crate::analysis::score::Score;
use crate::analysis::statistics::SIGNIFICANCE;
use crate::batch::Mode;
use crate::report::sections::wording::{self, NONE, amount, brief, name, percent};
use crate::report::sections::{Entry, Form, Highlight, Section, Table, TableRow};
use crate::text::dollars;

/// The lines of a screen, which holds so many models. Each further one may take two more.
const LINES: usize = 40;
const MODELS: usize = 6;
const MOST_FINDINGS: usize = 5;
/// The characters of a bar.
const BAR: usize = 8;

/// A setup's place, and its scores with their indices.
type Ranked<'a> = (String, Vec<(usize, &'a Score)>);

pub(crate) fn overview(summary: &Summary, section: &Section, screen: Screen) -> String {
    let mut ranked = ranked(summary);
    let model = |(_, scores): &Ranked<'_>| summary.setup_of(scores[0].1).base_model();
    let models = HashSet::<_>::from_iter(summary.setups.iter().map(|setup| setup.base_model())).len();
    // Tables that the user asked for come on top.
    let requested: usize =
        section.requested.iter().map(|shown| block(summary, shown, &ranked, screen).len() + 1).sum();
    let room_for = |rows: usize| LINES + requested + 2 * rows.saturating_sub(MODELS);
    let room = room_for(models);
    let written = |ranked: &[Ranked<'_>], findings| write(summary, section, ranked, findings, screen);
    // A study's own result has every setup, so the ranking may shrink to each model's best, and then to nothing.
    if !section.results.is_empty() && written(&ranked, 0).lines().count() > room {
        let mut seen = HashSet::new();
        ranked.retain(|setup| seen.insert((model(setup), setup.1[0].1.question_set)));
    }
    if !section.results.is_empty()
        && written(&ranked, 0).lines().count() > room
        && written(&[], 0).lines().count() <= room
    {
        ranked.clear();
    }
    let room = room.max(room_for(ranked.len()));
    let mut drafts = (1..=MOST_FINDINGS).rev().map(|findings| written(&ranked, findings));
    drafts.find(|text| text.lines().count() <= room).unwrap_or_else(|| written(&ranked, 0))
}

/// Each set of questions has places of its own, such as `B1`.
fn ranked(summary: &Summary) -> Vec<Ranked<'_>> {
    let mut ranked = Vec::new();
    for set in summary.ranked().chunk_by(|a, b| a[0].1.question_set == b[0].1.question_set) {
        let letter = wording::question_set(summary, set[0][0].1).unwrap_or_default();
        ranked.extend((1..).zip(set).map(|(place, scores)| (format!("{letter}{place}"), scores.clone())));
    }
    ranked
}

fn write(
    summary: &Summary,
    section: &Section,
    ranked: &[Ranked<'_>],
    findings: usize,
    screen: Screen,
) -> String {
    let mut blocks = vec![screen.wrapped("", &wording::scope(summary), FAINT)];
    blocks.extend(ranking(summary, ranked).map(|ranking| captioned(&ranking, screen)));
    let tables = section.results.iter().chain(&section.requested);
    blocks.extend(tables.map(|shown| block(summary, shown, ranked, screen)));
    // A lone accuracy is in the ranking already.
    let highlights =
        section.highlights.iter().filter(|highlight| highlight.topic != "Accuracy").take(findings);
    let sentence = |Highlight { topic, answer, detail }: &Highlight| format!("{topic}: {answer}. {detail}");
    let mut sentences: Vec<_> = highlights.map(sentence).collect();
    if summary.scores.is_empty() {
        sentences.clone_from(&section.findings);
    }
    blocks.push(
        [screen.bullets("- ", &sentences, Style::new()), screen.bullets("! ", &section.warnings, BOLD)]
            .concat(),
    );
    blocks.push(screen.wrapped(
        "",
        "--full has every table, and --html FILE the charts and the replies.",
        FAINT,
    ));
    joined(&blocks)
}

fn captioned(shown: &Table, screen: Screen) -> Vec<String> {
    let mut lines = table(shown, true, screen);
    if !shown.caption.is_empty() {
        lines.extend(screen.wrapped("  ", shown.caption, FAINT));
    }
    lines
}

/// The lines of a table, which is turned if it is too wide.
fn block(summary: &Summary, shown: &Table, ranked: &[Ranked<'_>], screen: Screen) -> Vec<String> {
    let turned = if fits(shown, screen) { None } else { turned(summary, shown, ranked) };
    captioned(turned.as_ref().unwrap_or(shown), screen)
}

/// `wide` with its rows as columns, which go by their places in the ranking. `None` if one has no place.
fn turned(summary: &Summary, wide: &Table, ranked: &[Ranked<'_>]) -> Option<Table> {
    let heading = |row: &TableRow| {
        let (place, scores) =
            ranked.iter().find(|(_, scores)| scores.iter().any(|(score, _)| *score == row.score))?;
        let (_, own) = scores.iter().find(|(score, _)| *score == row.score)?;
        let mode = if scores.len() > 1 { wording::mode(own.mode) } else { "" };
        let names = [name(&own.label), wording::short_label(summary, own)];
        (names.iter().any(|name| row.group.starts_with(name)) && row.name.is_empty())
            .then(|| format!("no. {place} {mode}").trim_end().into())
    };
    let columns = if wide.rows.len() == 1 {
        vec!["accuracy".into()]
    } else {
        wide.rows.iter().map(heading).collect::<Option<_>>()?
    };
    let row = |(at, column): (usize, &String)| {
        let entries = wide.rows.iter().map(|row| row.entries[at].clone()).collect();
        TableRow { group: column.clone(), name: String::new(), score: 0, entries }
    };
    Some(Table { columns, rows: wide.columns.iter().enumerate().map(row).collect(), ..wide.clone() })
}

fn bar(share: f64) -> String {
    let eighths = (share * 8.0 * BAR as f64).round() as usize;
    let end = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    format!("{:·<BAR$}", "█".repeat(eighths / 8) + end)
}

fn accuracy(score: &Score) -> Option<String> {
    let accuracy = score.accuracy?;
    let interval =
        format!("{:.0}–{:.0}", (100.0 * accuracy.low).floor().abs(), (100.0 * accuracy.high).ceil());
    Some(format!("{} {:>5} {interval:>6}", bar(accuracy.value), percent(accuracy.value)))
}

/// In points, with a star if it is significant.
fn effect(summary: &Summary, scores: &[(usize, &Score)]) -> Option<String> {
    let (aided, _) = scores.iter().find(|(_, score)| score.mode == Mode::LlmWithCalculator)?;
    let tests =
        summary.comparisons.iter().filter(|found| found.kind == Kind::Mode && found.b.score == *aided);
    let test = &tests.min_by_key(|found| found.a.label != found.b.label)?.test;
    Some(wording::signed(test.difference.value) + if test.p_holm < SIGNIFICANCE { "*" } else { " " })
}

fn cost(scores: &[(usize, &Score)]) -> Option<String> {
    let costs = scores.iter().flat_map(|(_, score)| [score.cost, score.assumed_cost]).flatten();
    let about = if scores.iter().any(|(_, score)| score.cost_is_estimated) { "~" } else { "" };
    Some(format!("{about}{}", dollars(costs.reduce(|a, b| a + b)?)))
}

/// The median of each mode, in seconds, to two digits.
fn latency(scores: &[(usize, &Score)]) -> Option<String> {
    let medians = scores.iter().filter_map(|(_, score)| Some(score.latency_seconds.as_ref()?.median));
    let written = |seconds: f64| match seconds {
        ..0.995 => format!("{seconds:.2}"),
        ..9.95 => format!("{seconds:.1}"),
        _ => brief(seconds.round()),
    };
    medians.map(written).reduce(|a, b| format!("{a}/{b}"))
}

fn ranking(summary: &Summary, ranked: &[Ranked<'_>]) -> Option<Table> {
    let first = ranked.first()?.1[0].1;
    let scores = || ranked.iter().flat_map(|(_, scores)| scores).map(|(_, score)| score);
    let is_even = !summary.has_question_sets() && scores().all(|score| score.questions == first.questions);
    let row = |(place, scores): &Ranked<'_>| {
        let mut group = format!("{place}. {}", wording::short_label(summary, scores[0].1));
        if !is_even {
            let mut sizes: Vec<_> = scores.iter().map(|(_, score)| wording::count(score.questions)).collect();
            sizes.dedup();
            group += &format!(", of {}", sizes.join("/"));
        }
        let in_mode =
            |mode| scores.iter().find(|(_, score)| score.mode == mode).and_then(|(_, score)| accuracy(score));
        let texts = [
            in_mode(Mode::LlmOnly),
            in_mode(Mode::LlmWithCalculator),
            effect(summary, scores),
            cost(scores),
            latency(scores),
        ];
        let entries = texts.map(|text| Entry::new(text.unwrap_or(NONE.into()))).into();
        TableRow { group, name: String::new(), score: scores[0].0, entries }
    };
    let mut title = "Accuracy".to_owned();
    if let Some(model) = wording::sole_model(summary) {
        title += &format!(" of {} by {}", name(model), wording::listed(&wording::varying(summary)));
    }
    if is_even {
        title += &format!(" on {}", amount(first.questions, "question"));
    }
    title += ", with 95% intervals";
    if let all @ 1.. = summary.ranked().len() - ranked.len() {
        let best = if ranked.len() == 1 { "the best" } else { "each model's best" };
        title += &format!(": {best} of {}", amount((all + ranked.len()) as u64, "setup"));
    }
    let has_effect = ranked.iter().any(|(_, scores)| effect(summary, scores).is_some());
    let table = Table {
        title,
        caption: if has_effect {
            "The effect is in points, and * marks a significant one. Seconds are medians."
        } else {
            ""
        },
        form: Form::Whole,
        stub: ["setup", ""],
        columns: ["right alone", "right with calculator", "effect", "cost", "seconds"]
            .map(String::from)
            .into(),
        rows: ranked.iter().map(row).collect(),
    };
    Some(table.without_empty_columns())
}
