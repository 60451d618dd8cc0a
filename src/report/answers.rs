//! A row of the answers table, for a terminal or for a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::analysis::Row;
use crate::batch::columns::Datum;
use crate::number::Number;
use crate::report::sections::wording::{amount, percent};
use crate::text::{excerpt, printable};

/// The most of a reply that a terminal shows: its last lines, and their last bytes.
const MOST: (usize, usize) = (12, 1500);

/// The row as a short block of lines.
pub(crate) fn answer_text(row: &Row<'_>) -> String {
    let (faint, spaced) = (Style::new().dimmed(), |name: &str| name.replace('_', " "));
    let colour = match &*row.outcome {
        "right" => AnsiColor::Green.on_default().bold(),
        "infrastructure_error" => Style::new().bold(),
        _ => AnsiColor::Red.on_default().bold(),
    };
    let place =
        excerpt(&format!("{}, {} · {} {}", row.label, row.mode, row.batch_id, row.experiment_id), 400);
    let mut lines =
        vec![format!("{colour}{}{colour:#}  {}", spaced(&row.outcome), excerpt(row.question, 1000))];
    if row.reasoning.is_some() || row.reasoning_tokens > Some(0) {
        let tokens =
            row.reasoning_tokens.map(|tokens| format!(", {}", amount(tokens, "token"))).unwrap_or_default();
        lines.push(format!(
            "{faint}reasoning{tokens}: {}{faint:#}",
            excerpt(row.reasoning.unwrap_or("not shown"), 300)
        ));
    }
    if let Some(expression) = row.expression {
        let result = row.calculator_result.as_deref().unwrap_or("no result");
        let shown =
            row.shown_result.map(|shown| format!(", shown as {}", excerpt(shown, 100))).unwrap_or_default();
        lines.push(format!("calculator: {} → {}{shown}", excerpt(expression, 300), excerpt(result, 100)));
    }
    let reply = row.answer.unwrap_or_default().trim();
    let start = reply.rmatch_indices('\n').nth(MOST.0 - 1).map_or(0, |(at, _)| at + 1);
    let start = start.max(reply.ceil_char_boundary(reply.len().saturating_sub(MOST.1)));
    lines.extend((start > 0).then(|| "│ …".into()));
    lines.extend(reply[start..].lines().map(|line| format!("│ {}", printable(line))));
    if let Some((equation, exact)) = row.first_false_equation.zip(row.first_false_equation_exact.as_ref()) {
        lines.push(format!(
            "first false equation: {}; the left side is {}",
            excerpt(equation, 300),
            excerpt(exact, 100)
        ));
    }
    lines.extend(row.error.map(|error| format!("error: {}", excerpt(error, 300))));
    let number = |number: &Option<String>| excerpt(number.as_deref().unwrap_or("no number"), 100);
    let mut facts = format!("read {}, correct {}", number(&row.value), excerpt(&row.correct_result, 100));
    if row.last_value != row.value {
        facts += &format!(", last number {}", number(&row.last_value));
    }
    facts.extend(row.confidence.map(|confidence| format!(", confidence {}", percent(confidence))));
    for kind in [&row.mistake, &row.failure].into_iter().flatten().filter(|kind| *kind != "other") {
        facts += &format!(" ({})", spaced(kind));
    }
    lines.extend([facts, format!("{faint}{place}{faint:#}")]);
    lines.join("\n  ")
}

pub(crate) struct AnswersCsv<W: Write>(csv::Writer<W>);

impl<W: Write> AnswersCsv<W> {
    pub(crate) fn start(mut out: W) -> io::Result<Self> {
        // Without a byte-order mark, Excel garbles ×.
        out.write_all("\u{feff}".as_bytes())?;
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(Row::COLUMNS.iter().map(|column| column.name))?;
        Ok(Self(writer))
    }

    pub(crate) fn push(&mut self, row: &Row<'_>) -> io::Result<()> {
        for cell in row.cells() {
            let field: Cow<str> = match cell {
                Datum::Text(text) if needs_guard(text) => format!("'{text}").into(),
                other => other.text().unwrap_or_default(),
            };
            self.0.write_field(field.as_bytes())?;
        }
        Ok(self.0.write_record(None::<&[u8]>)?)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Whether a spreadsheet would run `text` as a formula, or make a date or another number of it.
fn needs_guard(text: &str) -> bool {
    let is_kept = text.len() <= 15
        && !text.contains('/')
        && Number::parse(text).is_some_and(|number| number.to_string() == text);
    let is_numeric = text.contains(|c: char| c.is_ascii_digit())
        && text.trim().chars().all(|c| c.is_ascii_digit() || "/-:.,eE%".contains(c));
    let is_formula = text.starts_with(['\t', '\r', '\''])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    !is_kept && (is_numeric || is_formula)
}
