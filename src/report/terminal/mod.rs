//! The report for a terminal, within its width.

mod maps;
mod overview;
mod table;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::chart::main_charts;
use crate::analysis::Summary;
use crate::report::sections::{Section, View, wording};
use crate::text::{printable, wrap};

pub(crate) use self::overview::overview;
pub(crate) use self::table::table;
pub(super) use maps::chart;

const BOLD: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// Where the text goes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Screen {
    pub(crate) width: usize,
    /// Whether to use colours and bold. Without them, heatmaps are drawn in characters.
    pub(crate) colour: bool,
}

impl Screen {
    fn styled(self, style: Style, text: &str) -> String {
        if self.colour && !text.is_empty() { format!("{style}{text}{style:#}") } else { text.into() }
    }

    /// `text` in lines that fit, the first after `lead` and the rest indented as far.
    fn wrapped(self, lead: &str, text: &str, style: Style) -> Vec<String> {
        let indent = " ".repeat(lead.width());
        let lines = wrap(text, self.width.saturating_sub(indent.len()).max(10)).into_iter().enumerate();
        lines
            .map(|(at, line)| {
                format!("{}{}", if at == 0 { lead } else { &indent }, self.styled(style, &line))
            })
            .collect()
    }

    fn bullets(self, lead: &str, texts: &[String], style: Style) -> Vec<String> {
        texts.iter().flat_map(|text| self.wrapped(lead, &unbroken(&printable(text)), style)).collect()
    }
}

/// All that a terminal can show of the report.
pub(crate) fn terminal(summary: &Summary, section: &Section, screen: Screen) -> String {
    let mut blocks = vec![screen.wrapped("", &wording::scope(summary), BOLD)];
    blocks.extend(section.results.iter().map(|result| table(result, true, screen)));
    blocks.push(screen.bullets("- ", &section.findings, Style::new()));
    for view in [View::Tables, View::Digits] {
        blocks.extend(main_charts(summary, view).iter().map(|shown| chart(shown, screen)));
    }
    let named = summary.setups.len() > 1;
    blocks.extend(section.tables.iter().map(|shown| table(shown, named, screen)));
    blocks.push(screen.bullets("- ", &summary.notes.all, FAINT));
    joined(&blocks)
}

/// With a blank line between each two blocks of lines.
fn joined(blocks: &[Vec<String>]) -> String {
    let blocks = blocks.iter().filter(|block| !block.is_empty());
    blocks.map(|block| block.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// Keeps each p on the line of its value.
fn unbroken(text: &str) -> String {
    text.replace("p = ", "p\u{a0}=\u{a0}").replace("p < ", "p\u{a0}<\u{a0}")
}

/// The spaces that bring `text` up to `width`.
fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}
