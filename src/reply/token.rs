//! A reply as a row of numbers, words and signs, without its markup.

use super::mention::{self, Mention, Spellings};
use crate::number::language::{Cue, Cues, Locale, is_unspaced, word_length};

#[derive(Debug, Clone)]
pub(super) enum Token<'a> {
    Number(Mention<'a>),
    /// A word, or a phrase that its language lists.
    Word(&'a str, Cues),
    /// Between two numbers, it makes both of them operands.
    Operator(char),
    /// It makes an operand of the number after it: `√`, `\frac`, `±`, `<`.
    Prefix,
    /// It makes an operand of the number before it: `²`, `π`, the `x` of `5x`.
    Postfix,
    /// The `th` of `4th`.
    Ordinal,
    Equals,
    /// `\boxed`, `####` or `<answer>`.
    Boxed,
    /// `**`, and whether it opens.
    Bold(bool),
    Open,
    Close,
    Colon,
    Comma,
    /// The end of a sentence, and whether that is a question.
    Stop(bool),
    Newline,
    /// A special token that ends the model's turn.
    EndOfTurn,
}

impl Token<'_> {
    pub(super) fn is(&self, cue: Cue) -> bool {
        matches!(self, Self::Word(_, cues) if cues.has(cue))
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    /// Whether it is this very word, in any letter case.
    pub(super) fn spells(&self, wanted: &str) -> bool {
        matches!(self, Self::Word(word, _) if word.eq_ignore_ascii_case(wanted))
    }
}

pub(super) fn tokens(text: &str, locale: Locale) -> Vec<Token<'_>> {
    let mut tokens = Vec::with_capacity(32);
    let (mut at, mut in_bold) = (0, false);
    while let Some(first) = text[at..].chars().next() {
        if first == ' ' {
            at += 1;
        } else if let Some(mention) = mention::starting(text, at, Spellings::Full(locale)) {
            let (before, after) = (&text[..at], &text[mention.span.end..]);
            at = mention.span.end;
            if is_list_marker(before, &text[mention.span.clone()], after, !tokens.is_empty()) {
                at += 1;
                tokens.pop_if(|token| matches!(token, Token::Boxed));
            } else if mention.is_worded() || !is_part_of_name(before, after) {
                tokens.push(Token::Number(mention));
            }
        } else if first.is_alphabetic() && first != 'π' {
            let (token, length) = word(&text[..at], &text[at..], locale);
            // Without spaces, a word runs on to the next thing that is known.
            match (tokens.last_mut(), &token) {
                (Some(Token::Word(last, known)), Token::Word(_, cues))
                    if is_unspaced(first)
                        && known.is_empty()
                        && cues.is_empty()
                        && text[..at].ends_with(*last) =>
                {
                    *last = &text[at - last.len()..at + length];
                }
                _ => tokens.push(token),
            }
            at += length;
        } else {
            let (mut token, length) = sign(&text[..at], &text[at..], first);
            match &mut token {
                Some(Token::Bold(opens)) => (*opens, in_bold) = (!in_bold, !in_bold),
                Some(Token::Newline) => in_bold = false,
                _ => {}
            }
            tokens.extend(token);
            at += length;
        }
    }
    tokens
}

/// The `2.` of "2. Add the tens". A reply may well open with "7. There are seven", so the first
/// thing in a reply is a marker only if it is a 1.
fn is_list_marker(before: &str, number: &str, after: &str, follows_text: bool) -> bool {
    let is_heading = before.ends_with("# ") && after.starts_with(':');
    let has_item = after.get(1..).filter(|_| is_heading || after.starts_with(['.', ')']));
    let has_item = has_item.and_then(|item| item.strip_prefix(' '));
    let has_item =
        has_item.is_some_and(|item| item.trim_start_matches(' ').starts_with(|c: char| !c.is_whitespace()));
    let is_small = number.len() <= 2 && number.bytes().all(|byte| byte.is_ascii_digit());
    has_item && is_small && {
        let before = before.trim_end_matches([' ', '*', '#']);
        if follows_text || is_heading {
            before.ends_with('\n') || before.is_empty()
        } else {
            number == "1" && before.trim_start().is_empty() && after.contains("\n2")
        }
    }
}

/// The digits of "GPT-4", "H2O" and "x_1".
fn is_part_of_name(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let hyphenated = before.strip_suffix(['-', '_']).is_some_and(|name| name.ends_with(is_letter));
    let name = before.trim_end_matches(is_letter);
    // Not those of `7x9`, `3R2` or `\approx5`.
    let is_glued = name.len() < before.len() && !name.ends_with(|c: char| c.is_ascii_digit() || c == '\\');
    // Nor those that end a reply after the remains of a special token, as in `assistantfinal42`.
    hyphenated || (is_glued && !(before.len() - name.len() > 5 && after.trim_start().is_empty()))
}

