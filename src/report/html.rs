//! The report as one self-contained page.

use askama::Template;
use serde_json::json;

use super::chart::{Chart, charts, colour, is_light};
use super::figure::{self, Look};
use crate::analysis::Summary;
use crate::report::sections::{Figure, Section, View, wording};

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    summary: &'a Summary,
    section: &'a Section,
    title: String,
    /// What tells the page from another of the same models.
    batches: String,
    /// The one at the top, and the rest.
    lead: Vec<Drawn>,
    figures: Vec<Drawn>,
    /// What the script needs, as JSON.
    data: String,
}

/// A figure, in a version for each rule.
struct Drawn {
    id: &'static str,
    /// If it has one, it stays folded under this title until it is asked for.
    folded: Option<&'static str>,
    is_heatmap: bool,
    /// The rule's name, and the SVG.
    versions: Vec<(&'static str, String)>,
    /// Its SVG for a phone, if it has another.
    narrow: Option<String>,
}

fn draw(summary: &Summary, figure: &Figure) -> Drawn {
    let id = figure.name();
    if let Figure::Heatmap(view) = figure {
        let version =
            |chart: &Chart<'_>| (chart.rule.name(), figure::heatmap(chart, view.title(), true).svg(None));
        let versions = charts(summary, *view).iter().map(version).collect();
        return Drawn {
            id,
            folded: (*view == View::Full).then(|| view.title()),
            is_heatmap: true,
            versions,
            narrow: None,
        };
    }
    let [wide, narrow] = [false, true]
        .map(|is_narrow| figure::svg(summary, figure, Look { is_narrow, is_live: true, ..Look::default() }));
    Drawn { id, folded: None, is_heatmap: false, versions: Vec::from_iter(wide.map(|svg| ("", svg))), narrow }
}

/// Writes the page. `summary` must have its evidence.
pub(crate) fn html(
    summary: &Summary,
    section: &Section,
    title: Option<&str>,
    out: &mut impl std::io::Write,
) -> std::io::Result<()> {
    let figures = section
        .figures
        .iter()
        .map(|figure| draw(summary, figure))
        .filter(|figure| !figure.versions.is_empty());
    let (lead, figures) = figures.partition(|figure| figure.id == section.lead);
    let scores = summary.scores.iter().zip(&summary.evidence).map(|(score, evidence)| {
        let title = format!("{}, {}", wording::name(&score.label), wording::mode(score.mode));
        json!({"title": title, "rules": score.rules, "answers": score.answers, "kept": evidence.kept})
    });
    let batches: Vec<_> = summary.batches.iter().map(|batch| &batch.id).collect();
    let order: Vec<_> = summary.every_setup().into_iter().flatten().map(|(index, _)| index).collect();
    let kinds = summary.scores.iter().take(1).flat_map(|score| &score.mistakes.0);
    let mistakes: serde_json::Map<_, _> =
        kinds.map(|(name, heading, _)| (name.clone(), json!(heading))).collect();
    let data = json!({"scores": scores.collect::<Vec<_>>(), "mistakes": mistakes, "order": order, "batches": batches, "heatmaps": summary.heatmaps}).to_string();
    let title = title.map_or_else(|| wording::title(summary), Into::into);
    let ends = batches.first().into_iter().chain(batches.last().filter(|_| batches.len() > 1));
    let batches = ends
        .map(|id| wording::name(id))
        .chain(summary.selection.iter().map(|it| wording::name(it)))
        .collect::<Vec<_>>()
        .join(" · ");
    Page { summary, section, title, batches, lead, figures, data }.write_into(out)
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
