//! Finding the expression in a model's reply.
//!
//! Each line is cut at markup and at `=`, and each segment gives its runs of mathematical words. A
//! run that mixes in something unknown, such as `price * 3 + 2`, stays whole and so fails to
//! evaluate: a fragment of it would pass for what the model meant.

mod code;
mod runs;
mod segments;

use self::code::Code;
use self::runs::{continues, runs};
use self::segments::segments;
use super::reasoning::final_text;
use crate::calculator::{MAX_LENGTH, parse};
use crate::number::lexer::ascii_digits;

/// Fields in order of weight. Among equals the first in the reply wins.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Rank {
    /// It has a number and an operator, so it is more than the model's own answer.
    computes: bool,
    mark: Mark,
    parses: bool,
    /// Nothing else is in its segment of the line.
    alone: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mark {
    Plain,
    /// In a code fence, or labelled as the expression.
    SetOff,
    Final,
}

/// The expression as the model wrote it: the best candidate, even if it will not evaluate.
pub(crate) fn find_expression(reply: &str) -> Option<String> {
    let written = reply[final_text(reply)].trim();
    let text = ascii_digits(written);
    let is_bare = !text.contains(['\n', '$']) && !text.starts_with('\\') && !text.ends_with('.');
    // A formula computes something. `= 29184` is only a result.
    if is_bare
        && parse(&text)
            .is_ok_and(|program| !program.assigns && (program.computes() || !text.starts_with('=')))
    {
        return Some(written.to_owned());
    }
    let line = best_line(&text);
    let code = Code::find(&text).filter(|code| code.outweighs(line));
    code.map(|code| code.text).or(line).map(str::to_owned)
}

/// Where `part` starts in `whole`.
fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

fn best_line(text: &str) -> Option<&str> {
    let has_lines = text.contains('\n');
    let mut best: Option<(Rank, &str)> = None;
    let (mut fenced, mut announced, mut read) = (false, Mark::Plain, 0);
    for line in statements(text) {
        read += line.len();
        if read > MAX_LENGTH {
            // What is left is beyond the calculator's limit, and its error says so.
            return Some(best.map_or(line, |(_, best)| best));
        }
        let line = line.trim();
        let label = line[..line.floor_char_boundary(80)].to_ascii_lowercase();
        let has_answered = best.is_some_and(|(rank, _)| rank.computes);
        if has_answered && ["q:", "question:", "user:"].iter().any(|turn| label.starts_with(turn)) {
            break;
        }
        let labelled = match ["expression:", "expression is", "expression*", "<expression>"]
            .iter()
            .any(|sign| label.contains(sign))
        {
            true if label.contains("final") || label.contains("correct") => Mark::Final,
            true => Mark::SetOff,
            false => Mark::Plain,
        };
        let marks = [labelled, announced, if fenced { Mark::SetOff } else { Mark::Plain }];
        let mark = marks.into_iter().fold(Mark::Plain, |a, b| if b > a { b } else { a });
        fenced ^= line.matches("```").count() % 2 == 1;
        let line = if has_lines { without_bullet(line) } else { line };
        let found = candidates(line, mark, has_answered);
        announced = if found.is_empty() && (line.len() < 16 || line.ends_with([':', '*'])) {
            mark
        } else {
            Mark::Plain
        };
        for candidate in found {
            if best.is_none_or(|(rank, _)| candidate.0 > rank) {
                best = Some(candidate);
            }
        }
    }
    best.map(|(_, expression)| expression)
}

/// Lines, joined where one ends in an operator or an opening bracket, or the next goes on from it.
fn statements(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = text.match_indices('\n').map(|(at, _)| at).chain([text.len()]);
    ends.filter_map(move |end| {
        let before = text[start..end].trim_end_matches([' ', '\r']);
        let open =
            [" +", " -", " *", " \\*", " /", " ×", " ÷"].iter().any(|operator| before.ends_with(operator));
        let open = open || (before.ends_with('(') && !before.ends_with("\\("));
        let next = text.get(end + 1..).unwrap_or_default().trim_start_matches(' ');
        if end < text.len() && (open || goes_on(before, next)) {
            return None;
        }
        Some(&text[std::mem::replace(&mut start, end + 1)..end])
    })
}

