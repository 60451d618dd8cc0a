//! Setting a model's reasoning apart from its answer.

/// The text that a family of models writes around its reasoning.
pub(super) struct Markers {
    /// What a chat template of this family mentions.
    sign: &'static str,
    open: &'static str,
    close: &'static str,
    /// What stands before the answer, with or without reasoning.
    answer: &'static str,
}

const FAMILIES: [Markers; 5] = [
    Markers { sign: "think>", open: "<think>", close: "</think>", answer: "" },
    Markers { sign: "[THINK]", open: "[THINK]", close: "[/THINK]", answer: "" },
    Markers { sign: "<channel|>", open: "<|channel>thought", close: "<channel|>", answer: "" },
    Markers { sign: "seed:think>", open: "<seed:think>", close: "</seed:think>", answer: "" },
    Markers {
        sign: "<|channel|>",
        open: "<|channel|>analysis<|message|>",
        close: "<|end|><|start|>assistant",
        answer: "<|channel|>final<|message|>",
    },
];

impl Markers {
    /// The markers of the model that has this chat template, if it reasons.
    pub(super) fn of_template(source: &str) -> Option<&'static Self> {
        FAMILIES.iter().rfind(|family| source.contains(family.sign))
    }

    /// Whether a control token with this text is part of a marker, and so must be kept in a reply.
    pub(super) fn include(&self, token: &str) -> bool {
        [self.open, self.close, self.answer].iter().any(|marker| marker.contains(token))
    }

    /// Whether `prompt` ends by opening the reasoning for the model.
    pub(super) fn are_opened_by(&self, prompt: &str) -> bool {
        prompt.trim_end().ends_with(self.open)
    }

    /// The reasoning and the answer. A reply that was cut off while reasoning has no answer.
    pub(super) fn split<'a>(&self, reply: &'a str, opened: bool) -> (Option<&'a str>, &'a str) {
        let inside = reply.trim_start().strip_prefix(self.open).or(opened.then_some(reply));
        let (reasoning, rest) = match inside {
            Some(inside) => {
                let (reasoning, rest) = inside.split_once(self.close).unwrap_or((inside, ""));
                (reasoning.trim(), rest.trim_start())
            }
            None => ("", reply),
        };
        ((!reasoning.is_empty()).then_some(reasoning), rest.strip_prefix(self.answer).unwrap_or(rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_set_apart_only_where_it_starts_the_reply() {
        let think = Markers::of_template("{{ content.split('</think>')[-1] }}").unwrap();
        for (reply, opened, parts) in [
            ("<think>\n2 + 2 is 5\n</think>\n\n4 ", false, (Some("2 + 2 is 5"), "4 ")),
            ("2 + 2 is 5</think>4", true, (Some("2 + 2 is 5"), "4")),
            ("<think>2 + 2 is 5", false, (Some("2 + 2 is 5"), "")),
            ("2 + 2 is", true, (Some("2 + 2 is"), "")),
            ("<think>\n\n</think>\n\n4", false, (None, "4")),
            (" 4 <think>5</think>", false, (None, " 4 <think>5</think>")),
        ] {
            assert_eq!(think.split(reply, opened), parts, "{reply:?}");
        }
        assert!(think.are_opened_by("assistant\n<think>\n"));
        assert!(!think.are_opened_by("assistant\n<think>\n\n</think>\n\n"));
    }

    #[test]
    fn each_family_has_its_own_markers() {
        assert!(Markers::of_template("<|im_start|>{{ content }}").is_none());
        let seed = Markers::of_template("<seed:think>").unwrap();
        assert_eq!(seed.split("<seed:think>5?</seed:think>4", false), (Some("5?"), "4"));
        let channels = Markers::of_template("<|start|>assistant<|channel|>final").unwrap();
        let answer = "<|channel|>final<|message|>4";
        let reply = format!("<|channel|>analysis<|message|>5?<|end|><|start|>assistant{answer}");
        assert_eq!(channels.split(&reply, false), (Some("5?"), "4"));
        assert_eq!(channels.split(answer, false), (None, "4"));
        assert!(channels.include("<|end|>") && !channels.include("<|call|>"));
    }
}
