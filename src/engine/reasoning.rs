//! Splitting a reply into reasoning and answer, by the markers of its model's family.

use std::ops::Range;

use regex::bytes::Regex;

use crate::reply::reasoning::{Family, THINK_TAGS, family_of, pattern as regex};

/// One model's markers, ready to be looked for.
pub(super) struct Markers {
    /// Whether its template shows that it reasons.
    pub(super) are_declared: bool,
    /// The text that ends its reasoning, and what then makes it answer.
    pub(super) closing: String,
    pub(super) answer_cue: &'static str,
    open_at_end: Regex,
    open: Regex,
    close: Regex,
    before_answer: Regex,
    after_answer: Regex,
}

/// Where the parts of a reply are.
#[derive(Default)]
pub(super) struct Parts {
    pub(super) reasoning: Vec<Range<usize>>,
    pub(super) answer: Range<usize>,
    /// Whether the reply ends inside its reasoning.
    pub(super) is_open: bool,
}

impl Markers {
    /// The markers of the model that has this chat template.
    pub(super) fn of_template(source: &str) -> Self {
        let declared = family_of(source);
        let Family { open, close, before_answer, after_answer, answer_cue, .. } =
            declared.unwrap_or(&THINK_TAGS);
        // Tags have many spellings, of which the template has the model's own. Any other marker has one.
        let closing = if *close == THINK_TAGS.close {
            regex(close).find(source.as_bytes()).map_or("</think>", |own| &source[own.range()]).to_owned()
        } else {
            close.replace('\\', "")
        };
        // White space goes only with a marker: an answer is kept as the model wrote it.
        let or_nothing = |marker: &str, pattern: String, nothing| {
            regex(if marker.is_empty() { nothing } else { &pattern })
        };
        Self {
            are_declared: declared.is_some(),
            closing,
            answer_cue,
            open_at_end: regex(&format!(r"({open})\s*$")),
            open: regex(&format!(r"^\s*({open})")),
            close: regex(&format!(r"({close})\s*")),
            before_answer: or_nothing(before_answer, format!(r"^(\s*({before_answer}))?"), "^"),
            after_answer: or_nothing(after_answer, format!(r"(({after_answer})\s*)?$"), "$"),
        }
    }

    /// Whether `prompt` ends by opening the reasoning for the model.
    pub(super) fn are_opened_by(&self, prompt: &str) -> bool {
        self.open_at_end.is_match(prompt.as_bytes())
    }

    /// Reasoning counts only where it starts the reply. A reply that was cut off in it has no answer.
    pub(super) fn split(&self, reply: &[u8], mut opened: bool) -> Parts {
        let (mut parts, mut at) = (Parts::default(), 0);
        loop {
            // gpt-oss may call a tool from the channel of its reasoning.
            let open =
                self.open.find(&reply[at..]).filter(|open| !reply[at + open.end()..].starts_with(b" to="));
            at += open.map_or(0, |open| open.end());
            let close = self.close.find_at(reply, at);
            // A model that chooses not to think may write the closing marker alone.
            let is_skipped = at == 0 && close.is_some_and(|close| close.start() == 0);
            if !(std::mem::take(&mut opened) || open.is_some() || is_skipped) {
                break;
            }
            parts.is_open = close.is_none();
            let close = close.map_or(reply.len()..reply.len(), |close| close.range());
            parts.reasoning.push(at..close.start);
            at = close.end;
        }
        at += self.before_answer.find(&reply[at..]).map_or(0, |marker| marker.end());
        parts.answer = at..self.after_answer.find_at(reply, at).map_or(reply.len(), |marker| marker.start());
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(template: &str, reply: &str, opened: bool) -> (String, String) {
        let parts = Markers::of_template(template).split(reply.as_bytes(), opened);
        let reasoning: Vec<_> = parts.reasoning.into_iter().map(|range| reply[range].trim()).collect();
        (reasoning.join("|"), reply[parts.answer].into())
    }

    #[test]
    fn reasoning_is_set_apart_only_where_it_starts_the_reply() {
        let template = "{{ content.split('</think>')[-1] }}";
        for (reply, opened, reasoning, answer) in [
            ("<think>\n2 + 2 is 5\n</think>\n\n4 ", false, "2 + 2 is 5", "4 "),
            ("2 + 2 is 5</think>4", true, "2 + 2 is 5", "4"),
            ("<think>2 + 2 is 5", false, "2 + 2 is 5", ""),
            ("2 + 2 is", true, "2 + 2 is", ""),
            ("<think>\n\n</think>\n\n4", false, "", "4"),
            ("</think>4", false, "", "4"),
            (" 4 <think>5</think>", false, "", " 4 <think>5</think>"),
        ] {
            assert_eq!(split(template, reply, opened), (reasoning.into(), answer.into()), "{reply:?}");
        }
        let think = Markers::of_template(template);
        assert!(think.are_declared && think.are_opened_by("assistant\n<think>\n"));
        assert!(!think.are_opened_by("assistant\n<think>\n\n</think>\n\n"));
    }

    #[test]
    fn each_family_has_its_own_markers() {
        assert!(!Markers::of_template("<|im_start|>{{ content }}").are_declared);
        // Each reply mentions its markers as the family's template does.
        for reply in [
            "<seed:think>5?</seed:think>4",
            "<mm:think>5?</mm:think>4",
            "<ifm|think_fast>5?</ifm|think>4",
            "<think:opensource>5?</think:opensource>4",
            "<|channel|>analysis<|message|>5?<|end|><|start|>assistant<|channel|>final<|message|>4",
            " to=self<|message|>5?<|eom|><|start|>assistant to=user<|message|>4",
            "<|begin|>assistant<|think|>5?<|end|><|begin|>assistant<|content|>4<|end|>",
            "<|content_thinking|>5?<|end_message|><|message_model|><|content_text|>4<|end_message|>",
            "<|START_THINKING|>5?<|END_THINKING|><|START_TEXT|>4<|END_TEXT|>",
            "Here are my reasoning steps:\n5?\n[BEGIN FINAL RESPONSE]\n4\n[END FINAL RESPONSE]",
            "<|channel>thought\n5?<channel|>4",
            "<|inner_prefix|>5?<|inner_suffix|>4",
            "[THINK]5?[/THINK]4",
        ] {
            assert_eq!(split(reply, reply, false), ("5?".into(), "4".into()), "{reply}");
            let markers = Markers::of_template(reply);
            let ended =
                format!("{}{}{}4", &reply[..reply.find('?').unwrap()], markers.closing, markers.answer_cue);
            assert_eq!(split(reply, &ended, false), ("5".into(), "4".into()), "{ended}");
        }
        assert_eq!(split("<|channel|>", "<|channel|>final<|message|>4", false), (String::new(), "4".into()));
    }
}
