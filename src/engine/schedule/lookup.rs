//! Guessing how a reply goes on from its own text, since a model at work copies numbers and phrases.
//!
//! A step of a few tokens waits for the memory, so some more cost little. The guesses are computed with
//! the step, and each that the model then chooses saves a step. No reply changes.

use crate::engine::native::Token;

/// A match counts up to this length. A longer one is hardly more often right.
const LONGEST_MATCH: usize = 8;

/// Up to `most` tokens that followed the end of `tokens` where it last stood, and no more than match there.
/// After a match of one token a quarter of guesses are right, and after one of four over half.
pub(super) fn guesses(tokens: &[Token], most: usize) -> &[Token] {
    let matched = |end: &usize| {
        let pairs = tokens[..*end].iter().rev().zip(tokens.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some(end) = (1..tokens.len()).max_by_key(matched) else { return &[] };
    let count = most.min(matched(&end));
    &tokens[end..tokens.len().min(end + count)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_is_followed_and_of_equal_ones_the_last() {
        for (text, most, wanted) in [
            ("4839x2764 is 483", 3, "9x2"),
            ("4839x2764 is 483", 1, "9"),
            ("abcdefg.bcX.abcd", 9, "efg."),
            ("ab1 ab2.ab", 3, "2."),
            ("ab.a", 3, "b"),
            ("ab.c", 3, ""),
            ("aaaa", 3, "a"),
            ("a", 3, ""),
        ] {
            let tokens = |text: &str| Vec::from_iter(text.bytes().map(|byte| Token(byte.into())));
            assert_eq!(guesses(&tokens(text), most), tokens(wanted), "{text}");
        }
    }
}
