//! Reading a text as tokens. Markdown and LaTeX leave only a style behind.

use super::markup::{self, Markup, Styles};
use super::mention::{self, Mention, Spellings};
use super::token::{Kind, Place, Token};
use crate::number::language::{Cue, Cues, Locale, is_unspaced, word_length};

pub(super) fn tokens(text: &str, locale: Locale) -> Vec<Token<'_>> {
    let mut tokenizer =
        Tokenizer { text, at: 0, locale, tokens: Vec::with_capacity(32), styles: Styles::default(), item: 0 };
    while let Some(first) = text[tokenizer.at..].chars().next() {
        if first == ' ' {
            tokenizer.at += 1;
        } else if let Some(mention) = mention::starting(text, tokenizer.at, Spellings::Full(locale)) {
            tokenizer.number(mention);
        } else if first.is_alphabetic() && first != 'π' {
            tokenizer.word(first);
        } else if let Some((markup, length)) = markup::starting(tokenizer.before(), tokenizer.rest()) {
            tokenizer.markup(markup, length);
        } else {
            tokenizer.sign(first);
        }
    }
    tokenizer.tokens
}

struct Tokenizer<'a> {
    text: &'a str,
    at: usize,
    locale: Locale,
    tokens: Vec<Token<'a>>,
    styles: Styles,
    /// The number of the last item of a list.
    item: u8,
}

/// Words whose point ends no sentence.
const ABBREVIATIONS: [&str; 6] = ["vs", "approx", "mr", "mrs", "dr", "rs"];

/// Whether a word next to a number can be its unit, as in `5m`. Any other letter is an unknown.
pub(super) fn can_be_unit(word: &str) -> bool {
    word.len() > 1 || "cdghlmpstACFGJKLMNVW".contains(word)
}

