//! The one reader of a reply's equations, in prose, Markdown and LaTeX.
//!
//! ```text
//! equation = side (relation side)*      72 km ÷ 12 km/hour = 6 hours
//! side     = term (unit operator term)*
//! term     = "(" or "√" or "-", any number of them; a number or a name; then ")", "²" or "!"
//! unit     = a few words, or a label in brackets
//! ```
//!
//! It finds where the terms are and how they are joined, and computes nothing.

use std::ops::Range;

use super::token::{Kind, Place, Token};
use super::tokenize::can_be_unit;
use crate::number::language::Cue;

/// The most tokens in a unit or a label, and the most brackets and signs before a number.
const REACH: usize = 12;

/// The most words in a row that can be a unit.
const UNIT_WORDS: usize = 6;

/// Sides that are said to be equal. An expression that stands alone is an equation of one side.
#[derive(Debug)]
pub(super) struct Equation {
    pub(super) sides: Vec<Side>,
    /// Whether `=` comes before its first side, as in "Total cost = 12".
    pub(super) is_named: bool,
}

#[derive(Debug)]
pub(super) struct Side {
    /// From its first term to its last, without the unit of that.
    pub(super) tokens: Range<usize>,
    /// The token of its number, if it is that one number and computes nothing.
    pub(super) number: Option<usize>,
}

/// What a number is to the equations of its reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It is in none.
    Free,
    /// It is computed with.
    Operand,
    /// It is the whole first side, as in `28454 = 347 × 82`.
    Explained,
    /// It is a whole side after an `=`.
    Outcome,
}

impl Equation {
    pub(super) fn tokens(&self) -> Range<usize> {
        self.sides[0].tokens.start..self.sides[self.sides.len() - 1].tokens.end
    }

    /// Of the number at token `index`, which is one of its own.
    pub(super) fn role(&self, index: usize) -> Role {
        let side = self.sides.partition_point(|side| side.tokens.end <= index);
        if self.sides[side].number != Some(index) {
            Role::Operand
        } else if side == 0 && !self.is_named {
            Role::Explained
        } else {
            Role::Outcome
        }
    }
}

/// A number or a name, with its brackets and signs.
struct Term {
    tokens: Range<usize>,
    /// The token of its number, unless it is a name or a function applies to it.
    number: Option<usize>,
    /// What leads to the next term.
    joint: Joint,
}

#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Operator,
    /// It is an operator only in a side that comes to something: the dash of "5 apples - 3", or "of".
    LooseOperator,
    Relation,
    None,
}

