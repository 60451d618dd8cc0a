//! Finding the expression in a model's reply.
//!
//! Each line is cut at markup and at `=`, and each segment gives its runs of mathematical words. A
//! run that mixes in something unknown, such as `5 apples * 3`, stays whole and so fails to
//! evaluate: a fragment of it would pass for what the model meant.

use super::reasoning::final_text;
use crate::calculator::{MAX_LENGTH, Token, parse, skip_space, token};
use crate::number::lexer::{DecimalMark, FONTS, Grouping, ascii_digits};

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
    if is_bare && parse(&text).is_ok_and(|program| !program.assigns) {
        return Some(written.to_owned());
    }
    let line = best_line(&text);
    // Code that names its steps is taken whole, unless one expression in it says it all.
    let code = text
        .split("```")
        .nth(1)
        .map_or(&*text, |block| block.split_once('\n').map_or(block, |(_, code)| code));
    let program = parse(code).ok().filter(|program| program.assigns && program.computes());
    let says_it_all =
        |program| line.is_some_and(|line| parse(line).is_ok_and(|line| line.is_same_as(program)));
    match &program {
        Some(program) if !says_it_all(program) => Some(code.trim().to_owned()),
        _ => line.map(str::to_owned),
    }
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

/// Lines, joined where one ends in an operator or an opening bracket, or the next closes one.
fn statements(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = text.match_indices('\n').map(|(at, _)| at).chain([text.len()]);
    ends.filter_map(move |end| {
        let before = text[start..end].trim_end_matches([' ', '\r']);
        let open = [" +", " -", " *", " /", " ×", " ÷"].iter().any(|operator| before.ends_with(operator));
        let open = open || (before.ends_with('(') && !before.ends_with("\\("));
        if end < text.len() && (open || text[end + 1..].trim_start_matches(' ').starts_with(')')) {
            return None;
        }
        Some(&text[std::mem::replace(&mut start, end + 1)..end])
    })
}

fn without_bullet(line: &str) -> &str {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = numbered.strip_prefix(['.', ')']).filter(|_| numbered.len() < line.len());
    numbered
        .or_else(|| line.strip_prefix(['-', '*', '•']))
        .and_then(|rest| rest.strip_prefix(' '))
        .unwrap_or(line)
}

fn candidates(line: &str, mark: Mark, has_answered: bool) -> Vec<(Rank, &str)> {
    let mut found: Vec<(Rank, &str)> = Vec::new();
    // Whether an `=` at this point would be followed by the model's own working.
    let mut worked = has_answered && line.starts_with(['=', '≈']);
    for (segment, after_equals) in segments(line) {
        let segment = segment.trim();
        for (index, run) in runs(segment).into_iter().enumerate() {
            let expression = unwrapped(run, segment);
            let program = parse(expression).ok();
            let computes = match &program {
                Some(program) => program.computes(),
                None => {
                    expression.contains(is_digit)
                        && expression.chars().skip(1).any(|c| is_operator(c) || c == '(')
                }
            };
            let is_result = after_equals && index == 0 && (worked || !computes);
            if !is_result && expression.contains(char::is_alphanumeric) {
                let alone = run.len() == segment.len();
                found.push((Rank { computes, mark, parses: program.is_some(), alone }, expression));
            }
            worked |= computes;
        }
    }
    found
}

/// The stretches of `line` between markup, each with whether it is the first after an `=`.
fn segments(line: &str) -> Vec<(&str, bool)> {
    const CUTS: [&str; 12] = ["`", "$$", "\\(", "\\)", "\\[", "\\]", "\"", "“", "”", ": ", "; ", "："];
    const EQUALS: [&str; 8] = ["=", "≈", "→", "⇒", "->", "\\approx", "&=", " equals "];
    let annotated = line.contains("<<") && line.contains(">>");
    let mut segments = Vec::new();
    let (mut start, mut at, mut bold, mut after_equals) = (0, 0, false, false);
    while let Some(c) = line[at..].chars().next() {
        let (before, rest) = line.split_at(at);
        let length =
            |marks: &[&str]| marks.iter().find(|mark| rest.starts_with(**mark)).map(|mark| mark.len());
        let equals = length(&EQUALS);
        let cut = match c {
            '*' if rest.starts_with("**") => {
                let is_power =
                    before.trim_end().ends_with(|c: char| c.is_ascii_digit() || matches!(c, ')' | 'π'))
                        && rest[2..]
                            .trim_start()
                            .starts_with(|c: char| c.is_ascii_digit() || matches!(c, '(' | '-'))
                        && before.ends_with(' ') == rest[2..].starts_with(' ');
                let is_markup = !is_power
                    && (bold || !before.ends_with(char::is_alphanumeric) && !rest[2..].starts_with(' '));
                bold ^= is_markup;
                at += if is_markup { 0 } else { 1 };
                is_markup.then_some(2)
            }
            '<' | '>' if annotated && let Some(length) = length(&["<<", ">>"]) => Some(length),
            '<' => tag(rest),
            ':' if is_division(before, &rest[1..]) => None,
            ':' if !before.ends_with(is_digit) || rest.len() == 1 => Some(1),
            // Between two numbers a colon is a ratio or a time, and not the end of a label.
            ':' if rest[1..].starts_with(is_digit) => None,
            _ => equals.or_else(|| length(&CUTS)),
        };
        at += cut.unwrap_or(c.len_utf8());
        if cut.is_some() {
            let segment = &line[start..before.len()];
            segments.push((segment, after_equals));
            after_equals = equals.is_some() || (after_equals && skip_space(segment).is_empty());
            start = at;
        }
    }
    segments.push((&line[start..], after_equals));
    segments
}