impl<'a> Tokenizer<'a> {
    fn before(&self) -> &'a str {
        &self.text[..self.at]
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn last(&self) -> &Kind<'a> {
        self.tokens.last().map_or(&Kind::Newline, |token| &token.kind)
    }

    fn push(&mut self, kind: Kind<'a>, length: usize) {
        self.tokens.push(Token { kind, span: self.at..self.at + length, style: self.styles.current() });
        self.at += length;
    }

    fn number(&mut self, mention: Mention<'a>) {
        let (written, after) = self.rest().split_at(mention.span.len());
        if let Some(unsigned) = self.locale.after_minus(written)
            && self.follows_quantity()
        {
            self.push(
                Kind::Word(written[..written.len() - unsigned.len()].trim_end(), Cue::Minus.into()),
                written.len() - unsigned.len(),
            );
        } else if let Some(item) = self.list_number(written, after) {
            self.item = item;
            // `#### 1. Multiply` is a heading, and no answer.
            if self.tokens.pop_if(|token| matches!(token.kind, Kind::Box)).is_some() {
                self.styles.end_line();
            }
            self.push(Kind::Bullet, written.len() + 1);
        } else if let Some(minutes) = minutes(written, after) {
            // A full hour is its number, and any other time of day is none.
            if minutes == "00" {
                self.push(Kind::Number(mention), written.len() + 3);
            } else {
                self.at += written.len() + 3;
            }
        } else if mention.is_worded() || !is_part_of_name(self.before(), after) {
            self.push(Kind::Number(mention), written.len());
        } else {
            self.at += written.len();
        }
    }

    /// The `2.` of "2. Add the tens": it starts a line, or it starts a sentence and is the next in its list.
    fn list_number(&self, written: &str, after: &str) -> Option<u8> {
        let number = written.parse().ok().filter(|_| written.len() <= 2 && !written.starts_with('+'))?;
        let is_heading = self.before().ends_with("# ") && after.starts_with(':');
        let marks: &[char] = if is_heading { &[':'] } else { &['.', ')'] };
        let item =
            after.strip_prefix(marks)?.trim_start_matches("**").strip_prefix(' ')?.trim_start_matches(' ');
        let is_item = if self.tokens.is_empty() && !is_heading {
            // A reply may well open with "7. There are seven".
            number == 1 && (item.contains(['\n', '=']) || item.contains(" 2. "))
        } else {
            let before = self.before().trim_end_matches([' ', '\t', '*', '#']);
            let is_next = self.item > 0 && number == self.item + 1 && matches!(self.last(), Kind::Stop);
            before.is_empty() || before.ends_with('\n') || is_next
        };
        (is_item && item.starts_with(|c: char| !c.is_whitespace())).then_some(number)
    }

    fn word(&mut self, first: char) {
        let listed = self.locale.phrase(self.rest());
        let (cues, length) = listed.unwrap_or((Cues::default(), word_length(self.rest())));
        let (word, after) = self.rest().split_at(length);
        // Without spaces, a word runs on to the next thing that is known.
        if is_unspaced(first)
            && cues.is_empty()
            && let Some(Token { kind: Kind::Word(last, known), span, .. }) = self.tokens.last_mut()
            && known.is_empty()
            && span.end == self.at
        {
            self.at += length;
            span.end = self.at;
            *last = &self.text[span.clone()];
            return;
        }
        let follows_digit = self.before().ends_with(|c: char| c.is_ascii_digit());
        let is_unknown =
            !can_be_unit(word) && !cues.has(Cue::Remainder) && !after.starts_with(char::is_numeric);
        let kind = match word {
            "st" | "nd" | "rd" | "th" if follows_digit => Kind::Ordinal,
            "x" | "X" if self.follows_operand() && starts_operand(after) => Kind::Operator('×'),
            "x" if follows_digit && starts_comparison(after) => Kind::Word(word, cues),
            _ if follows_digit && is_unknown => Kind::Symbol,
            _ if cues.has(Cue::Equals) => Kind::Equals,
            _ if cues.has(Cue::Function) => Kind::Prefix,
            _ if cues.has(Cue::Power) && matches!(self.last(), Kind::Number(_) | Kind::Close(_)) => {
                Kind::Postfix
            }
            _ => Kind::Word(word, cues),
        };
        self.push(kind, length);
    }

    fn markup(&mut self, markup: Markup, length: usize) {
        match markup {
            Markup::Bold => self.styles.toggle_bold(),
            Markup::OpenBox(end) => {
                self.styles.open_box(end);
                return self.push(Kind::Box, length);
            }
            Markup::CloseBox => self.styles.close_box(),
            Markup::EndOfTurn => return self.push(Kind::EndOfTurn, length),
            Markup::Bullet => return self.push(Kind::Bullet, length),
            Markup::Other => {}
        }
        self.at += length;
    }

    fn sign(&mut self, first: char) {
        let (before, after) = (self.before(), &self.rest()[first.len_utf8()..]);
        let kind = match first {
            '\\' => return self.command(after),
            '{' | '}' => return self.brace(first),
            '-' | '=' if after.starts_with('>') => return self.push(Kind::Equals, 2),
            '+' if after.starts_with("/-") => return self.push(Kind::Prefix, 3),
            '!' | '<' | '>' if after.starts_with('=') => return self.push(Kind::Comparison, 2),
            '*' if after.starts_with('*') => return self.push(Kind::Operator('^'), 2),
            '^' | '²' | '³' if let Some(length) = self.power_of_unit() => return self.at += length,
            '%' if before.ends_with(' ') && after.trim_start().starts_with(char::is_numeric) => {
                Kind::Operator('%')
            }
            '%' | '％' => Kind::Word("%", Cue::Percent.into()),
            // A hyphen, as in "16-digit".
            '-' if before.ends_with(char::is_alphanumeric) && word_length(after) > 1 => return self.at += 1,
            '-' | '−' | '–' | '－' => Kind::Operator('-'),
            '+' | '＋' => Kind::Operator('+'),
            '*' if !self.is_times(after) => return self.at += 1,
            '*' | '×' | '·' | '⋅' | '∗' => Kind::Operator('×'),
            '/' | '÷' | '^' => Kind::Operator(first),
            '√' | '∛' | '±' | '∓' => Kind::Prefix,
            '<' | '>' | '≤' | '≥' | '≠' => Kind::Comparison,
            '!' if is_factorial(before, after) => Kind::Postfix,
            '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' => Kind::Postfix,
            'π' => Kind::Symbol,
            '=' | '≈' | '≃' | '≅' | '→' | '⇒' | '＝' => Kind::Equals,
            '(' | '（' => Kind::Open('('),
            ')' | '）' => Kind::Close('('),
            '[' => Kind::Open('['),
            ']' => Kind::Close('['),
            ':' | '：' => Kind::Colon,
            ',' | ';' | '，' | '、' | '；' | '،' | '—' => Kind::Comma,
            '.' if ABBREVIATIONS.iter().any(|word| self.last().spells(word)) => return self.at += 1,
            // The dots of "3.333..." end no sentence.
            '.' | '…' if let Some(length) = self.ellipsis() => return self.at += length,
            '.' | '!' | '。' | '！' | '।' | '…' => Kind::Stop,
            '?' | '？' | '؟' => Kind::QuestionMark,
            '✓' | '✔' => Kind::Tick,
            '\n' => {
                self.styles.end_line();
                Kind::Newline
            }
            _ => return self.at += first.len_utf8(),
        };
        self.push(kind, first.len_utf8());
    }

    /// A LaTeX command, from after its backslash.
    fn command(&mut self, text: &str) {
        let name = &text[..text.bytes().take_while(u8::is_ascii_alphabetic).count()];
        let length = 1 + name.len();
        let kind = match name {
            "times" | "cdot" => Kind::Operator('×'),
            "div" => Kind::Operator('÷'),
            "mod" | "bmod" => Kind::Operator('%'),
            "approx" | "simeq" | "Rightarrow" | "rightarrow" | "implies" => Kind::Equals,
            "frac" | "dfrac" | "tfrac" | "binom" | "sqrt" | "pm" | "mp" => Kind::Prefix,
            "log" | "ln" | "sin" | "cos" | "tan" => Kind::Prefix,
            "le" | "leq" | "ge" | "geq" | "lt" | "gt" | "ne" | "neq" => Kind::Comparison,
            "pi" | "infty" => Kind::Symbol,
            "checkmark" => Kind::Tick,
            _ => return self.at += length,
        };
        self.push(kind, length);
    }

    /// Only the braces of a fraction, a root or a power are brackets. The others set a font, or are JSON's.
    fn brace(&mut self, brace: char) {
        if brace == '{' {
            let is_bracket = matches!(self.last(), Kind::Prefix | Kind::Operator('^' | '÷'))
                && !self.tokens.last().is_some_and(|last| self.text[last.span.end..self.at].contains('\\'));
            self.styles.open_brace(is_bracket);
            if is_bracket {
                return self.push(Kind::Open('{'), 1);
            }
        } else if self.styles.close_brace() {
            self.push(Kind::Close('{'), 1);
            if self.rest().starts_with('{') {
                self.push(Kind::Operator('÷'), 0);
            }
            return;
        }
        self.at += 1;
    }

    /// Whether a number and its unit come before, so that the "minus" of "25 riders minus 15" subtracts.
    fn follows_quantity(&self) -> bool {
        let is_unit = |kind: &Kind<'_>| {
            kind.noun().is_some()
                || kind.is_any(&[Cue::Total, Cue::Of])
                || matches!(kind, Kind::Open(_) | Kind::Close(_))
        };
        let mut backwards = self.tokens.iter().rev().take(6).map(|token| &token.kind);
        backwards.find(|kind| !is_unit(kind)).is_some_and(Kind::is_number)
    }

    fn follows_operand(&self) -> bool {
        matches!(
            self.last(),
            Kind::Number(_) | Kind::Word(..) | Kind::Close(_) | Kind::Symbol | Kind::Postfix
        )
    }

    /// Whether an asterisk multiplies, and does not set text in italics.
    fn is_times(&self, after: &str) -> bool {
        let is_spaced = self.before().ends_with(' ') && after.starts_with(' ');
        let is_tight =
            self.before().ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let follows_value =
            matches!(self.last(), Kind::Number(_) | Kind::Close(_)) || self.last().is(Cue::Percent);
        is_spaced || is_tight || (follows_value && starts_operand(after))
    }

    /// The length of the `^2` of `cm^2` or of the `^\circ` of degrees, which are part of a unit.
    fn power_of_unit(&self) -> Option<usize> {
        let starting =
            |forms: &[&str]| forms.iter().find(|form| self.rest().starts_with(**form)).map(|form| form.len());
        let place = Place::new(&self.tokens, self.tokens.len());
        let is_unit = matches!(self.last(), Kind::Word(word, _) if word.len() > 1 || matches!(place.before(2), Kind::Number(_) | Kind::Operator('/')));
        let power = if is_unit { starting(&["^2", "^3", "^{2}", "^{3}", "²", "³"]) } else { None };
        power.or_else(|| starting(&["^\\circ", "^{\\circ}"]))
    }

    /// The length of the dots that say that a number's decimals go on.
    fn ellipsis(&self) -> Option<usize> {
        let has_decimals = matches!(self.last(), Kind::Number(number) if number.decimals() > Some(0));
        let dots = ["...", "…"].into_iter().find(|dots| self.rest().starts_with(dots))?;
        let next = self.rest()[dots.len()..].trim_start_matches(' ');
        (has_decimals && !next.starts_with(char::is_uppercase)).then_some(dots.len())
    }
}

