//! The report as one self-contained page.

use askama::Template;
use serde_json::json;

use super::chart::{charts, colour, is_light};
use super::figure;
use crate::analysis::Summary;
use crate::analysis::sections::{Figure, Section, View, wording};

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    summary: &'a Summary,
    section: &'a Section,
    figures: Vec<Drawn>,
    /// What the script needs, as JSON.
    data: String,
}

/// A figure, in a version for each rule.
struct Drawn {
    id: &'static str,
    /// If it has one, it stays folded under this title until it is asked for.
    folded: Option<&'static str>,
    clickable: bool,
    /// The rule's name, and the SVG.
    versions: Vec<(&'static str, String)>,
}

/// Writes the page. `summary` must have its evidence.
pub(crate) fn html(
    summary: &Summary,
    section: &Section,
    out: &mut impl std::io::Write,
) -> std::io::Result<()> {
    let draw = |figure: &Figure| match figure {
        Figure::Bars(chart) => {
            let versions = figure::bars(chart).map(|svg| ("", svg)).into_iter().collect();
            Drawn { id: figure.name(), folded: None, clickable: false, versions }
        }
        Figure::Heatmap(view) => {
            let versions = charts(summary, *view)
                .iter()
                .map(|chart| (chart.rule.name(), figure::heatmap(chart, true)))
                .collect();
            Drawn {
                id: figure.name(),
                folded: (*view == View::Full).then(|| view.title()),
                clickable: true,
                versions,
            }
        }
    };
    let figures = section.figures.iter().map(draw).filter(|figure| !figure.versions.is_empty()).collect();
    let scores = summary.scores.iter().zip(&summary.evidence).map(|(score, evidence)| {
        let title = format!("{}, {}", wording::name(&score.label), wording::mode(score.mode));
        json!({"title": title, "rules": score.rules, "answers": score.answers, "kept": evidence.kept})
    });
    let batches: Vec<_> = summary.batches.iter().map(|batch| &batch.id).collect();
    let data =
        json!({"scores": scores.collect::<Vec<_>>(), "batches": batches, "heatmaps": summary.heatmaps})
            .to_string();
    Page { summary, section, figures, data }.write_into(out)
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
