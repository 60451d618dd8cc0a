//! The dataset card: llmcalc's part of `README.md`, kept apart from what the user writes there.

mod header;
mod questions;
mod settings;
mod text;

use std::collections::{BTreeMap, HashSet};

use sha2::{Digest, Sha256};

use header::Header;
pub(crate) use header::License;

use super::summary::Summary;
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::text::hex;

const BEGIN: &str = "<!-- llmcalc:begin";
const END: &str = "<!-- llmcalc:end";
const TITLE: &str = "Arithmetic by language models, alone and with a calculator";

/// The summary of each batch, by its name.
type Batches = BTreeMap<String, Summary>;

/// A `README.md` that llmcalc may write.
pub(super) struct Card {
    original: String,
    header: Header,
    /// `None` in a card that has no part of llmcalc's yet.
    body: Option<Body>,
}

/// The user's text around llmcalc's part.
struct Body {
    before: String,
    /// Paragraphs between the marks that llmcalc did not write.
    within: Vec<String>,
    after: String,
}

impl Card {
    /// Reads the card at `place`, where an absent one is empty. `cure` is the other way out if it is
    /// not llmcalc's.
    pub(super) fn read(bytes: &[u8], place: &str, cure: &str) -> Result<Self> {
        let foreign = || {
            Error::input(format!(
                "{place}: llmcalc did not write this card, and leaves it alone; {cure}, or put the lines \"{BEGIN} -->\" and \"{END} -->\" in it where llmcalc's text should go"
            ))
        };
        let (original, is_damaged) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
        if is_damaged {
            return Err(Error::input(format!(
                "{place}: it is not UTF-8, and llmcalc leaves it alone; save it as UTF-8, or {cure}"
            )));
        }
        let (header, rest) = Header::split(&original);
        let body = Body::split(rest);
        // The Hub gives a new repository a card with nothing but a licence.
        if body.is_none() && (!rest.trim().is_empty() || header.describes_data()) {
            return Err(foreign());
        }
        Ok(Self { original: original.to_string(), header, body })
    }

    pub(super) fn is_ours(&self) -> bool {
        self.body.is_some()
    }

    /// The card for the batches with these names and summaries, unless it is that already.
    pub(super) fn updated(
        &self,
        batches: &Batches,
        license: Option<&License>,
        repository: Option<&str>,
        listener: &Listener,
    ) -> Option<String> {
        warn_of_names(batches, listener);
        let mut digest = Sha256::new();
        for (name, summary) in batches {
            let description = serde_json::json!(summary.description);
            digest.update(format!("{name}/{}/{}/{description}/", summary.layout, summary.fingerprint));
        }
        let has = [false, true].map(|is_faulty| batches.values().any(|batch| batch.is_faulty() == is_faulty));
        let header = self.header.updated(&hex(&digest.finalize()[..8]), has, license, !self.is_ours());
        let part = text::describe(batches, self.header.pretty_name().unwrap_or(TITLE), repository);
        let marks: Vec<_> = paragraphs(&part).iter().map(|paragraph| mark(paragraph)).collect();
        let new = Body { before: format!("\n# {TITLE}\n\n"), within: Vec::new(), after: String::new() };
        let Body { before, within, after } = self.body.as_ref().unwrap_or(&new);
        if !within.is_empty() {
            listener(Event::Note("Your text inside llmcalc's part of the card now stands below that part"));
        }
        let moved: String = within.iter().flat_map(|paragraph| ["\n", paragraph]).collect();
        let card = format!(
            "---\n{header}---\n{before}{BEGIN} Write above this line or below llmcalc:end; what is between is made from the data. -->\n\n{part}\n{END} {} -->\n{moved}{after}",
            marks.join(" ")
        );
        (!card.lines().eq(self.original.lines())).then_some(card)
    }
}

impl Body {
    fn split(text: &str) -> Option<Self> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let begin = lines.iter().position(|line| line.starts_with(BEGIN))?;
        // A prompt can hold anything, even this mark, but only in a fenced block.
        let mut fence = Fence::default();
        let rest = &lines[begin + 1..];
        let end = rest.iter().position(|line| !fence.holds(line) && line.starts_with(END));
        let end = end.or_else(|| rest.iter().rposition(|line| line.starts_with(END)))?;
        let known: HashSet<_> = rest[end].split_whitespace().collect();
        let mut within = paragraphs(&rest[..end].concat());
        within.retain(|paragraph| !known.contains(mark(paragraph).as_str()));
        Some(Self { before: lines[..begin].concat(), within, after: rest[end + 1..].concat() })
    }
}

/// The runs of lines between blank ones, each line with a newline. A fenced block stays whole.
fn paragraphs(text: &str) -> Vec<String> {
    let (mut all, mut current, mut fence) = (Vec::new(), String::new(), Fence::default());
    for line in text.lines() {
        if fence.holds(line) || !line.trim().is_empty() {
            current.extend([line, "\n"]);
        } else {
            all.push(std::mem::take(&mut current));
        }
    }
    all.push(current);
    all.retain(|paragraph| !paragraph.is_empty());
    all
}

/// Follows the fenced blocks of a text, a line at a time.
#[derive(Default)]
struct Fence {
    /// The length of the fence that is open.
    open: Option<usize>,
}

impl Fence {
    /// Whether the next line belongs to a fenced block.
    fn holds(&mut self, line: &str) -> bool {
        let rest = line.trim_start_matches('`');
        let length = line.len() - rest.len();
        let was_open = self.open.is_some();
        match self.open {
            None if length >= 3 && !rest.contains('`') => self.open = Some(length),
            Some(open) if length >= open && rest.trim().is_empty() => self.open = None,
            _ => {}
        }
        was_open || self.open.is_some()
    }
}

/// What the end mark lists for each paragraph that llmcalc wrote. Editors change white space unasked.
fn mark(paragraph: &str) -> String {
    hex(&Sha256::digest(paragraph.split_whitespace().collect::<String>())[..3])
}

fn warn_of_names(batches: &Batches, listener: &Listener) {
    let mut first = BTreeMap::new();
    for (name, summary) in batches {
        if name.starts_with('_') {
            listener(Event::Warning(&format!(
                "pandas skips {name} when it reads a folder, for its leading _; rename the batch"
            )));
        }
        if let Some(other) = first.insert(&summary.batch_id, name) {
            listener(Event::Warning(&format!(
                "{other} and {name} have the same batch_id, so a join on it may mix them; if one is a copy, remove it"
            )));
        }
    }
}

/// Warns of a file in `data/` that is not llmcalc's.
pub(super) fn warn_of_stranger(place: &str, listener: &Listener) {
    listener(Event::Warning(&format!(
        "{place}: llmcalc did not write it; the card does not count it, but loaders will read it with the rest"
    )));
}
