//! The table or passage that goes before a question.

use super::cell::{Cell, Members};
use super::layout::{self, Field};
use super::{ReadOptions, nested};

/// In the order in which they go before the question. None is a name for a solution.
#[rustfmt::skip]
pub(super) const USUAL: &[&str] = &[
    "background", "story", "scenario", "article", "document", "patientnote", "clinicalnote", "pretext",
    "paragraph", "passage", "context", "tabletitle", "tablecaption", "table", "tablemarkdown", "posttext",
];

/// Text with no other role is a tag only up to this length. Beyond it, it is prose.
pub(super) const LONGEST_LABEL: usize = 100;

/// The fields among `names` that may go before the question: the usual ones, then those asked for.
pub(super) fn fields<S: AsRef<str>>(names: &[S], options: &ReadOptions) -> Vec<Field> {
    let chosen: Vec<_> = options.context_fields.iter().flat_map(|name| layout::chosen(names, name)).collect();
    let mut fields = if options.takes_usual_context() { layout::named(names, USUAL) } else { Vec::new() };
    fields.retain(|usual| chosen.iter().all(|field| field.at != usual.at));
    fields.into_iter().chain(chosen).collect()
}

/// What `field` of a row says, with an empty line after it. `None` if it is to be left out.
pub(super) fn paragraph(field: &Field, cells: &[Cell]) -> Option<String> {
    let cell = field.of(cells);
    let key = layout::key(&field.name);
    // An object under another name may be notes on the question, with its solution among them.
    let text = in_lines(&cell, field.is_chosen || key.starts_with("table"), 0)?;
    // `"table": 7` and `"scenario": "case 1"` are tags.
    let is_name =
        text.split(' ').count() < 3 && text.chars().all(|c| c.is_ascii_alphanumeric() || " _-.".contains(c));
    let is_label = is_name && text.len() < 20 && !["passage", "patientnote", "tabletitle"].contains(&&*key);
    let is_taken = field.is_chosen || cell.nested().is_some() || !is_label;
    (is_taken && !text.trim().is_empty()).then(|| format!("{}\n\n", text.trim_end()))
}

/// A list has a line for each item, and a list in it is a row of cells.
fn in_lines(cell: &Cell, takes_objects: bool, depth: usize) -> Option<String> {
    let json = if depth < 5 { nested::json(cell).unwrap_or_default() } else { "".into() };
    let Some(Members { names, cells }) = Members::of(&json) else { return Some(cell.spelled().into()) };
    if json.starts_with('{') {
        // TAT-QA wraps a table, and each paragraph, in an object with an id.
        let mut parts =
            names.iter().zip(&cells).filter(|(name, _)| !["id", "uid", "order"].contains(&&***name));
        return match (parts.next(), parts.next()) {
            (Some((name, only)), None) if name == "text" || name == "table" => {
                in_lines(only, takes_objects, depth + 1)
            }
            _ => takes_objects.then(|| cell.spelled().into()),
        };
    }
    let is_row = depth > 0 && cells.iter().all(|cell| cell.nested().is_none());
    let items =
        cells.iter().map(|item| in_lines(item, takes_objects, depth + 1)).collect::<Option<Vec<_>>>()?;
    Some(if is_row { format!("| {} |", items.join(" | ")) } else { items.join("\n") })
}

/// Whether a field that no question has is too much to pass over: prose, or a list with something in it.
pub(super) fn is_substantial(cell: &Cell) -> bool {
    let text = cell.spelled();
    let has_list = cell
        .nested()
        .is_some_and(|json| json.split('[').skip(1).any(|rest| !rest.trim_start().starts_with(']')));
    has_list || text.len() > LONGEST_LABEL || cell.text().is_some_and(|text| text.trim().contains('\n'))
}
