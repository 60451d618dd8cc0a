//! The report as one self-contained page.

use askama::Template;
use serde_json::json;

use super::chart::{View, charts, colour, is_light};
use super::findings::findings;
use super::tables::{Table, tables};
use super::{figure, wording};
use crate::analysis::Summary;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    summary: &'a Summary,
    scope: String,
    findings: Vec<String>,
    figures: Vec<Figure>,
    tables: Vec<Table>,
    /// What the script needs, as JSON.
    data: String,
}

/// A figure, in a version for each rule.
struct Figure {
    id: &'static str,
    /// If it has one, it stays folded under this title until it is asked for.
    folded: Option<&'static str>,
    clickable: bool,
    /// The rule's name, and the SVG.
    versions: Vec<(String, String)>,
}

/// Writes the page. `summary` must have its evidence.
pub(crate) fn html(summary: &Summary, out: &mut impl std::io::Write) -> std::io::Result<()> {
    let maps = |id, view: View| {
        let versions = charts(summary, view)
            .iter()
            .map(|chart| (chart.rule.name().into(), figure::heatmap(chart, true)))
            .collect();
        Figure { id, folded: (view == View::Full).then(|| view.title()), clickable: true, versions }
    };
    let bars = |id, svg: Option<String>| Figure {
        id,
        folded: None,
        clickable: false,
        versions: svg.map(|svg| (String::new(), svg)).into_iter().collect(),
    };
    let mut figures = vec![
        maps("tables", View::Tables),
        maps("full", View::Full),
        maps("digits", View::Digits),
        bars("whitespace", figure::whitespace(summary)),
        bars("accuracy", figure::accuracy(summary)),
    ];
    figures.retain(|figure| !figure.versions.is_empty());
    let scores = summary.scores.iter().zip(&summary.evidence).map(|(score, evidence)| {
        let title = format!("{}, {}", wording::name(&score.label), wording::mode(score.mode));
        json!({"title": title, "rules": score.rules, "answers": score.answers, "kept": evidence.kept})
    });
    let batches: Vec<_> = summary.batches.iter().map(|batch| &batch.id).collect();
    let data =
        json!({"scores": scores.collect::<Vec<_>>(), "batches": batches, "heatmaps": summary.heatmaps})
            .to_string();
    Page {
        summary,
        scope: wording::scope(summary),
        findings: findings(summary),
        figures,
        tables: tables(summary),
        data,
    }
    .write_into(out)
}

/// JSON that can stand inside a `<script>` element, which no text in it can then close.
struct Inert<'a>(&'a str);

impl std::fmt::Display for Inert<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut parts = self.0.split('<');
        f.write_str(parts.next().unwrap_or_default())?;
        parts.try_for_each(|part| write!(f, "\\u003c{part}"))
    }
}

impl Page<'_> {
    fn inert<'a>(&self, json: &'a str) -> Inert<'a> {
        Inert(json)
    }

    fn heat(&self, share: &f64) -> String {
        format!("background:#{:x};color:{}", colour(*share), if is_light(*share) { "#000" } else { "#fff" })
    }

    /// The settings that have a value, as `name value` pairs.
    fn settings(&self, settings: &serde_json::Map<String, serde_json::Value>) -> String {
        let set = settings.iter().filter(|(_, value)| !value.is_null());
        let pairs = set.map(|(name, value)| {
            format!("{name} {}", value.as_str().map_or(value.to_string(), String::from))
        });
        pairs.collect::<Vec<_>>().join(" · ")
    }
}
