//! The report for a terminal: short, and within its width.

mod maps;
mod table;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::chart::main_charts;
use crate::analysis::Summary;
use crate::report::sections::{Form, Section, View, wording};
use crate::text::{printable, wrap};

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
}

pub(crate) fn terminal(summary: &Summary, section: &Section, screen: Screen) -> String {
    let bullets = |texts: &[String], style| {
        texts
            .iter()
            .flat_map(|text| screen.wrapped("- ", &unbroken(&printable(text)), style))
            .collect::<Vec<_>>()
    };
    let mut blocks =
        vec![screen.wrapped("", &wording::scope(summary), BOLD), bullets(&section.findings, Style::new())];
    for view in [View::Tables, View::Digits] {
        blocks.extend(main_charts(summary, view).iter().map(|shown| chart(shown, screen)));
    }
    let named = summary.setups.len() > 1;
    let shown = section.tables.iter().filter(|table| table.form != Form::Detail);
    blocks.extend(shown.map(|shown| table(shown, named, screen)));
    blocks.push(bullets(&summary.notes, FAINT));
    blocks.retain(|block| !block.is_empty());
    blocks.iter().map(|block| block.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// Keeps each p on the line of its value.
fn unbroken(text: &str) -> String {
    text.replace("p = ", "p\u{a0}=\u{a0}").replace("p < ", "p\u{a0}<\u{a0}")
}

/// The spaces that bring `text` up to `width`.
fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}
