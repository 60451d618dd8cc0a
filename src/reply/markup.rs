//! The Markdown, LaTeX and tags that decorate a reply, and the style that they give its text.

/// How a token is set.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Style {
    Plain,
    Bold,
    /// Inside `\boxed{}` or `<answer>`, or after `####`.
    Boxed,
}

pub(super) enum Markup {
    /// It starts bold type, or ends it.
    Bold,
    OpenBox(BoxEnd),
    CloseBox,
    Bullet,
    EndOfTurn,
    /// It means nothing to a reader of numbers.
    Other,
}

/// What closes a box.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum BoxEnd {
    Brace,
    Tag,
    Line,
}

/// The markup that is open at some place in a text.
#[derive(Default)]
pub(super) struct Styles {
    is_bold: bool,
    /// What closes the open box, and how many braces were open before it.
    open_box: Option<(BoxEnd, usize)>,
    /// For each open brace, whether it is a bracket of an expression.
    braces: Vec<bool>,
}

impl Styles {
    pub(super) fn current(&self) -> Style {
        match self.open_box {
            Some(_) => Style::Boxed,
            None if self.is_bold => Style::Bold,
            None => Style::Plain,
        }
    }

    pub(super) fn toggle_bold(&mut self) {
        self.is_bold = !self.is_bold;
    }

    pub(super) fn open_box(&mut self, end: BoxEnd) {
        self.open_box = Some((end, self.braces.len()));
    }

    pub(super) fn close_box(&mut self) {
        self.open_box = None;
    }

    pub(super) fn open_brace(&mut self, is_bracket: bool) {
        self.braces.push(is_bracket);
    }

    /// Returns whether the brace was a bracket.
    pub(super) fn close_brace(&mut self) -> bool {
        let is_bracket = self.braces.pop() == Some(true);
        if self.open_box == Some((BoxEnd::Brace, self.braces.len())) {
            self.close_box();
        }
        is_bracket
    }

    pub(super) fn end_line(&mut self) {
        self.is_bold = false;
        if matches!(self.open_box, Some((BoxEnd::Line, _))) {
            self.close_box();
        }
    }
}

/// The markup that `text` starts with, and its length.
pub(super) fn starting(before: &str, text: &str) -> Option<(Markup, usize)> {
    let first = text.chars().next()?;
    let after = &text[first.len_utf8()..];
    let starts_line = || {
        let before = before.trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    };
    match first {
        '\\' => latex(after),
        '<' => tag(text),
        '[' if text.starts_with("[INST]") => Some((Markup::EndOfTurn, 6)),
        '#' if text.strip_prefix("#### ").is_some_and(is_amount) => Some((Markup::OpenBox(BoxEnd::Line), 4)),
        '*' if after.starts_with('*') && !is_power(before, &after[1..]) => Some((Markup::Bold, 2)),
        '-' | '=' if after.starts_with(first) && after[1..].starts_with(first) => {
            Some((Markup::Other, text.len() - text.trim_start_matches(first).len()))
        }
        '-' | '*' | '•' if after.starts_with(' ') && starts_line() => {
            Some((Markup::Bullet, first.len_utf8()))
        }
        '>' if starts_line() => Some((Markup::Other, 1)),
        _ => None,
    }
}

fn is_amount(text: &str) -> bool {
    text.trim_start_matches(['-', '$']).starts_with(|c: char| c.is_ascii_digit())
}

/// Whether two asterisks between these texts are those of `2**10`.
fn is_power(before: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    before.trim_end_matches(' ').ends_with(is_digit)
        && after.trim_start_matches(' ').starts_with(is_digit)
        && before.ends_with(' ') == after.starts_with(' ')
}

/// From after a backslash.
fn latex(text: &str) -> Option<(Markup, usize)> {
    if let Some(name) = ["boxed", "fbox"].iter().find(|name| text.starts_with(**name)) {
        let has_brace = text[name.len()..].trim_start_matches(' ').starts_with('{');
        return Some((Markup::OpenBox(if has_brace { BoxEnd::Brace } else { BoxEnd::Line }), 1 + name.len()));
    }
    // The name of an environment, and an array's columns, are no words of the reply.
    if text.starts_with("begin{") || text.starts_with("end{") {
        let end = text.bytes().take(40).position(|byte| byte == b'}')?;
        return Some((Markup::Other, end + 2));
    }
    // In JSON every backslash is doubled, so a second one may start a command.
    text.starts_with(['(', ')', '[', ']', ',', ';', ':', '!', '{', '}']).then_some((Markup::Other, 2))
}

/// Parts of the names of special tokens that end a turn, or open someone else's.
#[rustfmt::skip]
const TURNS: [&str; 10] = [
    "im_end", "endoftext", "end_of_t", "eot", "eos", "end▁of", "|user|", "｜user｜", "|return|", "start_of_turn",
];

/// A tag, a special token, or a calculator note such as `<<2*9=18>>`.
fn tag(text: &str) -> Option<(Markup, usize)> {
    let end = text.bytes().take(120).position(|byte| byte == b'>')?;
    if text.starts_with("<<") && text[end..].starts_with(">>") {
        return Some((Markup::Other, end + 2));
    }
    let name = text[1..end].to_ascii_lowercase();
    if !name.starts_with(|c: char| c.is_alphabetic() || "/|｜".contains(c))
        || name.contains(char::is_whitespace)
    {
        return None;
    }
    let markup = match name.as_str() {
        "answer" | "start" | "result" | "|begin_of_box|" => Markup::OpenBox(BoxEnd::Tag),
        "/answer" | "/start" | "/result" | "|end_of_box|" => Markup::CloseBox,
        "b" | "/b" | "strong" | "/strong" => Markup::Bold,
        "/s" | "|end|" | "|im_start|" | "|start_header_id|" => Markup::EndOfTurn,
        _ if TURNS.iter().any(|turn| name.contains(turn)) => Markup::EndOfTurn,
        _ => Markup::Other,
    };
    Some((markup, end + 1))
}
