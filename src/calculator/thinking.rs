//! Telling a reply's inline thinking from what it says to the user.

use std::ops::Range;

/// How thinking opens and closes.
const MARKS: [(&str, &str); 8] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis", "<|channel|>final"),
];

/// The last stretch of `reply` that is neither thinking nor blank.
///
/// Thinking that never closes runs to the end. A closing mark alone also ends thinking, because
/// some chat templates put the opening one in the prompt.
pub(crate) fn spoken(reply: &str) -> Range<usize> {
    let mut last = 0..0;
    let mut keep = |stretch: Range<usize>| {
        if !reply[stretch.clone()].trim_start().is_empty() {
            last = stretch;
        }
    };
    let mut start = Some(0);
    for at in memchr::memchr2_iter(b'<', b'[', reply.as_bytes()) {
        let here =
            |mark: &str| reply.get(at..at + mark.len()).is_some_and(|text| text.eq_ignore_ascii_case(mark));
        let Some((open, close)) = MARKS.iter().find(|(open, close)| here(open) || here(close)) else {
            continue;
        };
        if let Some(start) = start {
            keep(start.min(at)..at);
        }
        start = (!here(open)).then_some(at + close.len());
    }
    if let Some(start) = start {
        keep(start..reply.len());
    }
    last
}