fn starts_operand(text: &str) -> bool {
    let text = text.trim_start_matches(' ');
    let unsigned = text.strip_prefix(['-', '−', '.']).unwrap_or(text);
    unsigned.starts_with(|c: char| c.is_numeric() || "$€£(\\".contains(c)) && !unsigned.starts_with("\\)")
}

/// What follows the `6x` of "6x faster".
fn starts_comparison(text: &str) -> bool {
    let text = text.trim_start_matches(' ');
    let word = &text[..word_length(text)];
    word.ends_with("er") || ["more", "less", "as"].contains(&word)
}

/// A sentence after "4!" would start with a capital.
fn is_factorial(before: &str, after: &str) -> bool {
    let goes_on =
        after.trim_start_matches(' ').starts_with(|c: char| c.is_lowercase() || "=+*×/÷}$\\".contains(c));
    before.ends_with(|c: char| c.is_ascii_digit()) && goes_on && !after.starts_with("**")
}

/// The minutes of a time of day such as `15:00`.
fn minutes<'a>(hours: &str, after: &'a str) -> Option<&'a str> {
    let is_hour = hours.len() <= 2 && hours.parse::<u8>().is_ok_and(|hours| hours <= 24);
    let digits = after.strip_prefix(':')?;
    let minutes = &digits[..digits.bytes().take(3).take_while(u8::is_ascii_digit).count()];
    (is_hour && minutes.len() == 2 && minutes < "60").then_some(minutes)
}

/// What stands directly before an amount of money, and is no name.
const CURRENCIES: &str = "USD US EUR GBP JPY CNY RMB INR Rs CAD AUD NZD CHF HKD SGD MYR RM IDR Rp PHP THB KRW BRL MXN ZAR NGN KES Ksh AED";

/// The digits of "GPT-4", "H2O", "x_1" and "10-K".
fn is_part_of_name(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let stem = before.trim_end_matches(is_letter);
    let letters = &before[stem.len()..];
    if CURRENCIES.split(' ').any(|code| code == letters) {
        return false;
    }
    let follows_hyphen = before.strip_suffix(['-', '_']).is_some_and(|name| name.ends_with(is_letter));
    let has_suffix = after
        .strip_prefix('-')
        .is_some_and(|suffix| word_length(suffix) == 1 && suffix.starts_with(char::is_uppercase));
    // Not those of `7x9`, `3 x4`, `3R2` or `\approx5`.
    let is_sign = stem.ends_with(|c: char| c.is_ascii_digit() || c == '\\')
        || (letters == "x" && stem.trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit()));
    follows_hyphen || has_suffix || !(letters.is_empty() || is_sign)
}
