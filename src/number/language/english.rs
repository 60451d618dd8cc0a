//! English: its cues, and its number words in both directions.

use super::Cue::*;
use super::{Language, NumberWords, Worded};
use crate::number::Number;

#[rustfmt::skip]
pub(super) static ENGLISH: Language = Language {
    code: "en",
    words: &Words,
    minus: "minus, negative",
    spell: |number| spell(&i64::from(number).into()).unwrap_or_default(),
    question: "What is {}?",
    operators: [" plus ", " minus ", " times "],
    cues: &[
        (Answer, "answer, final answer, final result, final output"),
        (Result, "result, ans, output"),
        (Discarded, "wrong, common wrong, incorrect, previous, earlier, initial, first, partial, intermediate"),
        (Conclusion, "so, therefore, thus, hence, finally, consequently, this means, that means, which means, \
            it means, in conclusion"),
        (Total, "total, together, altogether, combining, overall, final, in all, totaling, totalling, total of"),
        (Correction, "wait, actually, correction, corrected, oops, mistake, slip, error, wrong, incorrect, \
            sorry, apologies, recalculate, recalculating, recompute, redo, forgot, meant, i mean, \
            that should be, it should be, not right, not correct, isn't right, isn't correct, is wrong, \
            was wrong, is incorrect, was incorrect"),
        (Contrast, "but"),
        (Explanation, "explanation, steps, here's, here is how, breakdown, note, reasoning, why, \
            let me explain, for comparison, for reference, this figure, this comes, this is based, \
            this is found, this is obtained, this is calculated, this is computed, this is derived, \
            this was found, this was obtained, this was calculated, this can be found, this can be calculated"),
        (Check, "check, checking, double check, verify, verifying, verification, confirm, proof"),
        (Working, "let, let's, let me"),
        (Reason, "because, since, given that, found by, obtained by, calculated by, computed by, derived from"),
        (Refusal, "i cannot, i can't, i won't, we cannot, we can't, am unable, i'm unable, i'm not able, \
            am not able, impossible, is unknown"),
        (Undetermined, "undefined, indeterminate, cannot be determined, can't be determined, \
            cannot be calculated, cannot determine, impossible to determine, not possible to determine, \
            not enough information, insufficient information, no solution"),
        (Link, "is, are, was, were, be, it's, that's, get, gives, gives us, giving, giving us, yields, yielding, \
            makes, leaves, leaving, totals, totaling, totalling, total of, results in, resulting in, \
            comes to, came to, amounts to, evaluates to, simplifies to, rounds to, rounds up to, rounds down to, \
            rounded to, rounded up to, rounded down to, round up to, round down to, that should be, it should be, \
            means, becomes, making, arrive at, comes out to, works out to, end up with, ends up with, left with, \
            gives her, gives him, gives them, leaves her with, leaves him with, leaves us with, \
            leaving her with, leaving him with, leaving them with"),
        (Equals, "equals, equal to, is equal to, equaling, equalling"),
        (Qualifier, "approximately, approx, about, around, roughly, exactly, precisely, simply, just, only, \
            indeed, therefore, thus, actually, still, always, now, currently, also"),
        (Plus, "plus"),
        (Minus, "minus"),
        (Times, "times, multiplied by"),
        (DividedBy, "divided by"),
        (Modulo, "mod, modulo"),
        (ToThePower, "to the power of"),
        (Of, "of, out of, by, over, from, to"),
        (Function, "root of, sqrt, log, ln, sin, cos, tan"),
        (Power, "factorial, pi"),
        (Squared, "squared, multiplied by itself, times itself"),
        (Cubed, "cubed"),
        (Percent, "percent, per cent, percentage, percentages, percents"),
        (Disowns, "not, isn't, is not, than, over, under, above, below, exceeds, step, nearest, base, \
            instead of, power of, nearest ten thousandth, nearest hundred thousandth"),
        (Disowned, "is wrong, was wrong, is incorrect, was incorrect, is not, was not"),
        (Bound, "at least, at most"),
        (Label, "method, option, carry, page, table, figure, row, column, line, item, section, note"),
        (Month, "january, february, march, april, may, june, july, august, september, october, november, \
            december"),
        (Year, "year, fiscal, as of"),
        (Range, "to"),
        (Between, "between"),
        (Remark, "decimal, decimals, digit, digits, significant, sig, places, dp, d.p, sf, s.f, step, steps, ways, \
            numbers, fractions, digits after"),
        (Places, "decimal, decimals, dp, d.p, digits after"),
        (Significant, "significant, sig, sf, s.f"),
        (Round, "round, rounded, rounding, to, precision, rounds to, rounds up to, rounds down to, rounded to, \
            rounded up to, rounded down to, round up to, round down to"),
        (Condition, "if, when, once, until, assuming, compared"),
        (Passing, "all, for, in, to, with, after, before, during, within, per, each, every, among, at, on, by, \
            including, across, divisible by, multiple of, factor of, her, his, their"),
        (Article, "the, these, those, this, that, which, our, your"),
        (And, "and, while, whereas"),
        (Which, "which, that, this, we"),
        (Or, "or"),
        (Remainder, "remainder, remainder of, r, mod, modulo"),
        (HowMany, "many, number of"),
        (When, "what year, which year, when"),
        (Turn, "q, question, problem, user, human"),
        (Common, "what, how, has, have, had, do, does, did, will, would, can, it, you, i, he, she, they, calculate, \
            no mistake, no error, rounding error, of error, any mistake, any error, common wrong, common mistake, \
            common error, no one, let me know, percentage points, to answer, to find the answer, \
            to get the answer, to find the final answer, to get the final answer, each correct answer, \
            every correct answer, per correct answer, a correct answer"),
    ],
};