/// Whether the line that `next` starts with closes a bracket, or goes on with a sum set in a column.
fn goes_on(before: &str, next: &str) -> bool {
    let last_line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches([' ', '+', '-']);
    // After anything but a number, `-` and `*` open a list's item or a result.
    let is_number = last_line.chars().all(|c| is_digit(c) || c == '.' || c == ',');
    let signs: &[&str] =
        if is_number { &["+", "×", "÷", "\\*", "-", "*"] } else { &["+", "×", "÷", "\\*"] };
    let operand = signs.iter().find_map(|sign| next.strip_prefix(sign)).unwrap_or_default();
    let has_operand = operand.trim_start_matches(' ').starts_with(|c| is_digit(c) || c == '(');
    next.starts_with(')') || (has_operand && before.ends_with(|c| is_digit(c) || c == ')'))
}

fn without_bullet(line: &str) -> &str {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = numbered.strip_prefix(['.', ')']).filter(|_| numbered.len() < line.len());
    numbered
        .or_else(|| line.strip_prefix(['-', '*', '•']))
        .and_then(|rest| rest.strip_prefix(' '))
        .unwrap_or(line)
}

/// A stretch of a line that may be the expression.
struct Piece<'a> {
    text: &'a str,
    /// The segment that it ends in.
    segment: &'a str,
    /// It is the first thing after an `=`.
    after_equals: bool,
}

/// The runs of `line`, joined wherever one would be only a fragment.
fn pieces(line: &str) -> Vec<Piece<'_>> {
    let mut pieces: Vec<Piece<'_>> = Vec::new();
    for (segment, mut after_equals) in segments(line) {
        let segment = segment.trim();
        for run in runs(segment) {
            let start = offset(line, run);
            if let Some(last) = pieces.last_mut()
                && !after_equals
                && continues(last.text, &line[offset(line, last.text) + last.text.len()..start], run)
            {
                last.text = &line[offset(line, last.text)..start + run.len()];
                last.segment = segment;
            } else {
                pieces.push(Piece { text: run, segment, after_equals });
            }
            after_equals = false;
        }
    }
    pieces
}

