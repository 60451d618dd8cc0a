//! The studies that come with llmcalc, and opening one by its name or its path.

use std::path::Path;

use crate::batch::StoredStudy;
use crate::error::{Error, Result};
use crate::files;
use crate::report::sections::FIGURES;
use crate::spec::Spec;

/// The text of each, by name.
pub(crate) const BUILT_IN: [(&str, &str); 12] = [
    ("tables", include_str!("../../studies/tables.toml")),
    ("whitespace", include_str!("../../studies/whitespace.toml")),
    ("digits", include_str!("../../studies/digits.toml")),
    ("prompts", include_str!("../../studies/prompts.toml")),
    ("languages", include_str!("../../studies/languages.toml")),
    ("bases", include_str!("../../studies/bases.toml")),
    ("limit", include_str!("../../studies/limit.toml")),
    ("trust", include_str!("../../studies/trust.toml")),
    ("tools", include_str!("../../studies/tools.toml")),
    ("thinking", include_str!("../../studies/thinking.toml")),
    ("slips", include_str!("../../studies/slips.toml")),
    ("stories", include_str!("../../studies/stories.toml")),
];

fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(own, _)| *own == name).map(|(_, text)| *text)
}

/// The built-in study `name`, or the one in the file at that path.
pub(crate) fn open(name: &str) -> Result<Spec> {
    let spec = match built_in(name) {
        Some(text) => Spec::parse(text, name.as_ref())?,
        None if Path::new(name).exists() => Spec::parse(&files::read_text(name.as_ref())?, name.as_ref())?,
        None => {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::input(format!(
                "{name}: there is no such study or file; name a TOML file, or one of {names}"
            )));
        }
    };
    let figures = FIGURES.map(|(name, _)| name);
    if spec.reporting.figure.as_deref().is_some_and(|figure| !figures.contains(&figure)) {
        return Err(spec.origin.refuse("figure", &format!("takes one of {}", figures.join(", "))));
    }
    Ok(spec)
}

/// A batch's study: as it was stored, or else as it is built in. A later release may store one that this release
/// cannot read, and its batches still open.
pub(super) fn read_stored(StoredStudy { name, text }: &StoredStudy) -> Option<Spec> {
    let mut texts = text.as_deref().into_iter().chain(built_in(name));
    let mut spec = texts.find_map(|text| Spec::parse(text, name.as_ref()).ok())?;
    spec.head.name = Some(name.clone());
    Some(spec)
}
