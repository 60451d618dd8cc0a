//! A reply's tokens laid over its text: how sure the model was of its number, and where it went wrong.

use std::ops::Range;

use memchr::memmem::rfind;

use crate::model::{TokenLogprob, logprobs};
use crate::number::Number;

/// How sure a model was of the number that it gave.
pub(super) struct Confidence {
    /// The product of the probabilities of the tokens that the number touches.
    pub(super) whole: f64,
    /// The probability of the token that holds each digit, from the left.
    pub(super) digits: Vec<f32>,
}

/// A reply with its tokens.
pub(super) struct Tokenized<'a> {
    pub(super) text: &'a str,
    /// Each with its bytes in `text`. A last one with none is the token that ended the reply.
    pub(super) tokens: Vec<(Range<usize>, &'a TokenLogprob)>,
}

impl<'a> Tokenized<'a> {
    /// `None` if `tokens` are no measurement, or do not spell `text`. They may have reasoning before it, and
    /// a stop text after. A server may drop the last few with a stop text, so it is enough that they reach
    /// `needed`.
    pub(super) fn of(text: &'a str, tokens: &'a [TokenLogprob], needed: Option<usize>) -> Option<Self> {
        if !logprobs::are_measured(tokens) {
            return None;
        }
        let spelled: Vec<u8> = tokens.iter().flat_map(TokenLogprob::bytes).copied().collect();
        let lead = text.len() - text.trim_start().len();
        let mut ends = [text.trim_end().len()].into_iter().chain(needed).filter(|end| *end > lead);
        let found = ends.find_map(|end| rfind(&spelled, &text.as_bytes()[lead..end]))?;
        let place = |at: usize| (at + lead).saturating_sub(found).min(text.len());
        let (mut placed, mut start) = (Vec::new(), 0);
        for token in tokens {
            let bytes = place(start)..place(start + token.bytes().len());
            start += token.bytes().len();
            let is_end = bytes.start == text.len();
            placed.extend((is_end || !bytes.is_empty()).then_some((bytes, token)));
            if is_end {
                break;
            }
        }
        Some(Self { text, tokens: placed })
    }

    /// The index of the token that has the byte `at`, or that ended the reply there.
    fn holding(&self, at: usize) -> Option<usize> {
        let index = self.tokens.partition_point(|(bytes, _)| bytes.end <= at && !bytes.is_empty());
        (index < self.tokens.len()).then_some(index)
    }

    fn digits(&self, number: &Range<usize>) -> impl Iterator<Item = (usize, char)> {
        let (start, all) = (number.start, self.text[number.clone()].char_indices());
        all.filter(|(_, digit)| digit.is_numeric()).map(move |(at, digit)| (start + at, digit))
    }

    /// Of the number at these bytes.
    pub(super) fn confidence(&self, number: &Range<usize>) -> Confidence {
        let touched =
            self.tokens.iter().filter(|(bytes, _)| bytes.start < number.end && number.start < bytes.end);
        let digits = self.digits(number).filter_map(|(at, _)| self.holding(at));
        Confidence {
            whole: touched.map(|(_, token)| token.probability()).product(),
            digits: digits.map(|index| self.tokens[index].1.probability() as f32).collect(),
        }
    }

    /// The index of the token at which `value`, at these bytes, first parts from `result`. For a number that
    /// stops too soon, that is the token after it. `None` unless it is written in plain decimal digits.
    pub(super) fn first_wrong(
        &self,
        number: &Range<usize>,
        value: &Number,
        result: &Number,
    ) -> Option<usize> {
        let (given, wanted) = (value.abs().shown(), result.abs().shown());
        let digits = Vec::from_iter(self.digits(number));
        if !digits.iter().map(|(_, digit)| *digit).collect::<String>().starts_with(&given.replace('.', "")) {
            return None;
        }
        if value.is_negative() != result.is_negative() {
            return self.holding(number.start);
        }
        let same =
            given.bytes().zip(wanted.bytes()).take_while(|(a, b)| a == b).filter(|(a, _)| *a != b'.').count();
        self.holding(digits.get(same).map_or(number.end, |(at, _)| *at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(pieces: &[(&[u8], f64)]) -> Vec<TokenLogprob> {
        pieces
            .iter()
            .map(|(bytes, share)| TokenLogprob::new(bytes.to_vec(), share.ln(), Vec::new()))
            .collect()
    }

    #[test]
    fn the_number_is_found_past_reasoning_and_split_characters() {
        let all = tokens(&[
            (b"<think>1,234</think>", 0.1),
            (b"\n\xc3", 0.2),
            (b"\xa9 1", 0.5),
            (b",", 0.5),
            (b"234", 0.25),
            (b"<end>", 0.9),
        ]);
        let reply = Tokenized::of("é 1,234", &all, None).unwrap();
        let Confidence { whole, digits } = reply.confidence(&(3..8));
        assert!((whole - 0.0625).abs() < 1e-12);
        assert_eq!(digits, [0.5, 0.25, 0.25, 0.25]);
        for (result, token) in
            [(1334, "234"), (2234, "\u{fffd} 1"), (-1234, "\u{fffd} 1"), (12340, "<end>"), (123, "234")]
        {
            let index = reply.first_wrong(&(3..8), &1234.into(), &result.into()).unwrap();
            assert_eq!(reply.tokens[index].1.token, token, "{result}");
        }
        assert!(Tokenized::of("1,235", &all, Some(5)).is_none());
        assert!(Tokenized::of("1,234.", &all[..5], Some(5)).is_some());
    }
}
