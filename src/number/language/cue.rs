//! Words and phrases that say something about the numbers near them.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{LANGUAGES, after_words, entries, fold, word_length};

/// What a word or phrase does. The examples are English; each language lists its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cue {
    /// "answer", "final result"
    Answer,
    /// "result", which a step may have too
    Result,
    /// "previous": the answer or result after it is not the reply's
    Discarded,
    /// "therefore"
    Conclusion,
    /// "altogether", which concludes if it comes before every number of its sentence
    Total,
    /// "wait", "I forgot"
    Correction,
    /// "but"
    Contrast,
    /// "explanation"
    Explanation,
    /// "verify"
    Check,
    /// "let me": more working follows
    Working,
    /// "because"
    Reason,
    /// "I cannot"
    Refusal,
    /// "cannot be determined"
    Undetermined,
    /// "is", "we get": a result follows
    Link,
    /// "equals"
    Equals,
    /// "about", which may stand between a link and its number
    Qualifier,
    /// Any of the next six: between two numbers, it makes operands of both
    Operator,
    Plus,
    Minus,
    Times,
    DividedBy,
    Modulo,
    ToThePower,
    /// "of", "out of": it computes only in an equation
    Of,
    /// "root of", "log": it applies to the number after it
    Function,
    /// "factorial", or one of the next two: it applies to the number before it
    Power,
    Squared,
    Cubed,
    /// "percent"
    Percent,
    /// "not", "more than", "step": the number after it is no answer
    Disowns,
    /// "is wrong": the number before it is no answer
    Disowned,
    /// "at least"
    Bound,
    /// "page", "table": the number after it names something, unless the question is about such things
    Label,
    /// "December"
    Month,
    /// "fiscal year", "as of": a year may follow
    Year,
    /// "to", which makes a range of the numbers around it
    Range,
    /// "between", which disowns two numbers
    Between,
    /// "decimal places": the number before it describes the answer or the working
    Remark,
    /// "decimal places", of those remarks
    Places,
    /// "significant figures", of those remarks
    Significant,
    /// "round", "to": a number of places after it is asked for
    Round,
    /// "if", "when"
    Condition,
    /// "for", "each": the number after it only qualifies the sentence
    Passing,
    /// "the"
    Article,
    /// The Japanese です, which ends a clause as a full stop would
    Ending,
    /// "and"
    And,
    /// "which", as in ", which is 12"
    Which,
    /// "or"
    Or,
    /// "remainder"
    Remainder,
    /// "how many": the next words name what is counted
    HowMany,
    /// "what year"
    When,
    /// "question", "user": before a colon, it may open another turn
    Turn,
    /// A common word that only shows the language, or a phrase that hides a cue: "no mistake"
    Common,
}

/// A set of cues. One phrase may be several.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Cues(u64);

impl From<Cue> for Cues {
    /// With the wider cue that it is a kind of.
    fn from(cue: Cue) -> Self {
        use Cue::*;
        let wider = match cue {
            Plus | Minus | Times | DividedBy | Modulo | ToThePower => Operator,
            Squared | Cubed => Power,
            _ => cue,
        };
        Self(1 << cue as u32 | 1 << wider as u32)
    }
}

impl FromIterator<Self> for Cues {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        Self(sets.into_iter().fold(0, |all, set| all | set.0))
    }
}

impl Cues {
    pub(crate) fn has(self, cue: Cue) -> bool {
        self.0 & 1 << cue as u32 != 0
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

pub(super) struct Phrase {
    text: &'static str,
    /// Its place in [`LANGUAGES`].
    pub(super) language: usize,
    pub(super) cues: Cues,
}

/// Every language's phrases by their first word, the longest first.
static PHRASES: LazyLock<HashMap<String, Vec<Phrase>>> = LazyLock::new(|| {
    let mut index: HashMap<String, Vec<Phrase>> = HashMap::new();
    for (language, entry) in LANGUAGES.iter().enumerate() {
        for (cue, text) in entry.cues.iter().flat_map(|(cue, list)| entries(list).map(|text| (*cue, text))) {
            let phrases = index.entry(key(text)).or_default();
            match phrases.iter_mut().find(|known| (known.language, known.text) == (language, text)) {
                Some(known) => known.cues.0 |= Cues::from(cue).0,
                None => phrases.push(Phrase { text, language, cues: cue.into() }),
            }
            phrases.sort_by_key(|phrase| usize::MAX - phrase.text.len());
        }
    }
    index
});

fn key(text: &str) -> String {
    text[..word_length(text)].chars().map(fold).collect()
}

/// The phrases of all languages that start `text`, each with its length there, the longest first.
pub(super) fn starting(text: &str) -> impl Iterator<Item = (&'static Phrase, usize)> {
    let phrases = PHRASES.get(&key(text)).into_iter().flatten();
    phrases.filter_map(|phrase| Some((phrase, text.len() - after_words(text, phrase.text)?.len())))
}
