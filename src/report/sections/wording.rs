//! How figures and names are written, the same in every output.

use itertools::Itertools;

use crate::analysis::Summary;
use crate::analysis::baseline::{Baseline, Guess};
use crate::analysis::compare::Side;
use crate::analysis::score::Score;
use crate::analysis::statistics::Estimate;
use crate::batch::Mode;
use crate::text::{counted, excerpt};

/// Stands where there is no figure.
pub(crate) const NONE: &str = "–";
/// The axis of a bar chart of accuracies.
pub(crate) const RIGHT: &str = "questions answered right";

/// The number of a percentage. Only nothing is 0 and only everything is 100.
pub(crate) fn points(share: f64, decimals: usize) -> String {
    let step = 0.1f64.powi(decimals as i32);
    match share {
        0.0 => "0".into(),
        1.0 => "100".into(),
        _ => format!("{:.decimals$}", (100.0 * share).clamp(step, 100.0 - step)),
    }
}

pub(crate) fn percent(share: f64) -> String {
    points(share, 1) + "%"
}

pub(crate) fn interval(estimate: Estimate) -> String {
    format!("{}–{}", points(estimate.low, 1), percent(estimate.high))
}

/// A difference of shares, with its sign: `+12.5`.
pub(crate) fn signed(difference: f64) -> String {
    let size = if difference.abs() < 5e-4 { "0".into() } else { points(difference.abs(), 1) };
    format!(
        "{}{size}",
        if size == "0" {
            ""
        } else if difference < 0.0 {
            "−"
        } else {
            "+"
        }
    )
}

/// `+12.5 (+3.1 to +21.9)`
pub(crate) fn change(Estimate { value, low, high }: Estimate) -> String {
    format!("{} ({} to {})", signed(value), signed(low), signed(high))
}

/// For a sentence: `+12.5 points, 95% interval +3.1 to +21.9, p = 0.031`.
pub(crate) fn outcome(Estimate { value, low, high }: Estimate, p: f64) -> String {
    format!("{} points, 95% interval {} to {}, {}", signed(value), signed(low), signed(high), p_clause(p))
}

/// What a test that found nothing could have found.
pub(crate) fn reach(detectable: Option<f64>) -> String {
    match detectable {
        Some(least) => format!(
            "A difference of less than {} points could have been missed.",
            points(least, usize::from(least < 0.1))
        ),
        None => "There are too few pairs to find any difference.".into(),
    }
}

/// Such as `copying x`.
pub(crate) fn guess(baseline: Baseline) -> String {
    match (baseline.kind, baseline.result) {
        (Guess::CopyX, _) => "copying x".into(),
        (Guess::CopyY, _) => "copying y".into(),
        (Guess::CommonestResult, Some(result)) => format!("answering {result}"),
        (Guess::CommonestResult, None) => "giving the commonest result".into(),
    }
}

/// The same for a figure.
pub(crate) fn short_guess(baseline: Baseline) -> String {
    match (baseline.kind, baseline.result) {
        (Guess::CopyX, _) => "copy x:".into(),
        (Guess::CopyY, _) => "copy y:".into(),
        (Guess::CommonestResult, Some(result)) => format!("say {result}:"),
        (Guess::CommonestResult, None) => "constant:".into(),
    }
}

/// Such as `copying x: 50.0%`.
pub(crate) fn baseline(baseline: Baseline) -> String {
    format!("{}: {}", guess(baseline), percent(baseline.accuracy))
}

/// For how long operands `score` is above 90%, such as `up to 3 digits`.
pub(crate) fn reliability(score: &Score) -> Option<String> {
    let longest = score.slices.by_digits.last()?.digits;
    Some(match score.reliable_digits? {
        0 => "not even on short numbers".into(),
        digits if digits == longest => format!("up to {}, the most asked", amount(digits.into(), "digit")),
        digits => format!("up to {}", amount(digits.into(), "digit")),
    })
}

/// `value` to three significant digits, or as a whole number.
pub(crate) fn brief(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size if !(1e-7..1e9).contains(&size) => format!("{value:.1e}"),
        size if size >= 100.0 || value.fract() == 0.0 => grouped(format!("{value:.0}")),
        size => {
            let text = format!("{value:.*}", (2.0 - size.log10().floor()) as usize);
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
    }
}

/// With thousands separators.
pub(crate) fn count(count: u64) -> String {
    grouped(count.to_string())
}

/// "2,000 questions".
pub(crate) fn amount(number: u64, noun: &str) -> String {
    counted(number, noun).replacen(&number.to_string(), &count(number), 1)
}

