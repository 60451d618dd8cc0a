//! The languages and the separators by which one text is read.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Cue, Cues, LANGUAGES, Language, Worded, after, after_words, cue, entries, scales, word_length};
use crate::number::Number;
use crate::number::lexer::digit_run;

/// What `1.234` and `1,234` mean. Any other use of a point or a comma speaks for itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Separators {
    /// The point starts decimals, and the comma separates thousands.
    English,
    /// The other way round.
    German,
    /// Both start decimals, since spaces separate thousands.
    Russian,
}

/// By language, or by language and region, which comes first. Any other has English separators.
const SEPARATORS: [(Separators, &str); 3] = [
    (
        Separators::English,
        "de-ch, de-li, it-ch, es-mx, es-us, es-419, es-do, es-gt, es-hn, es-ni, es-pa, es-pe, es-pr, es-sv",
    ),
    (
        Separators::German,
        "az, ca, da, de, el, es, eu, fr, gl, hr, id, is, it, mk, nl, pt, ro, sl, sr, tr, vi",
    ),
    (
        Separators::Russian,
        "af, be, bg, cs, et, fi, hu, hy, ka, kk, lt, lv, nb, nn, no, pl, ru, sk, sq, sv, uk, uz",
    ),
];

/// Those of each of [`LANGUAGES`].
static USUAL_SEPARATORS: LazyLock<Vec<Separators>> =
    LazyLock::new(|| LANGUAGES.iter().map(|language| Separators::of_language(language.code)).collect());

/// How much of a text is searched for its language.
const SAMPLE_WORDS: usize = 200;

/// Signs that a question is about what `K`, `M` or `B` measures.
const LETTER_UNITS: [&str; 7] = ["K", "M", "kelvin", "temperature", "molar", "concentration", "byte"];

impl Separators {
    fn of_language(tag: &str) -> Self {
        let tag = tag.trim().replace('_', "-");
        let found =
            SEPARATORS.iter().find(|(_, tags)| entries(tags).any(|start| after_words(&tag, start).is_some()));
        found.map_or(Self::English, |(separators, _)| *separators)
    }

    /// What the first number of `text` that can be read in one way only says about the others.
    fn shown_by(text: &str, usual: Self) -> Option<Self> {
        let numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
        numbers.map(|number| number.trim_matches(['.', ','])).find_map(|number| {
            let (whole, last) = number.rsplit_once(['.', ','])?;
            let groups: Vec<_> = whole.split(['.', ',']).collect();
            // Not a date, nor a list such as 3,4,5.
            groups[1..].iter().all(|group| digit_run(group) == 3).then_some(())?;
            let mark = &number[whole.len()..=whole.len()];
            let is_repeated = whole.contains(mark);
            let is_decimal = last.len() != 3 || whole == "0" || whole.len() > 3;
            match (is_repeated || is_decimal, (mark == ".") != is_repeated) {
                (false, _) => None,
                (true, true) => Some(Self::English),
                // In English, `gcd(12,18)` is more common than a decimal comma.
                (true, false) if usual == Self::English => (groups.len() > 1).then_some(Self::German),
                (true, false) => Some(usual),
            }
        })
    }
}

/// How to read a reply: in its own language, and in that of its question.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Locale {
    /// Places in [`LANGUAGES`].
    languages: [usize; 2],
    pub(crate) separators: Separators,
    /// That of bare digits, unless it is ten.
    pub(crate) base: Option<u8>,
    /// Whether `60K` is 60,000. It is not where the question is about kelvins, moles or bytes.
    pub(crate) has_scale_letters: bool,
}

impl Locale {
    pub(crate) fn in_base(self, base: Option<u8>) -> Self {
        Self { base, ..self }
    }

    pub(crate) const ENGLISH: Self =
        Self { languages: [0, 0], separators: Separators::English, base: None, has_scale_letters: true };

    /// For `reply`, which may be empty, to `question`. A BCP 47 `tag` stands for the question's
    /// language, and settles the separators.
    pub(crate) fn of(tag: Option<&str>, question: &str, reply: &str) -> Self {
        let tag = tag.filter(|tag| !tag.trim().is_empty());
        let tagged = tag.and_then(|tag| {
            LANGUAGES.iter().position(|language| after_words(tag.trim(), language.code).is_some())
        });
        let (asking, replying) = (evidence(question), evidence(reply));
        let asked = tagged.or(likeliest(asking, 0));
        let replied = likeliest(replying, asked.unwrap_or(0));
        let languages = [asked.or(replied).unwrap_or(0), replied.or(asked).unwrap_or(0)];
        let separators = tag.map_or_else(
            || {
                // A reply in English writes its numbers in English, whatever it was asked in.
                let is_english = replied == Some(0) && replying[0] > asking[languages[0]];
                let is_certain = is_written_in(if asked.is_some() { question } else { reply }, languages[0]);
                let language = if is_english || !is_certain { 0 } else { languages[0] };
                let usual = USUAL_SEPARATORS[language];
                Separators::shown_by(question, usual)
                    .filter(|_| !is_english || languages[0] == 0)
                    .unwrap_or(usual)
            },
            Separators::of_language,
        );
        let has_units = words(question).any(|word| {
            let word = &word[..word_length(word)];
            LETTER_UNITS.iter().any(|unit| word == *unit || (unit.len() > 1 && after(word, unit).is_some()))
        });
        Self { languages, separators, base: None, has_scale_letters: !has_units }
    }