struct Words;

impl NumberWords for Words {
    fn read(&self, text: &str) -> Option<Worded> {
        read(text)
    }
}

#[rustfmt::skip]
const SMALL: [&str; 20] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
];

/// The most digits after "point".
const MAX_DECIMALS: usize = 100;

/// From twenty up.
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];

/// The short scale: each is a thousand times the one before.
#[rustfmt::skip]
const SCALES: [&str; 11] = [
    "thousand", "million", "billion", "trillion", "quadrillion", "quintillion", "sextillion",
    "septillion", "octillion", "nonillion", "decillion",
];

#[rustfmt::skip]
const PARTS: [(&str, i64); 17] = [
    ("half", 2), ("halve", 2), ("third", 3), ("quarter", 4), ("fourth", 4), ("fifth", 5), ("sixth", 6),
    ("seventh", 7), ("eighth", 8), ("ninth", 9), ("tenth", 10), ("eleventh", 11), ("twelfth", 12),
    ("sixteenth", 16), ("twentieth", 20), ("hundredth", 100), ("thousandth", 1000),
];

/// "ninety-nine", "minus forty-two", "three point one four". `None` for a number that does not
/// terminate, or that has more than 36 digits before the point or 100 after it.
pub(crate) fn spell(number: &Number) -> Option<String> {
    number.decimal_places().filter(|&places| places as usize <= MAX_DECIMALS)?;
    let digits = number.abs().to_string();
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let mut words: Vec<String> = Vec::new();
    if number.is_negative() {
        words.push("minus".into());
    }
    if whole == "0" {
        words.push(SMALL[0].into());
    }
    for (scale, group) in whole.as_bytes().rchunks(3).enumerate().rev() {
        let group = group.iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
        if group >= 100 {
            words.push(format!("{} hundred", SMALL[group / 100]));
        }
        match group % 100 {
            0 => {}
            rest @ ..20 => words.push(SMALL[rest].into()),
            rest if rest % 10 == 0 => words.push(TENS[rest / 10 - 2].into()),
            rest => words.push(format!("{}-{}", TENS[rest / 10 - 2], SMALL[rest % 10])),
        }
        if group > 0 && scale > 0 {
            words.push((*SCALES.get(scale - 1)?).into());
        }
    }
    if !fraction.is_empty() {
        words.push("point".into());
        words.extend(fraction.bytes().map(|digit| SMALL[usize::from(digit - b'0')].into()));
    }
    Some(words.join(" "))
}

/// "minus forty-two", "one hundred and five", "two and a half", "one point five million", "a dozen".
pub(crate) fn read(text: &str) -> Option<Worded> {
    let start = Cursor { text, at: 0 };
    start.word()?;
    let signed = start.after("minus").or_else(|| start.after("negative"));
    let (value, decimals, end) = unsigned(signed.unwrap_or(start))?;
    Some(Worded { value: if signed.is_some() { -&value } else { value }, decimals, length: end.at })
}