/// The equations of a text, in order. A number that stands alone is in none.
pub(super) fn equations(tokens: &[Token<'_>]) -> Vec<Equation> {
    let mut terms = terms(tokens);
    settle_loose_operators(&mut terms);
    let chains = terms.chunk_by(|term, _| term.joint != Joint::None);
    let equations = chains.map(|chain| {
        let sides = chain.chunk_by(|term, _| term.joint == Joint::Operator).map(|terms| side(tokens, terms));
        Equation {
            sides: sides.collect(),
            is_named: follows_equals(Place::new(tokens, chain[0].tokens.start)),
        }
    });
    let has_number =
        |equation: &Equation| tokens[equation.tokens()].iter().any(|token| token.kind.is_number());
    let is_lone_number = |equation: &Equation| {
        !equation.is_named && matches!(equation.sides[..], [Side { number: Some(_), .. }])
    };
    equations.filter(|equation| has_number(equation) && !is_lone_number(equation)).collect()
}

fn terms(tokens: &[Token<'_>]) -> Vec<Term> {
    let mut terms: Vec<Term> = Vec::new();
    let mut at = 0;
    // Of the side that is being read.
    let mut open_brackets = 0;
    let mut computes = false;
    while at < tokens.len() {
        let follows_operator = terms.last().is_some_and(|term| term.joint == Joint::Operator);
        let Some(mut term) = term(Place::new(tokens, at), follows_operator, &mut open_brackets) else {
            at += 1;
            continue;
        };
        computes |= term.number.is_none();
        (term.joint, at) = joint(tokens, &mut term.tokens, computes, &mut open_brackets);
        computes = matches!(term.joint, Joint::Operator | Joint::LooseOperator);
        if !computes {
            open_brackets = 0;
        }
        terms.push(term);
    }
    terms
}

/// The term that starts at `start`, if one does.
fn term(start: Place<'_, '_>, follows_operator: bool, open_brackets: &mut usize) -> Option<Term> {
    let core = Place::new(start.tokens, core(start, follows_operator)?);
    let opening = &start.tokens[start.index..core.index];
    *open_brackets += opening.iter().filter(|token| matches!(token.kind, Kind::Open(_))).count();
    let mut is_plain =
        core.kind().is_number() && opening.iter().all(|token| matches!(token.kind, Kind::Open(_)));
    let mut length = 1;
    loop {
        match core.after(length) {
            Kind::Postfix => is_plain = false,
            Kind::Close(_) if *open_brackets > 0 => *open_brackets -= 1,
            word if word.is(Cue::Percent) => {}
            _ => break,
        }
        length += 1;
    }
    let number = is_plain.then_some(core.index);
    Some(Term { tokens: start.index..core.index + length, number, joint: Joint::None })
}

/// The token of the number or the name of the term that starts at `start`.
fn core(start: Place<'_, '_>, follows_operator: bool) -> Option<usize> {
    let is_opening = |steps: &usize| match start.after(*steps) {
        Kind::Open(_) | Kind::Prefix => true,
        // A dash before a number that is no sign of its own is punctuation: "Answer - 5".
        Kind::Operator('-') => {
            follows_operator || *steps > 0 || matches!(start.after(1), Kind::Open(_) | Kind::Prefix)
        }
        _ => false,
    };
    let core = Place::new(start.tokens, start.index + (0..REACH).find(|steps| !is_opening(steps))?);
    let is_term = match core.kind() {
        Kind::Number(_) | Kind::Symbol => true,
        Kind::Word(..) => is_name(core),
        _ => false,
    };
    is_term.then_some(core.index)
}

/// Whether a word stands for a value: any beside a sign that only computes, and a letter beside any sign.
fn is_name(word: Place<'_, '_>) -> bool {
    let is_letter =
        matches!(word.kind(), Kind::Word(text, _) if text.len() == 1) && !word.kind().is(Cue::Percent);
    [word.before(1), word.after(1)].into_iter().any(|neighbour| match neighbour {
        Kind::Operator('+' | '×' | '÷' | '^') => true,
        Kind::Operator(_) | Kind::Prefix | Kind::Postfix => is_letter,
        _ => false,
    })
}

/// How the term at `term` is joined to the next, and where that one starts. Brackets that close after
/// its unit are added to `term`.
fn joint(
    tokens: &[Token<'_>],
    term: &mut Range<usize>,
    computes: bool,
    open_brackets: &mut usize,
) -> (Joint, usize) {
    let end = Place::new(tokens, term.end);
    if multiplies_without_sign(end) {
        return (Joint::Operator, end.index);
    }
    let mut next = Place::new(tokens, after_unit(end));
    let has_unit = next.index > end.index;
    while *open_brackets > 0 && matches!(next.kind(), Kind::Close(_)) {
        *open_brackets -= 1;
        term.end = next.index + 1;
        next.index = after_unit(Place::new(tokens, term.end));
    }
    let found =
        operator(next, has_unit).or_else(|| relation(next, computes)).or_else(|| column(tokens, term));
    found.unwrap_or((Joint::None, term.end))
}

/// `7√3`, `5x` and `16(π - 2)`.
fn multiplies_without_sign(next: Place<'_, '_>) -> bool {
    let is_factor = match next.kind() {
        Kind::Symbol | Kind::Prefix => true,
        Kind::Open('(') => next.is_joined() && label_length(next).is_none(),
        _ => false,
    };
    is_factor && core(next, true).is_some()
}

/// The token after the unit and the label that start at `start`, which may be none.
fn after_unit(start: Place<'_, '_>) -> usize {
    let mut next = start;
    for _ in 0..UNIT_WORDS {
        next.index += match next.kind() {
            Kind::Word(..) if is_unit_word(next) => 1,
            // `$3/ear` and `km/h`, but not `3/x`.
            Kind::Operator('/') if next.after(1).word().is_some_and(can_be_unit) => 2,
            Kind::Open('(') if let Some(length) = label_length(next) => length,
            _ => break,
        };
    }
    next.index
}

fn is_unit_word(word: Place<'_, '_>) -> bool {
    let ends_unit = [Cue::Link, Cue::Conclusion, Cue::Correction, Cue::Reason, Cue::And, Cue::Or, Cue::Which];
    !word.kind().is_any(&ends_unit) && operator(word, true).is_none()
}

/// The length of the label that opens at `open`: the "(first day)" of "130 (first day) + 95".
pub(super) fn label_length(open: Place<'_, '_>) -> Option<usize> {
    let mut has_word = false;
    for steps in 1..REACH {
        match open.after(steps) {
            Kind::Close(_) => return has_word.then_some(steps + 1),
            Kind::Word(word, _) => has_word |= word.len() > 1,
            Kind::Number(_) | Kind::Ordinal | Kind::Comma => {}
            _ => return None,
        }
    }
    None
}

fn operator(sign: Place<'_, '_>, has_unit: bool) -> Option<(Joint, usize)> {
    // A sum may go on in the next line.
    let is_continued =
        matches!((sign.kind(), sign.after(1)), (Kind::Newline, Kind::Operator('+' | '×' | '÷')));
    let sign = Place::new(sign.tokens, sign.index + usize::from(is_continued));
    let joint = match sign.kind() {
        Kind::Operator('-') if has_unit => Joint::LooseOperator,
        Kind::Operator(_) => Joint::Operator,
        word if word.is(Cue::Of) || (word.is(Cue::Operator) && has_unit) => Joint::LooseOperator,
        word if word.is(Cue::Operator) => Joint::Operator,
        _ => return None,
    };
    let next = Place::new(sign.tokens, sign.index + 1 + usize::from(sign.after(1).is(Cue::Article)));
    let operand = Place::new(sign.tokens, core(next, true)?);
    // "3.14 to 2 decimal places" is no range, and only signs take names.
    let is_remark = operand.after(1).is(Cue::Remark) && sign.kind().is_word();
    let is_prose = operand.kind().is_word() && sign.kind().is_word();
    (!is_remark && !is_prose).then_some((joint, next.index))
}

/// `=`, which may open a later line, or after a side that `computes`, words such as ", which is".
fn relation(start: Place<'_, '_>, computes: bool) -> Option<(Joint, usize)> {
    let after_lines = skip(start, |kind| matches!(kind, Kind::Newline));
    let after_pause = skip(start, |kind| matches!(kind, Kind::Comma) || kind.is(Cue::Which));
    let link = if matches!(after_lines.kind(), Kind::Equals) {
        after_lines
    } else if computes && (matches!(after_pause.kind(), Kind::Equals) || after_pause.kind().is(Cue::Link)) {
        after_pause
    } else {
        return None;
    };
    let next = skip(Place::new(start.tokens, link.index + 1), is_padding);
    core(next, false).map(|_| (Joint::Relation, next.index))
}

/// Numbers that each have a line to themselves, one under another.
fn column(tokens: &[Token<'_>], term: &Range<usize>) -> Option<(Joint, usize)> {
    let first = Place::new(tokens, term.start);
    let starts_line = matches!(first.before(1), Kind::Newline | Kind::Bullet);
    let end = Place::new(tokens, term.end);
    let next = Place::new(tokens, term.end + 1 + usize::from(matches!(end.after(1), Kind::Bullet)));
    let is_column = starts_line
        && matches!(end.kind(), Kind::Newline)
        && next.kind().is_number()
        && matches!(next.after(1), Kind::Newline);
    is_column.then_some((Joint::LooseOperator, next.index))
}

/// What may stand between `=` and its number.
fn is_padding(kind: &Kind<'_>) -> bool {
    matches!(kind, Kind::Box) || kind.is(Cue::Qualifier)
}

fn skip<'t, 'a>(start: Place<'t, 'a>, skips: impl Fn(&Kind<'_>) -> bool) -> Place<'t, 'a> {
    let steps = (0..REACH).find(|steps| !skips(start.after(*steps))).unwrap_or(0);
    Place::new(start.tokens, start.index + steps)
}

fn follows_equals(start: Place<'_, '_>) -> bool {
    matches!((1..REACH).map(|steps| start.before(steps)).find(|kind| !is_padding(kind)), Some(Kind::Equals))
}

/// Keeps the loose operators of each side that a relation follows, and parts the terms at the others.
fn settle_loose_operators(terms: &mut [Term]) {
    let mut comes_to_something = false;
    for term in terms.iter_mut().rev() {
        match term.joint {
            Joint::Relation => comes_to_something = true,
            Joint::None => comes_to_something = false,
            Joint::LooseOperator if comes_to_something => term.joint = Joint::Operator,
            Joint::LooseOperator => term.joint = Joint::None,
            Joint::Operator => {}
        }
    }
}

fn side(tokens: &[Token<'_>], terms: &[Term]) -> Side {
    let mut range = terms[0].tokens.start..terms[terms.len() - 1].tokens.end;
    // In "(3 + 4 = 7)", the bracket is the sentence's.
    let count = |wanted: fn(&Kind<'_>) -> bool| {
        tokens[range.clone()].iter().filter(|token| wanted(&token.kind)).count()
    };
    let unclosed = count(|kind| matches!(kind, Kind::Open(_)))
        .saturating_sub(count(|kind| matches!(kind, Kind::Close(_))));
    let opening = tokens[range.clone()].iter().take_while(|token| matches!(token.kind, Kind::Open(_)));
    range.start += opening.count().min(unclosed);
    let number = if let [term] = terms { term.number } else { None };
    Side { tokens: range, number }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::language::Locale;
    use crate::reply::tokenize::tokens;

    /// Each equation of `text` as its sides, with `|` between them and `*` after the outcome.
    fn read(text: &str) -> Vec<String> {
        let tokens = tokens(text, Locale::of(None, "", text));
        let spell = |equation: &Equation| {
            let sides = equation.sides.iter().map(|side| {
                let written =
                    &text[tokens[side.tokens.start].span.start..tokens[side.tokens.end - 1].span.end];
                let is_outcome = side.number.is_some_and(|number| equation.role(number) == Role::Outcome);
                format!("{written}{}", if is_outcome { "*" } else { "" })
            });
            sides.collect::<Vec<_>>().join(" | ")
        };
        equations(&tokens).iter().map(spell).collect()
    }

    #[test]
    fn equations_are_read_in_prose_markdown_and_latex() {
        for (text, equation) in [
            ("So 347 × 82 = 28,454 in all.", "347 × 82 | 28,454*"),
            ("Parts:\n- 46 \\* 7 = **322**", "46 \\* 7 | 322*"),
            ("A = (5 + -2) - (3 * -4) = 3 + 12 = 15.", "(5 + -2) - (3 * -4) | 3 + 12 | 15*"),
            ("-(6 * -7) = -(-42) = 42", "-(6 * -7) | -(-42) | 42*"),
            ("\\[ 3 \\times 4 \\]\n\\[ = \\boxed{12} \\]", "3 \\times 4 | 12*"),
            ("$\\frac{3 + 5}{\\sqrt{4}} \\approx 4$", "\\frac{3 + 5}{\\sqrt{4}} | 4*"),
            ("2^{10} = 1024", "2^{10} | 1024*"),
            ("He has 4*2=<<4*2=8>>8 pens", "4*2 | 8*"),
            ("(3 + 4 = 7)", "3 + 4 | 7*"),
            ("Total cost = about $12", "12*"),
            ("84 = 2 × 36 + 12", "84 | 2 × 36 + 12"),
            ("410\n96\n= 506", "410\n96 | 506*"),
            ("十二乘以三等于三十六", "十二乘以三 | 三十六*"),
        ] {
            assert_eq!(read(text), [equation], "{text}");
        }
    }

    #[test]
    fn units_and_labels_may_stand_between_the_numbers() {
        for (text, equation) in [
            ("72 km ÷ 12 km/hour = 6 hours", "72 km ÷ 12 | 6*"),
            ("3 cups x $7 per cup = $21 a month", "3 cups x $7 | 21*"),
            ("225 (day 1) - 18 (broken) = 207 eggs", "225 (day 1) - 18 | 207*"),
            ("(3 bags + 4 bags) * 2 kg of rice = 14 kg", "(3 bags + 4 bags) * 2 | 14*"),
            ("5 \\text{ cm}^2 \\times 2 = 10 \\text{ cm}^2", "5 \\text{ cm}^2 \\times 2 | 10*"),
            ("It is 25 riders minus 15 women, resulting in 10 men.", "25 riders minus 15 | 10*"),
            ("So 15% of 360 is 54.", "15% of 360 | 54*"),
            ("8 multiplied by $1.50, which equals $12.00", "8 multiplied by $1.50 | 12.00*"),
        ] {
            assert_eq!(read(text), [equation], "{text}");
        }
        assert_eq!(read("3 × 4 = 12 boys and 20 - 12 = 8 girls"), ["3 × 4 | 12*", "20 - 12 | 8*"]);
    }

    #[test]
    fn an_expression_alone_has_no_outcome() {
        for expression in ["7√3", "7i", "16(π − 2)", "5x + 9", "price × 3", "2 ** 10", "28,000-29,000"]
        {
            assert_eq!(read(expression), [expression]);
        }
    }

    #[test]
    fn prose_is_no_equation() {
        for text in [
            "He has 5 apples - 3 of them are red.",
            "She scored 45 out of 50.",
            "It is 7 times as long.",
            "It is *42* metres, a 2-digit number.",
            "That is 3.14 to 2 decimal places.",
            "The area is 25 cm^2, or $3/m².",
            "- 5\n- 3 more",
        ] {
            assert_eq!(read(text), [""; 0], "{text}");
        }
    }
}
