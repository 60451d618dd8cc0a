//! The currency sign before a number, and the unit after it.

use super::Step;
use super::cursor::Parser;
use crate::calculator::source::identifier;
use crate::calculator::token::{CURRENCIES, Token, skip_space};
use crate::calculator::unit::{self, Measures};
use crate::error::Result;
use crate::number::lexer::digit_run;

impl<'a> Parser<'a> {
    /// The sign before the current number, if that is an amount. The first `$` of `$2k + 1$` opens LaTeX.
    pub(super) fn currency(&self) -> Option<Measures> {
        if !matches!(self.token, Token::Number(_)) {
            return None;
        }
        let sign = self.space.trim_end_matches(' ').matches(CURRENCIES).next_back()?;
        let opens_latex = self.before().trim() == "$" && self.text.trim_end().ends_with('$');
        (!opens_latex).then(|| Measures::named(sign))
    }

    /// Reads the unit that is here, if any: `km`, `\text{ boxes}`, `km/h`, `eggs per box`, `/hour`.
    pub(super) fn units(&mut self, currency: Option<Measures>) -> Result<()> {
        let mut measures = currency;
        let mut is_plain = false;
        if let Token::Unit(name) = self.token {
            measures = Some(self.take_unit(name, self.rest));
        } else if let Some((name, rest)) = self.plain_unit(currency.is_some()) {
            measures = Some(self.take_unit(name, rest));
            is_plain = true;
        }
        while let Some((name, rest)) = self.rate(measures.is_some()) {
            measures = Some(measures.unwrap_or_default().and(self.take_unit(name, rest)));
            is_plain = true;
        }
        self.program.steps.extend(measures.map(Step::Unit));
        // An unknown word before `(3 + 4)` may be an operator, and `5 cm squared` has two readings.
        let goes_on =
            self.starts_factor(self.token) || matches!(self.token, Token::Power | Token::Superscript(_));
        if is_plain && goes_on {
            return Err(self.unexpected("an operator"));
        }
        // A question may want its answer in another unit.
        self.program.doubtful |= is_plain;
        Ok(())
    }

    /// Moves past a unit, and its power: the square of `5 cm^2` is the unit's.
    fn take_unit(&mut self, name: &str, rest: &'a str) -> Measures {
        let squared =
            ["^2", "^3", "^{2}", "^{3}", "²", "³"].iter().find_map(|power| rest.strip_prefix(power));
        self.resume(squared.filter(|after| digit_run(after) == 0).unwrap_or(rest));
        Measures::named(name)
    }

    /// The word that is here and what follows it, if it is beyond doubt a unit.
    fn plain_unit(&self, is_amount: bool) -> Option<(&'a str, &'a str)> {
        let text = ["square ", "cubic ", "sq "].iter().find_map(|word| self.here.strip_prefix(word));
        let (word, rest) = self.free_word(text.unwrap_or(self.here))?;
        let measures = Measures::named(word);
        let is_unit = if self.space.contains('\n') {
            false
        } else if measures.is_empty() {
            self.token == Token::Unknown && !self.space.is_empty() && unit::is_counted(word)
        } else if is_amount {
            // The `m` of `$3 m` is no metre.
            measures.is_money()
        } else {
            // The `h` of `3h` may be an unknown.
            word.len() > 1 || !self.space.is_empty()
        };
        is_unit.then_some((word, rest))
    }

    /// The word of a `/hour` or a `per box` that is here, and what follows it.
    fn rate(&mut self, has_unit: bool) -> Option<(&'a str, &'a str)> {
        if self.token == Token::Unknown && identifier(self.here) == "per" {
            return self.free_word(skip_space(self.rest)).filter(|(word, _)| !unit::is_number(word));
        }
        if self.token != Token::Slash {
            return None;
        }
        if let (Token::Unit(name), rest) = self.peek() {
            return has_unit.then_some((name, rest));
        }
        // In `240 miles / hours` and `240 miles / time`, the divisor is an unknown.
        let (word, rest) = self.free_word(skip_space(self.rest))?;
        let is_rate = if Measures::named(word).is_empty() {
            self.has_plural_of(word)
        } else if word.len() == 1 {
            has_unit
        } else {
            !word.ends_with('s')
        };
        is_rate.then_some((word, rest))
    }

    /// The word that `text` starts with and what follows it, unless it is a variable or has an argument.
    fn free_word(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let (word, rest) = text.split_at(identifier(text).len());
        let is_word = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        if !is_word || self.variables.contains_key(word) {
            return None;
        }
        // `sec` and `min` are functions too.
        let next = self.first_token(skip_space(rest)).0;
        let is_called = matches!(self.first_token(text).0, Token::Function(_))
            && (matches!(next, Token::Number(_)) || self.starts_factor(next));
        (!is_called).then_some((word, rest))
    }

    /// Whether the text counts such things, as `$5/book * 3 books` does.
    fn has_plural_of(&mut self, word: &str) -> bool {
        if self.words.is_empty() {
            self.words.extend(self.text.split(|c: char| !c.is_ascii_alphabetic()));
        }
        ["s", "es"].iter().any(|ending| self.words.contains(&*format!("{word}{ending}")))
    }
}