/// The power of ten that "hundred", "thousand", "million" and so on stand for.
pub(crate) fn scale(word: &str) -> Option<u32> {
    if word.eq_ignore_ascii_case("hundred") {
        return Some(2);
    }
    position(&SCALES, word).map(|index| 3 * (index as u32 + 1))
}

fn position(list: &[&str], word: &str) -> Option<usize> {
    list.iter().position(|entry| entry.eq_ignore_ascii_case(word))
}

/// A place between words. It is copied to look ahead.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    /// The next word, if only a hyphen or spaces come before it.
    fn word(self) -> Option<(&'a str, Self)> {
        let rest = &self.text[self.at..];
        let rest = match self.at {
            0 => rest,
            _ => {
                rest.strip_prefix(['-', '‐', '‑']).unwrap_or_else(|| rest.trim_start_matches([' ', '\u{a0}']))
            }
        };
        let length = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let whole = length > 0 && !rest[length..].starts_with(char::is_alphanumeric);
        whole.then(|| (&rest[..length], Self { at: self.text.len() - rest.len() + length, ..self }))
    }

    fn take<T>(self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<(T, Self)> {
        let (word, next) = self.word()?;
        Some((meaning(word)?, next))
    }

    fn after(self, expected: &str) -> Option<Self> {
        self.word().filter(|(word, _)| word.eq_ignore_ascii_case(expected)).map(|(_, next)| next)
    }

    fn digit(self) -> Option<(usize, Self)> {
        self.take(|word| position(&SMALL[..10], word))
    }

    fn large_scale(self) -> Option<(u32, Self)> {
        self.take(scale).filter(|(power, _)| *power > 2)
    }
}

fn unsigned(start: Cursor<'_>) -> Option<(Number, Option<u32>, Cursor<'_>)> {
    if let Some((part, end)) = fraction(start) {
        return Some(match end.after("a").unwrap_or(end).large_scale() {
            Some((power, end)) => (&part * &Number::power_of_ten(power.into()), None, end),
            None => (part, None, end),
        });
    }
    let (mut value, mut end) = whole(start)?;
    let mut decimals = Some(0);
    if let Some((part, next)) = end.after("and").and_then(fraction) {
        (value, decimals, end) = (&value + &part, None, next);
    } else if let Some(mut next) = end.after("point") {
        let mut digits = String::from("0.");
        while let Some((digit, after)) = next.digit().filter(|_| digits.len() < MAX_DECIMALS + 2) {
            digits.push(char::from(b'0' + digit as u8));
            (next, end) = (after, after);
        }
        (value, decimals) = (&value + &Number::parse(&digits)?, Some(digits.len() as u32 - 2));
    }
    if let Some(next) = end.after("dozen") {
        return Some((&value * &12.into(), decimals, next));
    }
    if let Some((power, next)) = end.large_scale() {
        return Some((
            &value * &Number::power_of_ten(power.into()),
            decimals.map(|places| places.saturating_sub(power)),
            next,
        ));
    }
    Some((value, decimals, end))
}

/// "two thirds", "one-half", "a quarter".
fn fraction(start: Cursor<'_>) -> Option<(Number, Cursor<'_>)> {
    let article = start.after("a").or_else(|| start.after("an"));
    let half = || start.after("half").filter(|next| next.after("a").and_then(Cursor::large_scale).is_some());
    let (count, next) = article
        .map(|next| (1, next))
        .or_else(|| below_hundred(start))
        .or_else(|| half().map(|_| (1, start)))?;
    let (word, end) = next.word()?;
    let plural = word.strip_suffix(['s', 'S']);
    let (_, parts) = PARTS.iter().find(|(name, _)| name.eq_ignore_ascii_case(plural.unwrap_or(word)))?;
    // "twenty-fifth" and "a third class" are ordinals.
    let ordinal = match article {
        Some(_) => {
            *parts != 2
                && end
                    .word()
                    .is_some_and(|(word, _)| !word.eq_ignore_ascii_case("of") && scale(word).is_none())
        }
        None => count >= 20 && plural.is_none(),
    };
    if ordinal || (count == 1 && plural.is_some()) {
        return None;
    }
    Some((Number::from(count).checked_div(&(*parts).into())?, end))
}

