//! Which members of a JSON object hold its operations.

use serde_json::value::RawValue;

use super::cell::Members;
use super::{ReadOptions, layout, lines};

/// How deep in other objects operations may lie.
pub(super) const MAX_DEPTH: usize = 8;

/// The best that a list or an object has in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holding {
    Nothing,
    /// A list that is empty, or whose objects have neither a question nor a result.
    Objects,
    /// A list whose objects have only one of the two.
    Halves,
    /// A list of texts such as `481+66=547`.
    Equations,
    Operations,
}

/// A member that is a list or an object: its position and its JSON.
pub(super) type Member<'m> = (usize, &'m str);

pub(super) struct Found<'m> {
    pub(super) members: Vec<Member<'m>>,
    pub(super) are_columns: bool,
}

/// The members of `object` to read. With `has_layout`, it may be an operation itself.
pub(super) fn find<'m>(
    object: &'m Members,
    sheet: Option<&str>,
    options: &ReadOptions,
    depth: usize,
    has_layout: bool,
) -> Result<Option<Found<'m>>, String> {
    let mut nested = nested_in(object);
    let all = names(object, &nested);
    let (held, members) = holders(object, options, depth);
    if held < Holding::Operations && layout::recognised(&all, options) == 2 {
        return Ok(Some(Found { members: nested, are_columns: true }));
    }
    if let Some(sheet) = sheet {
        nested.retain(|(at, json)| {
            object.names[*at].eq_ignore_ascii_case(sheet) || has_member(json, sheet, depth)
        });
        if nested.is_empty() {
            return Err(format!(
                "no list is called \"{sheet}\"; give --sheet one of {}",
                layout::listed(&all)
            ));
        }
        return Ok(Some(Found { members: nested, are_columns: false }));
    }
    let plain = object.names.iter().zip(&object.cells).filter(|(_, cell)| cell.nested().is_none());
    let own: Vec<_> = plain.map(|(name, _)| name).filter(|name| *name != "context").collect();
    let lacks_result = layout::lacks_result(&own, options);
    let is_read = match held {
        Holding::Nothing => false,
        // Where there is nothing better, reading it tells its faults.
        Holding::Objects => depth == 0 && !has_layout && !lacks_result,
        Holding::Halves => !has_layout && !lacks_result,
        // A row that lacks its result may have solved examples.
        _ => depth == 0 || !lacks_result,
    };
    let lists = names(object, &members);
    let are_splits =
        held != Holding::Equations && lists.len() > 1 && (depth == 0 || lists.contains(&"train"));
    if is_read && are_splits && members[0].1.starts_with('[') {
        return Err(format!("there are several lists ({}); choose one with --sheet", layout::listed(&lists)));
    }
    Ok(is_read.then_some(Found { members, are_columns: false }))
}

pub(super) fn names<'m>(object: &'m Members, members: &[Member]) -> Vec<&'m str> {
    members.iter().map(|(at, _)| &*object.names[*at]).collect()
}

pub(super) fn has_operations(json: &str, options: &ReadOptions, depth: usize) -> bool {
    holding(json, options, depth + 1) == Holding::Operations
}

fn nested_in<'m>(object: &'m Members) -> Vec<Member<'m>> {
    object.cells.iter().enumerate().filter_map(|(at, cell)| Some((at, cell.nested()?))).collect()
}

pub(super) fn is_operation(json: &str, options: &ReadOptions) -> bool {
    serde_json::from_str(json).is_ok_and(|object: Members| layout::recognised(&object.names, options) == 2)
}

fn holding(json: &str, options: &ReadOptions, depth: usize) -> Holding {
    if depth > MAX_DEPTH {
        return Holding::Nothing;
    }
    if is_operation(json, options) {
        return Holding::Operations;
    }
    let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) else {
        return holders(&Members::of(json).unwrap_or_default(), options, depth).0;
    };
    let mut best = if items.is_empty() { Holding::Objects } else { Holding::Nothing };
    for item in items.iter().map(|item| item.get()) {
        best = best.max(match serde_json::from_str::<Members>(item) {
            Ok(object) => match layout::recognised(&object.names, options) {
                0 => holders(&object, options, depth + 1).0.max(Holding::Objects),
                1 => holders(&object, options, depth + 1).0.max(Holding::Halves),
                _ => Holding::Operations,
            },
            Err(_) if lines::in_json(item).is_some() => Holding::Equations,
            Err(_) => Holding::Nothing,
        });
        if best > Holding::Halves {
            break;
        }
    }
    best
}

/// The best that the members of `object` hold, and those to read.
fn holders<'m>(object: &'m Members, options: &ReadOptions, depth: usize) -> (Holding, Vec<Member<'m>>) {
    let mut members = nested_in(object);
    let is_all_nested = members.len() == object.cells.len();
    let is_list = |(_, json): &Member| json.starts_with('[');
    // In an object of operations, one that is faulty must be told of too.
    if is_all_nested
        && !members.iter().any(is_list)
        && members.first().is_some_and(|(_, first)| is_operation(first, options))
    {
        return (Holding::Operations, members);
    }
    let mut held = vec![Holding::Nothing; object.cells.len()];
    for (at, json) in &members {
        held[*at] = match holding(json, options, depth + 1) {
            // Beside other fields, equations are somebody's working.
            Holding::Equations if !is_all_nested => Holding::Nothing,
            found => found,
        };
    }
    let best = held.iter().copied().max().unwrap_or(Holding::Nothing);
    // So must a group whose operations are all faulty.
    members
        .retain(|member| held[member.0] == best || (held[member.0] >= Holding::Halves && !is_list(member)));
    // Beside a list of operations, an object is about them.
    if best != Holding::Equations && members.iter().any(is_list) {
        members.retain(is_list);
    }
    (best, members)
}

/// Whether the object `json`, or one inside it, has a list or an object called `name`.
fn has_member(json: &str, name: &str, depth: usize) -> bool {
    let object: Members = serde_json::from_str(json).unwrap_or_default();
    let is_found =
        |(at, json): Member| object.names[at].eq_ignore_ascii_case(name) || has_member(json, name, depth + 1);
    depth < MAX_DEPTH && nested_in(&object).into_iter().any(is_found)
}