fn grouped(mut digits: String) -> String {
    let sign = usize::from(digits.starts_with('-'));
    for at in (sign + 1..=digits.len().saturating_sub(3)).rev().step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

pub(crate) fn seconds(value: f64) -> String {
    if value.abs() < 1.0 { format!("{} ms", brief(1000.0 * value)) } else { format!("{} s", brief(value)) }
}

pub(crate) fn p_value(p: f64) -> String {
    match p {
        ..1e-99 => "<1e-99".into(),
        ..0.001 => format!("{p:.1e}"),
        1.0 => "1".into(),
        // Rounding must not carry a significant value onto the threshold.
        0.0495..0.05 => "0.049".into(),
        _ => format!("{p:.3}"),
    }
}

/// For a sentence: `p = 0.031` or `p < 0.001`.
pub(crate) fn p_clause(p: f64) -> String {
    if p < 0.001 { "p < 0.001".into() } else { format!("p = {}", p_value(p)) }
}

pub(crate) fn mode(mode: Mode) -> &'static str {
    match mode {
        Mode::LlmOnly => "alone",
        Mode::LlmWithCalculator => "calculator",
    }
}

/// A mode as it ends a sentence.
pub(crate) fn manner(mode: Mode) -> &'static str {
    match mode {
        Mode::LlmOnly => "alone",
        Mode::LlmWithCalculator => "with the calculator",
    }
}

/// The title of a chart's panel for a mode.
pub(crate) fn panel(mode: Mode) -> String {
    format!("right {}", manner(mode))
}

/// An operator's name, and its sign if it has one.
pub(crate) fn operator(tag: &str) -> (String, Option<&'static str>) {
    let (name, sign) = match tag {
        "add" => ("addition", "+"),
        "sub" => ("subtraction", "−"),
        "mul" => ("multiplication", "×"),
        "div" => ("division", "÷"),
        "mod" => ("remainder", "mod"),
        other => return (excerpt(other, 24), None),
    };
    (name.into(), Some(sign))
}

/// A group's value of each tag.
pub(crate) fn tag_values(tags: &serde_json::Map<String, serde_json::Value>) -> Vec<String> {
    let written = |(tag, value): (&String, &serde_json::Value)| match value.as_str() {
        Some(value) if tags.len() > 1 && value.parse::<f64>().is_ok() && tag != "base" => {
            format!("{} {value}", spaced(tag))
        }
        Some(value) => tag_value(tag, value),
        None => format!("no {}", name(tag)),
    };
    tags.iter().map(written).collect()
}

/// The value of a tag in words, where it is a code.
pub(crate) fn tag_value(tag: &str, value: &str) -> String {
    let word = match (tag, value) {
        ("operator", _) => return operator(value).0,
        ("base", _) => return format!("base {}", name(value)),
        ("language", "en") => "English",
        ("language", "es") => "Spanish",
        ("language", "fr") => "French",
        ("language", "de") => "German",
        ("language", "ru") => "Russian",
        ("language", "zh") => "Chinese",
        ("language", "ja") => "Japanese",
        ("language", "en-u-nu-latn") => "digits 0-9",
        ("language", "en-u-nu-arab") => "Arabic-Indic digits",
        ("language", "en-u-nu-deva") => "Devanagari digits",
        _ => value,
    };
    name(word)
}

/// The form of its problems that one side of a comparison by tag has.
pub(crate) fn form(summary: &Summary, side: &Side) -> String {
    tag_value(summary.compare.as_deref().unwrap_or_default(), side.value.as_deref().unwrap_or_default())
}

/// The name of a setting or a column, in words.
pub(crate) fn spaced(key: &str) -> String {
    name(key).replace('_', " ").replace("quantization", "quantisation")
}

/// What the report's rows are. A model under a prompt or a setting is no model of its own.
pub(crate) fn noun(summary: &Summary) -> &'static str {
    match (summary.sweep.has_variants, summary.sweep.has_models, summary.sweep.only()) {
        (false, ..) => "model",
        (_, false, Some("prompt")) => "prompt",
        _ => "setup",
    }
}

pub(crate) fn best(summary: &Summary) -> &'static str {
    match noun(summary) {
        "model" => "Best model",
        "prompt" => "Best prompt",
        _ => "Best setup",
    }
}

/// What tells the report's rows apart, such as `model` and `temperature`.
pub(crate) fn varying(summary: &Summary) -> Vec<String> {
    let sweep = &summary.sweep;
    let first = (sweep.has_models || sweep.names.is_empty())
        .then(|| if sweep.has_models { "model" } else { noun(summary) }.into());
    first.into_iter().chain(sweep.names.iter().map(|name| spaced(name))).collect()
}