/// What `text` starts with, and its length. Markup gives no token.
fn sign(before: &str, text: &str, first: char) -> (Option<Token<'static>>, usize) {
    let rest = &text[first.len_utf8()..];
    let is_digit = |c: char| c.is_ascii_digit();
    let token = match first {
        '\\' => return command(rest),
        '<' if let Some(found) = tag(text) => return found,
        '#' if text.starts_with("#### ")
            && text[5..].trim_start_matches(['-', '$']).starts_with(is_digit) =>
        {
            return (Some(Token::Boxed), 4);
        }
        '*' if rest.starts_with('*') => {
            let is_power = before.trim_end_matches(' ').ends_with(is_digit)
                && rest[1..].trim_start_matches(' ').starts_with(is_digit);
            return (
                Some(if is_power && before.ends_with(' ') == rest[1..].starts_with(' ') {
                    Token::Operator('^')
                } else {
                    Token::Bold(true)
                }),
                2,
            );
        }
        '}' if rest.starts_with('{') => Token::Operator('/'),
        '-' | '=' if rest.starts_with('>') => return (Some(Token::Equals), 2),
        '+' if rest.starts_with("/-") => return (Some(Token::Prefix), 2),
        '%' if before.ends_with(' ') => Token::Operator('%'),
        '-' | '−' | '–' | '－' => Token::Operator('-'),
        '＋' => Token::Operator('+'),
        '+' | '*' | '×' | '·' | '⋅' | '/' | '÷' | '^' => Token::Operator(first),
        '<' | '>' if before.is_empty() || before.ends_with('\n') => return (None, 1),
        '√' | '∛' | '±' | '∓' | '<' | '>' | '≤' | '≥' | '≠' => Token::Prefix,
        // A sentence after "4!" would start with a capital.
        '!' if rest
            .trim_start_matches(' ')
            .starts_with(|c: char| c.is_lowercase() || "=+*×/÷".contains(c))
            && before.ends_with(is_digit)
            && !rest.starts_with("**") =>
        {
            Token::Postfix
        }
        '!' if rest.starts_with('=') => Token::Prefix,
        'π' | '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' => Token::Postfix,
        '=' | '≈' | '≃' | '≅' | '→' | '⇒' | '＝' => Token::Equals,
        '(' | '（' => Token::Open,
        ')' | '）' => Token::Close,
        ':' | '：' => Token::Colon,
        ',' | ';' | '，' | '、' | '；' | '،' | '—' => Token::Comma,
        '.' | '!' | '。' | '！' | '।' | '…' => Token::Stop(false),
        '?' | '？' | '؟' => Token::Stop(true),
        '\n' => Token::Newline,
        _ => return (None, first.len_utf8()),
    };
    (Some(token), first.len_utf8())
}

/// The word or phrase that `text` starts with, and its length.
fn word<'a>(before: &str, text: &'a str, locale: Locale) -> (Token<'a>, usize) {
    let (cues, length) = locale.phrase(text).unwrap_or((Cues::default(), word_length(text)));
    let (word, rest) = text.split_at(length);
    let follows_digit = before.ends_with(|c: char| c.is_ascii_digit());
    let token = match word {
        "st" | "nd" | "rd" | "th" if follows_digit => Token::Ordinal,
        "x" | "y" if follows_digit && !rest.starts_with(|c: char| c.is_ascii_digit()) => Token::Postfix,
        "x" => Token::Operator('x'),
        _ if cues.has(Cue::Equals) => Token::Equals,
        _ => Token::Word(word, cues),
    };
    (token, length)
}

/// A LaTeX command, from after its backslash.
fn command(text: &str) -> (Option<Token<'static>>, usize) {
    let name = &text[..text.bytes().take_while(u8::is_ascii_alphabetic).count()];
    let token = match name {
        "" if text.starts_with(['(', ')', '[', ']', ',', ';', ':', '!', '%', '\\']) => return (None, 2),
        "boxed" | "fbox" => Some(Token::Boxed),
        "times" | "cdot" | "div" | "mod" | "bmod" => Some(Token::Operator('×')),
        "approx" | "simeq" | "Rightarrow" | "rightarrow" => Some(Token::Equals),
        "frac" | "dfrac" | "tfrac" | "sqrt" | "log" | "ln" | "sin" | "cos" | "tan" => Some(Token::Prefix),
        "pm" | "mp" | "le" | "leq" | "ge" | "geq" | "lt" | "gt" | "ne" | "neq" => Some(Token::Prefix),
        "pi" => Some(Token::Postfix),
        _ => None,
    };
    (token, 1 + name.len())
}

/// A tag, a special token, or a calculator note such as `<<2*9=18>>`.
fn tag(text: &str) -> Option<(Option<Token<'static>>, usize)> {
    let end = text.bytes().take(120).position(|byte| byte == b'>')?;
    if text.starts_with("<<") && text[end..].starts_with(">>") {
        return Some((None, end + 2));
    }
    let name = &text[1..end];
    if !name.starts_with(|c: char| c.is_alphabetic() || "/|｜".contains(c))
        || name.contains(char::is_whitespace)
    {
        return None;
    }
    let ends_turn = name == "/s"
        || ["im_end", "endoftext", "end_of_t", "eot", "eos", "end▁of"].iter().any(|end| name.contains(end));
    let token = match name {
        "answer" | "start" | "result" | "|begin_of_box|" => Some(Token::Boxed),
        "b" | "/b" | "strong" | "/strong" => Some(Token::Bold(true)),
        _ => ends_turn.then_some(Token::EndOfTurn),
    };
    Some((token, end + 1))
}
