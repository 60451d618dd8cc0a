//! Twins that differ from their originals only in the spaces around operators and brackets.

use super::random::Random;
use super::within_limit;
use crate::error::Result;
use crate::operations::verify::Recomputed;
use crate::operations::{Operation, positional_id};

const MOST_SPACES: u64 = 3;
/// With one gap to change, a draw fails half of the time at worst.
const DRAWS: usize = 64;
const OPERATOR_WORDS: &[&str] = &["plus", "minus", "times", "multiplied", "divided", "mod", "modulo", "x"];

/// Each operation, followed by its twin. They are tagged `variant`, and share the original's id as
/// `pair`. An operation with no place to change is left out.
pub(crate) fn whitespace_twins(originals: &[Operation], seed: u64) -> Result<Vec<Operation>> {
    within_limit(2 * originals.len() as u128, "split the file")?;
    let mut operations = Vec::with_capacity(2 * originals.len());
    for (index, original) in originals.iter().enumerate() {
        let mut random = Random::new(seed, &format!("whitespace {index}"));
        let Some(twin) = twin(&original.question, &mut random) else { continue };
        for (variant, question) in [("original", original.question.clone()), ("perturbed", twin)] {
            let tags = original.tags.with(&[("variant", variant), ("pair", &original.id)]);
            let (id, result) = (positional_id(operations.len()), original.result.clone());
            operations.push(Operation { id, question, result, tags, ..*original });
        }
    }
    Ok(operations)
}

fn twin(question: &str, random: &mut Random) -> Option<String> {
    let tokens = tokens(question);
    let least = least_spaces(&tokens);
    least.iter().find(|least| least.is_some())?;
    let value = |text: &str| Recomputed::of(text);
    let original = value(question);
    let mut draw = || {
        let mut twin = String::new();
        for (token, least) in tokens.iter().zip(&least) {
            let spaces =
                least.map_or(token.spaces, |least| (least + random.below(MOST_SPACES + 1 - least)) as usize);
            twin.extend(std::iter::repeat_n(" ", spaces).chain([token.text]));
        }
        twin
    };
    (0..DRAWS)
        .map(|_| draw())
        .find(|twin| twin != question && (original.is_none() || value(twin) == original))
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Digits, and what may end an operand: `!`, `°`, `π`.
    Operand,
    Word,
    Sign,
    Open,
    Close,
    Other,
}

struct Token<'a> {
    /// How many come before it.
    spaces: usize,
    text: &'a str,
    kind: Kind,
}

/// The runs of letters and digits, the runs of one sign, and each other character. An empty last
/// token holds the spaces at the end.
fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    loop {
        let start = rest.trim_start_matches(' ');
        let spaces = rest.len() - start.len();
        let Some(first) = start.chars().next() else {
            tokens.push(Token { spaces, text: "", kind: Kind::Other });
            return tokens;
        };
        let after = match first {
            '*' | '/' | '=' => start.trim_start_matches(first),
            _ if first.is_alphanumeric() => start.trim_start_matches(char::is_alphanumeric),
            _ => &start[first.len_utf8()..],
        };
        let text = &start[..start.len() - after.len()];
        let kind = match text.chars().next_back().unwrap_or(first) {
            '0'..='9' | '!' | '°' | 'π' if first.is_ascii_digit() || !first.is_ascii_alphabetic() => {
                Kind::Operand
            }
            '+' | '-' | '−' | '–' | '*' | '×' | '·' | '/' | '÷' | '^' | '=' => Kind::Sign,
            '(' | '[' => Kind::Open,
            ')' | ']' => Kind::Close,
            _ if first.is_alphanumeric() => Kind::Word,
            _ => Kind::Other,
        };
        tokens.push(Token { spaces, text, kind });
        rest = after;
    }
}

/// For each token, the fewest spaces that may come before it; `None` where they must stay as they are.
fn least_spaces(tokens: &[Token]) -> Vec<Option<u64>> {
    let is_prose = tokens.iter().filter(|token| token.kind == Kind::Word && token.text.len() > 3).count() > 4;
    let is_spaced = |at: usize| {
        tokens[at].text != "="
            && is_operator(tokens, at, true)
            && tokens[at].spaces > 0
            && tokens[at + 1].spaces > 0
    };
    let tight_is_number = is_prose || (0..tokens.len()).any(is_spaced);
    let operators: Vec<_> = (0..tokens.len()).map(|at| is_operator(tokens, at, tight_is_number)).collect();
    let gap = |at: usize| {
        let (before, token) = (&tokens[at.checked_sub(1)?], &tokens[at]);
        let is_bracket = |token: &Token| matches!(token.kind, Kind::Open | Kind::Close);
        let is_end = token.text == "?" && tokens.len() == at + 2;
        let after_by = before.text.eq_ignore_ascii_case("by") && at > 1 && operators[at - 2];
        let wanted = operators[at - 1]
            || operators[at]
            || is_bracket(before)
            || is_bracket(token)
            || is_end
            || after_by;
        // A sign that is no operator belongs to what follows it, and `%` has two meanings.
        let fixed = (before.kind == Kind::Sign && !operators[at - 1])
            || [before, token]
                .iter()
                .any(|side| matches!(side.text, "" | "%" | "\\" | "!") && !is_end && !operators[at])
            || [before, token].iter().any(|side| side.text.starts_with(char::is_whitespace));
        let would_join = match (before.kind, token.kind) {
            (Kind::Sign, Kind::Sign) => true,
            (Kind::Word, _) | (_, Kind::Word) => token.spaces > 0 && !is_end,
            _ => false,
        };
        (wanted && !fixed).then_some(u64::from(would_join))
    };
    (0..tokens.len()).map(gap).collect()
}

/// Whether the token at `at` stands between two operands, and so is not a number's sign, a word's
/// hyphen or a fraction's bar. With `tight_is_number`, `3/4` is a fraction and `5-10` a range, as
/// they are in prose and beside operators that have spaces.
fn is_operator(tokens: &[Token], at: usize, tight_is_number: bool) -> bool {
    let (Some(before), token, Some(after)) =
        (at.checked_sub(1).map(|at| &tokens[at]), &tokens[at], tokens.get(at + 1))
    else {
        return false;
    };
    let (tight_before, tight_after) = (token.spaces == 0, after.spaces == 0);
    if !matches!(before.kind, Kind::Operand | Kind::Close | Kind::Word) {
        return false;
    }
    if token.kind == Kind::Word {
        return !tight_before
            && !tight_after
            && OPERATOR_WORDS.iter().any(|word| word.eq_ignore_ascii_case(token.text));
    }
    let in_exponent =
        before.text.starts_with(|c: char| c.is_ascii_digit()) && before.text.ends_with(['e', 'E']);
    let touches_word =
        (tight_before && before.kind == Kind::Word) || (tight_after && after.kind == Kind::Word);
    let before_word = tokens.get(at + 2).is_some_and(|next| next.kind == Kind::Word);
    let in_mixed_number = at > 1 && before.spaces > 0 && tokens[at - 2].kind == Kind::Operand;
    match token.text {
        _ if token.kind != Kind::Sign || (in_exponent && tight_before) => false,
        "+" | "-" | "−" | "–" if before.kind == Kind::Word && !tight_before && tight_after => false,
        "/" if in_mixed_number => false,
        "-" | "–" | "/" => {
            !(touches_word || (tight_before && tight_after && (tight_is_number || before_word)))
        }
        _ => true,
    }
}