/// The length of the tag or special token that `text` starts with: `</expression>`, `<|im_end|>`.
fn tag(text: &str) -> Option<usize> {
    let end = text.bytes().take(40).position(|byte| byte == b'>')?;
    (text[1..].starts_with(|c: char| c.is_alphabetic() || "/|｜".contains(c)) && !text[..end].contains(' '))
        .then_some(end + 1)
}

/// Whether a colon between these two is that of `84 : 7`.
fn is_division(before: &str, after: &str) -> bool {
    before.strip_suffix(' ').is_some_and(|before| before.ends_with(|c| is_digit(c) || c == ')'))
        && after.strip_prefix(' ').is_some_and(|after| after.starts_with(|c| is_digit(c) || c == '('))
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn is_operator(c: char) -> bool {
    "+-−–*×·⋅/÷^%&<>".contains(c)
}

/// The stretches of `segment` that look mathematical.
fn runs(segment: &str) -> Vec<&str> {
    let offset = |word: &str| word.as_ptr() as usize - segment.as_ptr() as usize;
    // The space in `\text{ boxes}` parts no words.
    let is_break = |at: usize| !FONTS.iter().any(|font| segment[..at].ends_with(font));
    let breaks = segment.match_indices(char::is_whitespace).filter(|(at, _)| is_break(*at));
    let mut start = 0;
    let words = breaks
        .chain([(segment.len(), "")])
        .map(|(at, space)| &segment[std::mem::replace(&mut start, at + space.len())..at]);
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_known = |word: &str| {
        let mut rest = skip_space(word);
        while !rest.is_empty() {
            match token(rest, Grouping::Commas, DecimalMark::Point) {
                (Token::Unknown | Token::Semicolon, _) => return false,
                (_, after) => rest = skip_space(after),
            }
        }
        true
    };
    let is_math = |word: &&str| {
        let bare = word.trim_end_matches([',', '.', '?', '!']);
        let is_prose = bare.bytes().all(|byte| byte.is_ascii_alphabetic());
        word.contains(char::is_numeric) || word.chars().all(is_operator) || (!is_prose && is_known(bare))
    };
    let math: Vec<bool> = words.iter().map(is_math).collect();
    let is_lone_operator =
        |index: usize| words.get(index).is_some_and(|word| word.chars().all(is_operator) && (*word != "%"));
    let mut runs = Vec::new();
    let mut run: Option<(usize, usize)> = None;
    let mut index = 0;
    while let Some(word) = words.get(index) {
        // A word of prose may open a phrase such as "divided by".
        let here = &segment[offset(word)..];
        let (first, after) = if math[index] {
            (Token::Unknown, here)
        } else {
            token(here, Grouping::Commas, DecimalMark::Point)
        };
        let phrase_end = segment.len() - after.len();
        let next = index + words[index..].iter().take_while(|word| offset(word) < phrase_end).count();
        let belongs = math[index]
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
            run =
                Some((run.map_or(offset(word), |(start, _)| start), offset(words[last]) + words[last].len()));
        }
        let ends_sentence = word.ends_with(['.', '?']) && !is_lone_operator(index + 1);
        if (!belongs || ends_sentence)
            && let Some((start, end)) = run.take()
        {
            runs.push(&segment[start..end]);
        }
        index = last + 1;
    }
    runs.extend(run.map(|(start, end)| &segment[start..end]));
    runs
}

/// `run` without the punctuation and wrappers around it.
fn unwrapped<'a>(run: &'a str, segment: &str) -> &'a str {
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
            None if close == "$" && !inner.contains('$') => text = inner.trim(),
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
            ("The answer is 28454.", "28454"),
            ("Rechnung: 84 : 7 = 12", "84 : 7"),
            ("Use sum([4, 5, 6]) here.", "sum([4, 5, 6])"),
            ("I mean 3 * 4.", "3 * 4"),
            ("১২ + ৩০", "১২ + ৩০"),
            ("a = 48; b = 12; a * b", "a = 48; b = 12; a * b"),
            ("So:\n```python\nn = 9 - 5\nprint(n * 2)\n```", "n = 9 - 5\nprint(n * 2)"),
            ("x = 347 * 82\nx = 29184", "347 * 82"),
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
            ("5 apples * 3 + 2", "5 apples * 3 + 2"),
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
    fn prose_thinking_and_results_are_no_expression() {
        for reply in
            ["", "I cannot do that, sorry.", "<think>347 * 82", "x = 29184", "= **29184**", "---", "```\n```"]
        {
            assert_eq!(find_expression(reply), None, "{reply:?}");
        }
    }
}
