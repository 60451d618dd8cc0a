//! The stretches of words that look mathematical, and which of them are parts of one expression.

use super::{is_digit, is_operator, offset};
use crate::calculator::{Token, qualifies_number, skip_space, token};
use crate::number::lexer::{DecimalMark, FONTS, Grouping};

/// Operators in words that the calculator does not read.
#[rustfmt::skip]
const UNREAD: [&str; 22] = [
    "by", "from", "into", "per", "less", "less than", "more than", "added to", "subtracted from", "take away",
    "mal", "durch", "geteilt durch", "fois", "moins", "divisé par", "multiplié par",
    "por", "entre", "más", "menos", "dividido por",
];

fn first_token(text: &str) -> (Token<'_>, &str) {
    token(skip_space(text), Grouping::Commas, DecimalMark::Point)
}

/// The space in `\text{ boxes}` parts no words.
fn words(segment: &str) -> Vec<&str> {
    let is_break = |at: usize| !FONTS.iter().any(|font| segment[..at].ends_with(font));
    let breaks = segment.match_indices(char::is_whitespace).filter(|(at, _)| is_break(*at));
    let mut start = 0;
    let words = breaks
        .chain([(segment.len(), "")])
        .map(|(at, space)| &segment[std::mem::replace(&mut start, at + space.len())..at]);
    words.filter(|word| !word.is_empty()).collect()
}

fn unpunctuated(word: &str) -> &str {
    word.trim_end_matches([',', '.', '?', '!'])
}

fn is_known(mut word: &str) -> bool {
    while !word.is_empty() {
        match first_token(word) {
            (Token::Unknown | Token::Semicolon, _) => return false,
            (_, after) => word = after,
        }
    }
    true
}

/// Whether `word` is `*`, or `\*` as Markdown escapes it, or another such sign.
fn is_sign(word: &str) -> bool {
    word.ends_with(is_operator) && word.chars().all(|c| is_operator(c) || c == '\\')
}

fn is_math(word: &str) -> bool {
    let bare = unpunctuated(word);
    let is_prose = bare.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_call = matches!(first_token(word), (Token::Function(_), rest) if rest.starts_with('('));
    word.contains(char::is_numeric) || is_sign(word) || is_call || (!is_prose && is_known(bare))
}

/// The stretches of `segment` that look mathematical.
pub(super) fn runs(segment: &str) -> Vec<&str> {
    let words = words(segment);
    let math: Vec<bool> = words.iter().map(|word| is_math(word)).collect();
    let is_lone_operator = |index: usize| words.get(index).is_some_and(|word| is_sign(word) && *word != "%");
    let mut runs = Vec::new();
    // Where the open run starts and ends, and how many of its brackets are open.
    let mut run: Option<(usize, usize)> = None;
    let mut depth = 0;
    let mut index = 0;
    while let Some(word) = words.get(index) {
        // A word of prose may open a phrase such as "divided by".
        let here = &segment[offset(segment, word)..];
        let (first, after) = if math[index] { (Token::Unknown, here) } else { first_token(here) };
        let phrase_end = segment.len() - after.len();
        let next =
            index + words[index..].iter().take_while(|word| offset(segment, word) < phrase_end).count();
        let is_unit = run.is_some_and(|(_, end)| segment[..end].ends_with(char::is_numeric))
            && qualifies_number(unpunctuated(word));
        let belongs = math[index]
            || is_unit
            || depth > 0
            || is_lone_operator(index + 1)
            || index.checked_sub(1).is_some_and(is_lone_operator)
            || match first {
                Token::Unknown => false,
                Token::Function(_) => math.get(next) == Some(&true),
                Token::Constant(_) | Token::Percent | Token::Superscript(_) | Token::Postfix(_) => {
                    run.is_some()
                }
                _ => run.is_some() && math.get(next) == Some(&true),
            };
        let last = if belongs { next.max(index + 1) - 1 } else { index };
        if belongs {
            let start = run.map_or(offset(segment, word), |(start, _)| start);
            run = Some((start, offset(segment, words[last]) + words[last].len()));
            depth =
                (depth + word.matches(['(', '[']).count()).saturating_sub(word.matches([')', ']']).count());
        }
        let ends_sentence = word.ends_with(['.', '?']) && !is_lone_operator(index + 1);
        let has_remark =
            is_unit && depth == 0 && (word.ends_with(',') || here[word.len()..].starts_with(" ("));
        if (!belongs || ends_sentence || has_remark)
            && let Some((start, end)) = run.take()
        {
            runs.push(&segment[start..end]);
            depth = 0;
        }
        index = last + 1;
    }
    runs.extend(run.map(|(start, end)| &segment[start..end]));
    runs
}

/// Whether the run `right` goes on from the run `left`, with `gap` between them.
pub(super) fn continues(left: &str, gap: &str, right: &str) -> bool {
    // Only its end matters, and a long line may join many runs.
    let left = &left[left.ceil_char_boundary(left.len().saturating_sub(200))..];
    let gap = gap.replace("\\(", " ").replace("\\)", " ").replace(['*', '`'], " ");
    let between: Vec<_> = gap.split_whitespace().collect();
    let is_apart = left.ends_with(['.', ',', '?', '!'])
        || gap.contains(['.', ',', ':', '=', '#', '"', '(', ')', '<'])
        || between.len() > 3;
    if is_apart || !left.contains(is_digit) {
        return false;
    }
    let is_bare = |run: &str| matches!(first_token(unpunctuated(run)), (Token::Number(_), ""));
    lacks_last_operand(left)
        || lacks_first_operand(right)
        || (right.contains(is_digit) && is_operator_phrase(&between))
        || (is_bare(left) && is_bare(right) && between.len() < 3)
}

/// `3 *`, or `3 * the`. A dash may only be a dash.
fn lacks_last_operand(run: &str) -> bool {
    let mut words = run.split_whitespace().rev();
    match (words.next(), words.next()) {
        (Some(last), _) if is_sign(last) => last != "%",
        (Some(last), Some(sign)) => is_sign(sign) && !["-", "–", "%"].contains(&sign) && !is_math(last),
        _ => false,
    }
}

/// `* 3`, or the `box * 3` of `12 eggs per box * 3`.
fn lacks_first_operand(run: &str) -> bool {
    let words: Vec<_> = run.split_whitespace().take(3).collect();
    let is_binary = |word: &str| is_sign(word) || is_operator_word(word);
    match words[..] {
        [sign] => is_binary(sign) && sign != "-",
        [sign, operand, ..] if is_binary(sign) => is_math(operand),
        [word, sign, operand] => !is_math(word) && is_binary(sign) && is_math(operand),
        _ => false,
    }
}

fn is_operator_word(text: &str) -> bool {
    use Token::{Cross, Divide, Minus, Mod, Plus, Power, Times};
    matches!(first_token(text), (Plus | Minus | Times | Cross | Divide | Mod | Power, ""))
}

/// Whether these words between two numbers stand for an operator: `⊗`, `\star`, `mal`, `boxes times`.
fn is_operator_phrase(words: &[&str]) -> bool {
    let is_symbol = |word: &str| match word.strip_prefix(['\\', '&']) {
        Some(name) => name.starts_with(char::is_alphabetic),
        None => word.chars().all(|c| ('\u{2200}'..='\u{2aff}').contains(&c)),
    };
    match words {
        _ if UNREAD.contains(&&*words.join(" ")) => true,
        [word] => is_symbol(word),
        [things, operator @ ..] => {
            things.len() > 3 && things.ends_with('s') && is_operator_word(&operator.join(" "))
        }
        [] => false,
    }
}