/// The ranked setups, but with those of each model together, in the order of a sweep that has one.
pub(crate) fn in_sweep_order(summary: &Summary) -> Vec<Vec<(usize, &Score)>> {
    let mut ranked = summary.ranked();
    let place = |scores: &[(usize, &Score)]| summary.sweep.position(summary.setup_of(scores[0].1));
    if ranked.iter().any(|scores| place(scores).is_some()) {
        let model = |scores: &[(usize, &Score)]| {
            summary.sweep.has_models.then(|| summary.setup_of(scores[0].1).base_model())
        };
        let models: Vec<_> = ranked.iter().map(|scores| model(scores)).collect();
        ranked.sort_by(|a, b| place(a).unwrap_or(f64::MIN).total_cmp(&place(b).unwrap_or(f64::MIN)));
        ranked.sort_by_key(|scores| models.iter().position(|other| *other == model(scores)));
    }
    ranked
}

/// `subject` with `mode`, if the report has both.
pub(crate) fn with_mode(summary: &Summary, subject: String, mode: Mode) -> String {
    let has_both = summary.scores.iter().any(|score| score.mode != mode);
    if has_both { format!("{subject}, {}", self::mode(mode)) } else { subject }
}

pub(crate) fn score(summary: &Summary, score: &Score) -> String {
    with_mode(summary, short_label(summary, score), score.mode)
}

/// The model of a report that has several setups of one model, or several quantisations of it.
pub(crate) fn sole_model(summary: &Summary) -> Option<&str> {
    let [first, others @ ..] = &summary.setups[..] else { return None };
    if others.is_empty() {
        None
    } else if others.iter().all(|other| other.model == first.model) {
        Some(&first.model)
    } else {
        Some(first.base_model()).filter(|base| others.iter().all(|other| other.base_model() == *base))
    }
}

/// A score's label, without the model if that is the report's only one.
pub(crate) fn short_label(summary: &Summary, score: &Score) -> String {
    let rest = sole_model(summary).and_then(|model| score.label.strip_prefix(model));
    let mark =
        rest.and_then(|rest| rest.strip_prefix(':').or_else(|| rest.strip_prefix(" (")?.strip_suffix(')')));
    name(mark.unwrap_or(&score.label))
}

/// The name of its set of questions, such as `B`, if there are several.
pub(crate) fn question_set(summary: &Summary, score: &Score) -> Option<String> {
    let letter = char::from_u32('A' as u32 + score.question_set as u32).filter(char::is_ascii_uppercase);
    summary.has_question_sets().then(|| letter.map_or((score.question_set + 1).to_string(), String::from))
}

/// A name from a batch, on one safe line.
pub(crate) fn name(text: &str) -> String {
    excerpt(text, 200)
}

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// What the report covers, and how it was scored.
pub(crate) fn scope(summary: &Summary) -> String {
    let rules: Vec<_> = summary.scores.iter().map(|score| score.rule.name().to_owned()).unique().collect();
    let batches = amount(summary.batches.len() as u64, "batch");
    let mut scope = format!("{} in {batches}", amount(summary.records, "record"));
    if !summary.selection.is_empty() {
        scope += &format!(", where {}", name(&summary.selection.join(", ")));
    }
    if !rules.is_empty() {
        scope += &format!(", read by the {} rule{}", listed(&rules), if rules.len() > 1 { "s" } else { "" });
    }
    if let Some(tolerance) = &summary.tolerance {
        scope += &format!(", right within {}", excerpt(&tolerance.to_string(), 40));
    }
    scope
}

/// What tells this report from others: its models, or the best of several.
pub(crate) fn title(summary: &Summary) -> String {
    let setups = summary.every_setup().into_iter().map(|scores| summary.setup_of(scores[0].1));
    let models =
        setups.map(|setup| if summary.sweep.has_variants { setup.base_model() } else { &setup.model });
    let models: Vec<_> = models.unique().collect();
    let short = |model: &&str| excerpt(model.split_once('/').map_or(*model, |(_, name)| name), 48);
    let has_best = !summary.ranked().is_empty() && !summary.has_question_sets();
    let who = match models.len() {
        0 => return "Arithmetic report".into(),
        1 | 2 => listed(&Vec::from_iter(models.iter().map(short))),
        all if has_best => format!("{} and {}", short(&models[0]), amount(all as u64 - 1, "more model")),
        all => amount(all as u64, "model"),
    };
    let by = Vec::from_iter(summary.sweep.names.iter().map(|name| spaced(name)));
    if by.is_empty() {
        format!("Arithmetic by {who}")
    } else {
        format!("Arithmetic by {who}, for each {}", listed(&by))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_hides_the_one_exception() {
        assert_eq!([0.0, 0.0001, 0.36, 0.9999, 1.0].map(percent), ["0%", "0.1%", "36.0%", "99.9%", "100%"]);
        assert_eq!([0.04996, 0.05, 1e-200].map(p_value), ["0.049", "0.050", "<1e-99"]);
    }

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!(
            [0.000_012_34, 0.5, 9.999, 123_456.7, 3e30].map(brief),
            ["0.0000123", "0.5", "10", "123,457", "3.0e30"]
        );
        assert_eq!([999, 1000, 1_000_000].map(count), ["999", "1,000", "1,000,000"]);
    }
}