fn candidates(line: &str, mark: Mark, has_answered: bool) -> Vec<(Rank, &str)> {
    let mut found: Vec<(Rank, &str)> = Vec::new();
    // Whether an `=` at this point would be followed by the model's own working.
    let mut worked = has_answered && line.starts_with(['=', '≈']);
    // Otherwise each `$` is the sign of an amount.
    let has_latex = line.split('$').skip(1).any(|after| !after.starts_with(is_digit));
    for Piece { text, segment, after_equals } in pieces(line) {
        let expression = unwrapped(text, segment, has_latex);
        let program = parse(expression).ok();
        let computes = match &program {
            Some(program) => program.computes(),
            None => {
                expression.contains(is_digit)
                    && expression.chars().skip(1).any(|c| is_operator(c) || c == '(')
            }
        };
        let is_result = after_equals && (worked || !computes);
        if !is_result && expression.contains(char::is_alphanumeric) {
            let alone = text.len() >= segment.len();
            found.push((Rank { computes, mark, parses: program.is_some(), alone }, expression));
        }
        worked |= computes;
    }
    found
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn is_operator(c: char) -> bool {
    "+-−–*×·⋅/÷^%&<>".contains(c)
}

/// `run` without the punctuation and wrappers around it.
fn unwrapped<'a>(run: &'a str, segment: &str, has_latex: bool) -> &'a str {
    let surplus = |text: &str| text.matches(')').count() as isize - text.matches('(').count() as isize;
    let mut text = run.trim_end_matches(['.', ',', ';', '?', '。', '(', ' ']);
    if let Some(inner) =
        text.strip_suffix(')').filter(|_| segment.len() < 1000 && surplus(text) == 1 && surplus(segment) == 0)
    {
        text = inner;
    }
    let wrappers = [
        ("$", "$"),
        ("'", "'"),
        ("*", "*"),
        ("\\boxed{", "}"),
        ("print(", ")"),
        ("calculate(", ")"),
        ("calc(", ")"),
    ];
    for (open, close) in wrappers {
        let Some(inner) = text.strip_prefix(open) else { continue };
        match inner.strip_suffix(close) {
            Some(inner) if parse(inner).is_ok() || parse(text).is_err() => text = inner.trim(),
            // The other half went with the `= result`.
            None if close == "}" && parse(text).is_err() => text = inner.trim(),
            None if close == "$" && has_latex && !inner.contains('$') => text = inner.trim(),
            _ => {}
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_expression_is_found_in_its_wrapping() {
        for reply in [
            "347 * 82",
            " 347 * 82.\n",
            "347 * 82 = 29184",
            "347 * 82=29,184.",
            "347 * 82 = ?",
            "347 * 82 (= 29184)",
            "347 * 82 = 347 * 80 + 694\n= 27760 + 694",
            "29184 = 347 * 82",
            "29184\n\nThat is 347 * 82.",
            "```\n347 * 82\n```",
            "```347 * 82```",
            "```python\nresult = 347 * 82  # 3-digit times 2-digit\nprint(result)\n```",
            "```python\nprint(347 * 82)\n```",
            "Like 2 + 2, but harder:\n```text\n347 * 82\n```",
            "`347 * 82`",
            "Expression: 347 * 82",
            "Expression:347 * 82",
            "**Expression:** 347 * 82",
            "**Expression**: **347 * 82** = 29184",
            "Take 300 + 47 first.\nExpression:\n\n347 * 82",
            "Expression: 347 + 82\nNo, the correct expression is 347 * 82",
            "To multiply 347 by 82, compute 347 * 82, which gives 29184.",
            "Multiply them (that is, 347 * 82).",
            "Steps:\n1. 347 * 82\n2. Done",
            "Here:\n- 347 * 82",
            "<think>Maybe 347 + 82? No.</think>\n347 * 82",
            "maybe 1 + 1</think>347 * 82<|im_end|>",
            "<expression>347 * 82</expression>",
            "{\"expression\": \"347 * 82\"}",
            "$347 * 82$",
            "$347 * 82 = 29184$",
            "\\[ 347 * 82 \\]",
            "$$\n\\boxed{347 * 82 = 29184}\n$$",
            "\\boxed{347 * 82}",
            "<<347 * 82=29184>>",
            "347 * 82\n\nQuestion: What is 2 + 2?\nExpression: 2 + 2",
        ] {
            assert_eq!(find_expression(reply).as_deref(), Some("347 * 82"), "{reply:?}");
        }
    }

    #[test]
    fn the_expression_is_kept_as_written() {
        for (reply, expression) in [
            ("It is -5 + 3 = -2", "-5 + 3"),
            ("**2**10**", "2**10"),
            ("So 2 ** 10 = 1024", "2 ** 10"),
            ("We need 15% of 240.", "15% of 240"),
            ("Use 84 divided by 2 here", "84 divided by 2"),
            ("The product of 347 x 82 is large", "347 x 82"),
            ("Answer: sqrt(144) + log 2(8)", "sqrt(144) + log 2(8)"),
            ("Answer: gcd(12, 18)", "gcd(12, 18)"),
            ("Answer: 2 * pi", "2 * pi"),
            ("\\(\\frac{1}{2} \\times 4\\)", "\\frac{1}{2} \\times 4"),
            ("```\n12 +\n30\n```", "12 +\n30"),
            ("  347\n×  82\n-----", "347\n×  82"),
            ("394\n-626\n+964", "394\n-626\n+964"),
            ("7 - 9\n-2", "7 - 9"),
            ("The answer is 28454.", "28454"),
            ("Rechnung: 84 : 7 = 12", "84 : 7"),
            ("Use sum([4, 5, 6]) here.", "sum([4, 5, 6])"),
            ("I mean 3 * 4.", "3 * 4"),
            ("১২ + ৩০", "১২ + ৩০"),
            ("a = 48; b = 12; a * b", "a = 48; b = 12; a * b"),
            ("So:\n```python\nn = 9 - 5\nprint(n * 2)\n```", "n = 9 - 5\nprint(n * 2)"),
            ("x = 347 * 82\nx = 29184", "347 * 82"),
            ("So 46 \\* 27 \\= 1242", "46 \\* 27"),
            ("Here:\na = 5 * 3\nb = a + 2\nThat is all.", "a = 5 * 3\nb = a + 2"),
            ("Expression: `x = 5; x += 3; x`", "x = 5; x += 3; x"),
            ("n = 3\ntotal = n * m = 3 * 5 = 15", "3 * 5"),
            ("a = 5\nb = a * 2\nExpression: 5 * 2 + 1", "5 * 2 + 1"),
            ("```\nr = 347 * 82\nprint(f\"347 * 82 = {r}\")\n```", "347 * 82"),
            ("It takes 2 * 3 hours (180 minutes each).", "2 * 3 hours"),
            (
                "\\[ 12 \\text{ boxes} \\times 8 \\text{ pens} = 96 \\]",
                "12 \\text{ boxes} \\times 8 \\text{ pens}",
            ),
        ] {
            assert_eq!(find_expression(reply).as_deref(), Some(expression), "{reply:?}");
        }
    }

    #[test]
    fn a_broken_expression_is_not_cut_down_to_one_that_works() {
        for (reply, expression) in [
            ("5 red apples * 3 + 2", "5 red apples * 3 + 2"),
            ("3 * 12 large eggs + 5", "3 * 12 large eggs + 5"),
            ("So 2 km + 300 m.", "2 km + 300 m"),
            ("It is $5 + 50 cents", "$5 + 50 cents"),
            ("Use $2k + 1$ here", "2k + 1"),
            ("Take 2 * 3 dozen", "2 * 3 dozen"),
            ("Multiply 46 by 27.", "46 by 27"),
            ("46 mal 27 + 3", "46 mal 27 + 3"),
            ("46 乘以 27", "46 乘以 27"),
            ("3 * 4 ⊗ 5", "3 * 4 ⊗ 5"),
            ("46 \\star 27", "46 \\star 27"),
            ("46 &times; 27", "46 &times; 27"),
            ("**46** × **27**", "46** × **27"),
            ("`46` + 27 * 3", "46` + 27 * 3"),
            ("```\na = 5 * 3\nb = guess(a)\n```", "a = 5 * 3\nb = guess(a)"),
            ("t = 2 * 3\nfor n in range(4):\n    t += n", "t = 2 * 3\nfor n in range(4):\n    t += n"),
            ("price * 3 + 2", "price * 3 + 2"),
            ("frobnicate(3 + 4)", "frobnicate(3 + 4)"),
            ("(347 * 82 = 29184", "(347 * 82"),
            ("347 * y = 2 * 14592", "347 * y"),
            ("1 << 4", "1 << 4"),
            ("347 *", "347 *"),
        ] {
            assert_eq!(find_expression(reply).as_deref(), Some(expression), "{reply:?}");
        }
    }

    #[test]
    fn an_expression_has_one_value_however_a_reply_wraps_it() {
        for (expression, value) in [
            ("46 \\* 27", "1242"),
            ("2 \\*\\* 5 \\- 1", "31"),
            ("3 * 1.5 million", "4500000"),
            ("$1.2B / 4", "300000000"),
            ("$2M - $150K", "1850000"),
            ("=AVERAGE(2,4,9)", "5"),
            ("=36/8", "4.5"),
            ("Decimal(\"1.1\") * Decimal('3')", "3.3"),
            ("divide(subtract(50, 8), 6)", "7"),
            ("$15/hour * 6 hours", "90"),
            ("12 boxes x 8 pens + 5", "101"),
            ("3 boxes * 12 eggs per box + 5", "41"),
            ("6 choose 2", "15"),
            ("sum(n * n for n in range(4))", "14"),
            ("ages = [4, 9, 11]\nsum(ages) / len(ages)", "8"),
            ("x = 2 * 3; x *= 7; x", "42"),
        ] {
            for wrapping in
                ["{}", "Expression: {}", "Sure:\n{}\nThat is all.", "Use `{}` here.", "```\n{}\n```"]
            {
                let reply = wrapping.replace("{}", expression);
                let found = find_expression(&reply).unwrap();
                let computed = crate::calculator::calculate(&found).map(|computed| computed.to_string());
                assert_eq!(computed.ok().as_deref(), Some(value), "{found:?} in {reply:?}");
            }
        }
    }

    #[test]
    fn prose_thinking_and_results_are_no_expression() {
        for reply in
            ["", "I cannot do that, sorry.", "<think>347 * 82", "x = 29184", "= **29184**", "---", "```\n```"]
        {
            assert_eq!(find_expression(reply), None, "{reply:?}");
        }
    }
}
