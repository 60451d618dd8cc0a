//! Numbers out of answers. No rule ever sees the correct result, and each takes linear time.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};

use super::mention::{self, Mention, Spellings};
use super::reasoning::final_text;
use super::stated;
use crate::number::language::Locale;
use crate::number::lexer::ascii_digits;
use crate::number::{Number, base};

/// Named in each manifest. It goes up if [`Rule::Last`] comes to mean something else. Learning the
/// reasoning markers of another family of models does not change what it means.
pub(crate) const LAST_VERSION: u32 = 1;

/// A way to take one number from a reply. Each skips inline thinking.
///
/// ```
/// use llmcalc::{Rule, extract};
///
/// let reply = "22 / 7 is 3.14 (to 2 decimal places).";
/// assert_eq!(extract(Rule::First, reply, None), Some(22.into()));
/// assert_eq!(extract(Rule::Last, reply, None), Some(2.into()));
/// assert_eq!(extract(Rule::Stated, reply, None), Some("3.14".parse()?));
/// assert_eq!(extract(Rule::Tagged, reply, None), None);
/// # Ok::<(), llmcalc::Error>(())
/// ```
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Rule {
    /// The last number in digits, as in the result fields of a batch
    Last,
    /// The first number, in digits or words
    First,
    /// Only a number between `<start>` and `</start>`
    Tagged,
    /// The number that the reply gives as its final answer
    Stated,
}

impl Rule {
    /// As on the command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Last => "last",
            Self::First => "first",
            Self::Tagged => "tagged",
            Self::Stated => "stated",
        }
    }

    /// Which number it takes, in a few words.
    pub(crate) fn meaning(self) -> &'static str {
        match self {
            Self::Last => "the last number in a reply",
            Self::First => "the first number in a reply",
            Self::Tagged => "the number between <start> and </start>",
            Self::Stated => "the number that a reply gives as its answer",
        }
    }
}

/// The number that `rule` takes from `answer`, if there is one.
///
/// The question shows which language to read, and [`Rule::Stated`] tells its numbers from the answer.
///
/// ```
/// use llmcalc::{Rule, extract};
///
/// let answer = extract(Rule::Stated, "Twelve is the sum of 3, 4 and 5.", Some("Add 3, 4 and 5."));
/// assert_eq!(answer, Some(12.into()));
/// ```
pub fn extract(rule: Rule, answer: &str, question: Option<&str>) -> Option<Number> {
    extract_with_tags(rule, answer, question, &Map::new())
}

/// [`extract`] for a question with tags. The tag `language`, a BCP 47 code, settles the number words
/// and the separators of every rule but [`Rule::Last`], and `base` (2 to 36) how they read bare digits.
///
/// ```
/// use llmcalc::{Rule, extract_with_tags};
///
/// let tags = serde_json::from_str(r#"{"language": "de"}"#)?;
/// assert_eq!(extract_with_tags(Rule::Stated, "57.500", None, &tags), Some(57500.into()));
/// # Ok::<(), serde_json::Error>(())
/// ```
pub fn extract_with_tags(
    rule: Rule,
    answer: &str,
    question: Option<&str>,
    tags: &Map<String, Value>,
) -> Option<Number> {
    find(rule, answer, Asked::with_tags(question, tags)).map(|found| found.value)
}

/// What a rule may know of the operation. Its result is no part of that.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Asked<'a> {
    pub(crate) question: &'a str,
    /// The tag of that name.
    pub(crate) language: Option<&'a str>,
    /// What its `base` tag names, unless that is ten.
    pub(crate) base: Option<u8>,
}

impl<'a> Asked<'a> {
    pub(crate) fn with_tags(question: Option<&'a str>, tags: &'a Map<String, Value>) -> Self {
        Self {
            question: question.unwrap_or_default(),
            language: tags.get("language").and_then(Value::as_str),
            base: tags.get("base").and_then(|tag| base::named(tag.to_string().trim_matches('"'))),
        }
    }
}

