//! JSON as people and Python write it, made strict.

use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;

/// `text` without comments, code fences and byte-order marks, and with the commas that it should have.
/// `NaN` becomes text. Every line keeps its number, and one that cannot be mended stays as it is.
pub(super) fn strict(mut text: &str, allow_single_quoted_strings: bool) -> String {
    let options = ScannerOptions { allow_single_quoted_strings, ..ScannerOptions::default() };
    let mut json = String::with_capacity(text.len());
    // The last token ends here. A comma after it waits for the next value, since none may come.
    let mut end = 0;
    let mut has_comma = false;
    loop {
        let mut scanner = Scanner::new(text, &options);
        let scanned = scanner.scan();
        let (space, rest) = text.split_at(scanner.token_start());
        let written = match &scanned {
            Ok(_) => &text[space.len()..scanner.token_end()],
            Err(error) if *error.kind() == ParseErrorKind::UnterminatedCommentBlock => rest,
            Err(_) => &rest[..rest.find('\n').unwrap_or(rest.len())],
        };
        // Neither `7//2` nor `7#2` is 7 and a comment.
        let may_be_comment = has_comma || !space.is_empty() || !json.ends_with(|c: char| c.is_ascii_digit());
        json.extend(space.chars().map(|c| if c == '\n' { c } else { ' ' }));
        let token = match scanned {
            Ok(None) => return json,
            Ok(Some(Token::Comma)) => {
                has_comma = !json[..end].ends_with(['[', '{']);
                String::new()
            }
            Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) if may_be_comment => String::new(),
            Err(_) if rest.starts_with(['#', '`']) && may_be_comment => String::new(),
            Ok(Some(Token::Word("None"))) => "null".into(),
            Ok(Some(Token::Word("True" | "False"))) => written.to_lowercase(),
            Ok(Some(Token::Number(_))) if written.contains(['N', 'I']) => format!("\"{written}\""),
            Ok(Some(Token::String(inside))) if written.starts_with('\'') => Value::from(inside).to_string(),
            _ => written.into(),
        };
        if let Some(first) = token.chars().next() {
            let lacks_comma =
                matches!((json[..end].chars().next_back(), first), (Some('}'), '{') | (Some('"'), '"'));
            if lacks_comma || (has_comma && !matches!(first, ']' | '}')) {
                json.insert(end, ',');
            }
            json.push_str(&token);
            end = json.len();
            has_comma = false;
        } else {
            json.extend(written.matches('\n'));
        }
        text = &rest[written.len()..];
    }
}
