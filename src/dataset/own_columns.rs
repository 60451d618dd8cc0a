//! The user's own columns: the tags that came from an operations file or a study file, and not from llmcalc.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::batch::{Lines, List, parse_line};
use crate::error::Result;
use crate::operations::{STARTER, generate};
use crate::text::excerpt;

pub(super) type Names = BTreeSet<String>;

/// Which of them may be published.
#[derive(Debug, Clone)]
pub(crate) enum Columns {
    All,
    Only(Names),
}

impl FromStr for Columns {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let names: Names = text.split(',').map(|name| name.trim().to_owned()).collect();
        match text.trim() {
            "all" => Ok(Self::All),
            "none" => Ok(Self::Only(Names::new())),
            _ if names.contains("") => Err("write names with commas between them, all, or none"),
            _ => Ok(Self::Only(names)),
        }
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    operation: Cow<'a, str>,
    #[serde(default, borrow)]
    tags: Option<BTreeMap<Name<'a>, IgnoredAny>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

/// The tags of each question in the files that come with llmcalc.
static READY_MADE: LazyLock<HashMap<Cow<str>, BTreeMap<Name, IgnoredAny>>> = LazyLock::new(|| {
    let files = [STARTER, include_str!("../../operations/standard.json")].into_iter();
    let lines = files.flat_map(|file| serde_json::from_str::<Vec<Line>>(file).unwrap_or_default());
    let mut tags = HashMap::<_, BTreeMap<_, _>>::new();
    for line in lines {
        tags.entry(line.operation).or_default().extend(line.tags.into_iter().flatten());
    }
    tags
});

pub(super) fn is_ready_made(question: &str) -> bool {
    READY_MADE.contains_key(question)
}

/// Those in the list of operations at `path`. A damaged line is for its batch's reader to report.
pub(super) fn in_file(path: &Path) -> Result<Names> {
    let (mut lines, mut names) = (Lines::open(path)?, Names::new());
    while let Some(line) = lines.next_line()? {
        let Ok(Line { operation, tags: Some(tags) }) = parse_line(line) else { continue };
        for name in tags.into_keys() {
            let is_ours = || READY_MADE.get(&*operation).is_some_and(|tags| tags.contains_key(&name));
            if !generate::TAGS.contains(&&*name.0) && !names.contains(&*name.0) && !is_ours() {
                names.insert(name.0.into());
            }
        }
    }
    Ok(names)
}

/// Reads each list once, however many batches have it.
#[derive(Default)]
pub(super) struct OwnColumns(HashMap<String, Names>);

impl OwnColumns {
    pub(super) fn of(&mut self, list: &List) -> Result<Names> {
        if !self.0.contains_key(&list.name) {
            self.0.insert(list.name.clone(), in_file(&list.path)?);
        }
        Ok(self.0[&list.name].clone())
    }

    /// Those of all the lists so far.
    pub(super) fn all(&self) -> Names {
        self.0.values().flatten().cloned().collect()
    }
}

/// For a message.
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| excerpt(name, 60)).collect::<Vec<_>>().join(", ")
}