/// A number in an answer, and how it was written.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Found {
    pub(crate) value: Number,
    /// The place of the last written digit, as decimals of the value: 3.30 has 2, and 1.5e3 has 0.
    /// `None` for a fraction.
    pub(crate) decimals: Option<u32>,
    /// Whether a percent sign or word follows it.
    pub(crate) is_percent: bool,
    /// Its bytes in the answer, sign included.
    pub(crate) span: Range<usize>,
}

/// [`extract`], with the place and the precision.
pub(crate) fn find(rule: Rule, answer: &str, asked: Asked<'_>) -> Option<Found> {
    let said = final_text(answer);
    let written = &answer[said.clone()];
    let text = if rule == Rule::Last { written.into() } else { ascii_digits(written) };
    let question = ascii_digits(asked.question);
    // Most replies are a bare integer, which reads the same in every language.
    let is_bare = text.trim().trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let locale = || {
        if is_bare { Locale::ENGLISH } else { Locale::of(asked.language, &question, &text) }
            .in_base(asked.base)
    };
    let mention = match rule {
        Rule::Last => mention::all(&text, Spellings::Digits).last(),
        Rule::First => first(&text, locale()),
        Rule::Tagged => tagged(&text, locale()),
        Rule::Stated => stated::stated(&text, &question, locale()),
    }?;
    let place = |at: usize| {
        let characters = text[..at].chars().count();
        said.start + written.char_indices().nth(characters).map_or(written.len(), |(at, _)| at)
    };
    let span = place(mention.span.start)..place(mention.span.end);
    let is_percent = mention.is_percent_in(&text, locale);
    Some(Found { value: mention.value()?, decimals: mention.decimals(), is_percent, span })
}

fn first(text: &str, locale: Locale) -> Option<Mention<'_>> {
    let mention = mention::all(text, Spellings::Full(locale)).next()?;
    // In `84/2 = 41`, the division repeats the question and must not pass for 42.
    let rest = text[mention.span.end..].trim_start_matches(' ');
    let goes_on = ["=", "≈", "is ", "equals "].iter().any(|link| rest.starts_with(link));
    if goes_on && text[mention.span.clone()].contains('/') {
        mention::all(text, Spellings::Digits).next()
    } else {
        Some(mention)
    }
}

/// The last pair of tags that holds a number and nothing else.
fn tagged(text: &str, locale: Locale) -> Option<Mention<'_>> {
    const OPEN: &str = "<start>";
    let mut end = text.len();
    text.rmatch_indices(OPEN).find_map(|(at, _)| {
        let start = at + OPEN.len();
        let (inside, _) = text[start..std::mem::replace(&mut end, at)].split_once("</start>")?;
        let mut mention = mention::only(inside, locale)?;
        mention.span = start + mention.span.start..start + mention.span.end;
        Some(mention)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_find_has_its_place_and_precision() {
        for (rule, answer, written, decimals) in [
            (Rule::Last, "<think>1</think>So −3.30.", "−3.30", Some(2)),
            (Rule::Stated, "é: 1.2345e2 metres", "1.2345e2", Some(2)),
            (Rule::Stated, "About 1.5 million.", "1.5 million", Some(0)),
            (Rule::Stated, "১২ × ৭ = ৮৪.৫০।", "৮৪.৫০", Some(2)),
            (Rule::Stated, "It is 9 2/5.", "9 2/5", None),
            (Rule::First, "Say minus two point five", "minus two point five", Some(1)),
            (Rule::Tagged, "<think></think>1 <start> 1,000 </start>", "1,000", Some(0)),
        ] {
            let found = find(rule, answer, Asked::default()).unwrap();
            assert_eq!((&answer[found.span], found.decimals), (written, decimals));
        }
    }

    #[test]
    fn a_question_gives_all_its_numbers() {
        let found =
            mention::numbers("Take -3/4 of $1,200.50, twenty-one times, then 15% of 0x10 and 2 million.");
        let found: Vec<_> = found.iter().map(Number::to_string).collect();
        assert_eq!(found, ["3", "4", "1200.5", "21", "15", "16", "2000000"]);
    }
}