    fn languages(self) -> impl Iterator<Item = &'static Language> {
        let [first, second] = self.languages;
        [Some(first), (second != first).then_some(second)].into_iter().flatten().map(|index| LANGUAGES[index])
    }

    /// The longest listed phrase at the start of `text`, and its length.
    pub(crate) fn phrase(self, text: &str) -> Option<(Cues, usize)> {
        // Prompts in any language ask for "Answer:".
        let applies = |phrase: &cue::Phrase| {
            self.languages.contains(&phrase.language)
                || (phrase.language == 0 && phrase.cues.has(Cue::Answer))
        };
        cue::starting(text).find(|(phrase, _)| applies(phrase)).map(|(phrase, length)| (phrase.cues, length))
    }

    /// The number in words at the start of `text`. The German `ein` before a noun is none, and nor
    /// is the 一 of 一共.
    pub(crate) fn number(self, text: &str) -> Option<Worded> {
        let worded = self.languages().find_map(|language| language.words.read(text))?;
        let Some((cues, length)) = self.phrase(text) else { return Some(worded) };
        let next = text[length..].trim_start_matches(' ');
        let has_noun = next.starts_with(char::is_alphabetic)
            && !self.phrase(next).is_some_and(|(cues, _)| {
                [Cue::Operator, Cue::Link, Cue::Equals].iter().any(|cue| cues.has(*cue))
            });
        (length < worded.length || (length == worded.length && !(cues.has(Cue::Article) && has_noun)))
            .then_some(worded)
    }

    /// What follows a word for "minus" at the start of `text`.
    pub(crate) fn after_minus(self, text: &str) -> Option<&str> {
        let mut words = self.languages().flat_map(|language| entries(language.minus));
        words.find_map(|word| after_words(text, word)).map(|rest| rest.strip_prefix(' ').unwrap_or(rest))
    }

    /// What words such as `万` or "Millionen" at the start of `rest` make of the `digits` before them.
    pub(crate) fn scale(self, digits: impl FnOnce() -> Option<Number>, rest: &str) -> Option<Worded> {
        let has_word = rest.trim_start_matches([' ', '\u{a0}']).starts_with(char::is_alphabetic);
        let is_possible = has_word && (self.languages != [0, 0] || scales::starts(rest));
        let digits = is_possible.then(digits)??;
        let known = self.languages().find_map(|language| language.words.scale(&digits, rest));
        known.or_else(|| scales::read(&digits, rest))
    }
}

/// The text from each of the first words of `text` on.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let words = std::iter::from_fn(move || {
        let word = &rest[rest.find(char::is_alphabetic)?..];
        rest = &word[word_length(word)..];
        Some(word)
    });
    words.take(SAMPLE_WORDS)
}

/// Whether a language lists several of the different words of `text`, and at least a sixth. A language that is not
/// known shares a word or two with one that is, as Swahili shares "la" with Spanish.
fn is_written_in(text: &str, language: usize) -> bool {
    if language == 0 {
        return true;
    }
    let is_listed = |word: &str| {
        cue::starting(word).any(|(phrase, _)| phrase.language == language)
            || LANGUAGES[language].words.read(word).is_some()
    };
    let mut different: HashMap<&str, bool> = HashMap::new();
    for word in words(text) {
        *different.entry(&word[..word_length(word)]).or_default() |= is_listed(word);
    }
    let listed = different.values().filter(|is_listed| **is_listed).count();
    6 * listed >= different.len() && (listed > 1 || different.len() <= 3)
}

/// For each language, how many of its phrases are in `text`; number words break a tie.
fn evidence(text: &str) -> [usize; LANGUAGES.len()] {
    // A lone letter is more often an unknown than the Spanish "a" or "y".
    let words: Vec<_> = words(text).filter(|word| word_length(word) > 1).collect();
    let mut counts = [0; LANGUAGES.len()];
    for word in &words {
        let mut seen = [false; LANGUAGES.len()];
        cue::starting(word).for_each(|(phrase, _)| seen[phrase.language] = true);
        counts.iter_mut().zip(seen).for_each(|(count, seen)| *count += usize::from(seen));
    }
    let most = counts.into_iter().max().unwrap_or(0);
    if counts.iter().filter(|count| **count == most).count() > 1 {
        for (count, language) in counts.iter_mut().zip(LANGUAGES).filter(|(count, _)| **count == most) {
            *count += words.iter().filter(|word| language.words.read(word).is_some()).count();
        }
    }
    counts
}

/// The language with the most evidence. A tie goes to `expected`, or else to the earlier.
fn likeliest(counts: [usize; LANGUAGES.len()], expected: usize) -> Option<usize> {
    let best = (0..counts.len()).rev().max_by_key(|&language| (counts[language], language == expected));
    best.filter(|&language| counts[language] > 0)
}
