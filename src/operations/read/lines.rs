//! Text with no columns: lines such as `481+66=547`, or questions and results on alternating lines.

use super::cell::{Cell, Members};
use super::collector::{Collector, Fatal, Place};
use super::decimal_mark::Expectation;
use super::header::TOP_ROWS;
use super::layout::Layout;
use super::result;

/// Reads `text`, unless its first lines have neither form.
pub(super) fn read(text: &str, collector: &mut Collector) -> Option<Result<(), Fatal>> {
    let lines = || (1..).map(Place::Line).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let top: Vec<_> = lines().map(|(_, line)| line).take(TOP_ROWS).collect();
    let is_number = |text: &str| result::plain(text).is_ok();
    // A table's header has neither.
    let is_question = |line: &str| !is_number(line) && line.contains(|c: char| c.is_numeric() || c == ' ');
    let mostly = |count: usize, of: usize| 2 * count > of;
    let solved = top.iter().filter(|line| equation(line).is_some_and(|(_, result)| is_number(result)));
    let answered = top
        .chunks(2)
        .filter(|pair| matches!(pair, [question, result] if is_question(question) && is_number(result)));
    let alternates = mostly(answered.count(), top.len().div_ceil(2));
    (alternates || mostly(solved.count(), top.len())).then_some(())?;

    let layout = Layout::new(&["question", "result"], collector.options).ok()?;
    collector.mark_resolver.expectation = Expectation::LikelyPoint;
    let mut lines = lines();
    let mut read = || {
        while let Some((place, line)) = lines.next() {
            let row = if alternates {
                lines.next().map(|(_, result)| (line.trim(), result))
            } else {
                equation(line)
            };
            // One missing line would shift every later result to the wrong question.
            match row {
                Some((question, _)) if alternates && is_number(question) => {
                    return Err(Fatal::at(
                        place,
                        "a question belongs on this line; questions and results must alternate",
                    ));
                }
                Some(row) => {
                    collector.row(place, &layout, &[row.0, row.1].map(|text| Cell::Untyped(text.into())))?
                }
                None => collector
                    .no_result(place, "this line has no result; add one or remove the line".into())?,
            }
        }
        Ok(())
    };
    Some(read())
}

/// The row that a JSON string such as `"481+66=547"` stands for.
pub(super) fn in_json(json: &str) -> Option<Members<'static>> {
    let line: String = serde_json::from_str(json).ok()?;
    let (question, result) = equation(&line)?;
    let cells = [question, result].map(|text| Cell::Text(text.to_owned().into()));
    Some(Members { names: vec!["question".into(), "result".into()], cells: cells.into() })
}

/// The question with its `=`, and the result.
fn equation(line: &str) -> Option<(&str, &str)> {
    let (question, result) = line.split_at(line.rfind('=')? + 1);
    // In a chain of equations, the question would give its result away.
    (question.matches('=').count() == 1 && question.trim().len() > 1).then_some((question, result))
}