fn whole(start: Cursor<'_>) -> Option<(Number, Cursor<'_>)> {
    if let Some(end) = start.after("zero") {
        return Some((Number::ZERO, end));
    }
    let (mut group, mut end) = hundreds(start)?;
    let mut total = Number::ZERO;
    while let Some((power, next)) = end.large_scale() {
        total = &total + &(&Number::from(group) * &Number::power_of_ten(power.into()));
        let comma = next.text[next.at..].starts_with(',');
        let joined = Cursor { at: next.at + usize::from(comma), ..next };
        let following = hundreds(joined.after("and").unwrap_or(joined));
        // In "one thousand and two thousand", the second group starts another number.
        match following.filter(|(_, after)| after.large_scale().is_none_or(|(lower, _)| lower < power)) {
            Some(following) => (group, end) = following,
            None => return Some((total, next)),
        }
    }
    Some((&total + &group.into(), end))
}

/// "five", "three hundred and five", "twelve hundred", and the "a" of "a million".
fn hundreds(start: Cursor<'_>) -> Option<(i64, Cursor<'_>)> {
    let article = start.after("a").filter(|next| next.take(scale).is_some() || next.after("dozen").is_some());
    let (count, next) = article.map(|next| (1, next)).or_else(|| below_hundred(start))?;
    let Some(next) = next.after("hundred") else { return Some((count, next)) };
    let rest =
        below_hundred(next.after("and").unwrap_or(next)).filter(|(_, end)| end.after("hundred").is_none());
    let (rest, end) = rest.unwrap_or((0, next));
    Some((count * 100 + rest, end))
}

fn below_hundred(start: Cursor<'_>) -> Option<(i64, Cursor<'_>)> {
    if let Some((small, end)) = start.take(|word| position(&SMALL[1..], word)) {
        return Some((small as i64 + 1, end));
    }
    let (tens, next) = start.take(|word| position(&TENS, word))?;
    let (units, end) = next.digit().filter(|(units, _)| *units > 0).unwrap_or((0, next));
    Some(((tens as i64 + 2) * 10 + units as i64, end))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn numbers_are_spelled_as_in_american_english() {
        for (number, words) in [
            ("0", Some("zero")),
            ("99", Some("ninety-nine")),
            ("-42", Some("minus forty-two")),
            ("1000010", Some("one million ten")),
            ("28454", Some("twenty-eight thousand four hundred fifty-four")),
            ("-0.05", Some("minus zero point zero five")),
            ("1e35", Some("one hundred decillion")),
            ("1e36", None),
            ("1/3", None),
        ] {
            assert_eq!(spell(&number.parse().unwrap()).as_deref(), words);
        }
    }

    #[test]
    fn reading_stops_where_the_number_ends() {
        for (text, value, rest) in [
            ("Negative Forty Two apples", "-42", " apples"),
            ("one hundred and five.", "105", "."),
            ("one hundred and two hundred", "100", " and two hundred"),
            ("one thousand and two thousand", "1000", " and two thousand"),
            ("two million, three hundred thousand and one", "2300001", ""),
            ("twelve hundred", "1200", ""),
            ("a thousand, and more", "1000", ", and more"),
            ("two dozen eggs", "24", " eggs"),
            ("one point five million", "1500000", ""),
            ("half a million", "500000", ""),
            ("six point blank", "6", " point blank"),
            ("two and a half", "2.5", ""),
            ("two-thirds of it", "2/3", " of it"),
            ("a third of it", "1/3", " of it"),
            ("five six", "5", " six"),
            ("twenty\none", "20", "\none"),
        ] {
            let worded = read(text).expect(text);
            assert_eq!((worded.value.to_string().as_str(), &text[worded.length..]), (value, rest));
        }
        for text in ["", " one", "a", "minus", "tension", "oneé", "a third class", "hundred", "half"] {
            assert_eq!(read(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn words_read_back_as_the_same_number(digits in "-?[0-9]{1,3}(000|00[0-9]|[0-9]{3}){0,11}(\\.[0-9]{1,6})?") {
            let number: Number = digits.parse().unwrap();
            let words = spell(&number).unwrap();
            let expected = Worded { decimals: number.decimal_places(), value: number, length: words.len() };
            prop_assert_eq!(read(&format!("{words} plus one")), Some(expected));
        }
    }
}
