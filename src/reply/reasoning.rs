//! The markers that models put around their reasoning.
//!
//! The in-process engine knows a model's family from its chat template, and takes the reasoning out of
//! the reply. A server may leave it in, so whatever reads a reply skips the reasoning of every family.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// What a family of models writes around its reasoning and its answer, as regular expressions.
#[cfg_attr(not(feature = "embedded"), expect(dead_code, reason = "only the engine sees chat templates"))]
pub(crate) struct Family {
    /// What its chat template mentions.
    pub(crate) sign: &'static str,
    pub(crate) open: &'static str,
    pub(crate) close: &'static str,
    /// What stands before the answer and after it, with or without reasoning.
    pub(crate) before_answer: &'static str,
    pub(crate) after_answer: &'static str,
    /// Plain text that makes it answer after `close`, where it could otherwise reason again.
    pub(crate) answer_cue: &'static str,
}

const fn between(sign: &'static str, open: &'static str, close: &'static str) -> Family {
    Family { sign, open, close, before_answer: "", after_answer: "", answer_cue: "" }
}

/// Qwen, DeepSeek, GLM and most others, and the spellings of Seed, MiniMax, K2-Horizon and Hunyuan.
/// It serves any model of no other family, since some think although their template never says so.
pub(crate) const THINK_TAGS: Family = between(
    r"</?(\w+[:|])?think(_\w+|:\w+|\{\})?>",
    r"<(\w+[:|])?think(_\w+|:\w+)?>",
    r"</(\w+[:|])?think(_\w+|:\w+)?>",
);

/// What models write because a prompt or their training data does so. No chat template has these.
const PROMPTED_TAGS: Family = between(
    "",
    r"<(thinking|thought|reasoning|\|begin_of_thought\|)>",
    r"<(/thinking|/thought|/reasoning|\|end_of_thought\|)>",
);

/// gpt-oss on a server that drops its special tokens and leaves the names of its channels.
const BARE_CHANNELS: Family = between("", r"(?-i:^analysis[A-Z0-9])", "assistantfinal");

const FAMILIES: [Family; 11] = [
    // gpt-oss, and LLM-jp, whose tokenizer puts a space after each marker.
    Family {
        sign: r"<\|channel\|>",
        open: r"(<\|start\|> ?assistant)?<\|channel\|> ?(analysis(<\|message\|>)?|commentary<\|message\|>)",
        close: r"<\|end\|>",
        before_answer: r"(<\|start\|> ?assistant)?<\|channel\|> ?final( ?<\|constrain\|> ?\w+)?(<\|message\|>)?",
        after_answer: r"<\|end\|>",
        answer_cue: "<|start|>assistant<|channel|>final<|message|>",
    },
    // Muse.
    Family {
        sign: "to=self",
        open: r"(<\|start\|>assistant)? ?to=(self|commentary)<\|message\|>",
        close: r"<\|eom\|>",
        before_answer: r"(<\|start\|>assistant)? ?(to=user)?<\|message\|>",
        after_answer: "",
        answer_cue: "<|start|>assistant to=user<|message|>",
    },
    // Solar.
    Family {
        sign: r"assistant<\|think\|>",
        open: r"(<\|begin\|>assistant)?<\|think\|>",
        close: r"<\|end\|>",
        before_answer: r"(<\|begin\|>assistant)?<\|content\|>",
        after_answer: r"<\|end\|>",
        answer_cue: "<|begin|>assistant<|content|>",
    },
    // Inkling.
    Family {
        sign: r"<\|content_thinking\|>",
        open: r"(<\|message_model\|>)?<\|content_thinking\|>",
        close: r"<\|end_message\|>",
        before_answer: r"(<\|message_model\|>)?<\|content_text\|>",
        after_answer: r"<\|end_message\|>",
        answer_cue: "<|message_model|><|content_text|>",
    },
    // Kimi K3.
    Family {
        sign: r"<\|end_of_msg\|>",
        open: r"<\|open\|>think<\|sep\|>",
        close: r"<\|close\|>think<\|sep\|>",
        before_answer: r"<\|open\|>response<\|sep\|>",
        after_answer: r"<\|close\|>response<\|sep\|>(<\|close\|>message<\|sep\|>)?",
        answer_cue: "<|open|>response<|sep|>",
    },
    // Kimi VL and Kimi Dev.
    between("◁think▷", "◁think▷", "◁/think▷"),
    // Cohere.
    Family {
        before_answer: r"<\|START_(TEXT|RESPONSE)\|>",
        after_answer: r"<\|END_(TEXT|RESPONSE)\|>",
        ..between(r"<\|START_THINKING\|>", r"<\|START_THINKING\|>", r"<\|END_THINKING\|>")
    },
    // Apriel.
    Family {
        after_answer: r"\s*\[END FINAL RESPONSE\](\s*<\|end\|>)?",
        ..between(r"\[BEGIN FINAL RESPONSE\]", "Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]")
    },
    // Gemma 4.
    between(r"<channel\|>", r"<\|channel>thought", r"<channel\|>"),
    // Apertus.
    between(r"<\|inner_prefix\|>", r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
    // Mistral.
    between(r"\[THINK\]", r"\[THINK\]", r"\[/THINK\]"),
];

/// One of a family's patterns.
pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a constant pattern")
}

/// The family whose markers a chat template mentions. `None` for a model that is not known to reason.
pub(crate) fn family_of(template: &str) -> Option<&'static Family> {
    FAMILIES.iter().chain([&THINK_TAGS]).find(|family| pattern(family.sign).is_match(template.as_bytes()))
}

/// Each marker in `reply`, and whether it opens reasoning or closes it.
fn markers(reply: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    static OPEN_AND_ANY: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let families = || FAMILIES.iter().chain([&THINK_TAGS, &PROMPTED_TAGS, &BARE_CHANNELS]);
        // Any model may write Apriel's opening sentence, or end its turn with gpt-oss's closing marker.
        // So only markup opens reasoning, and where a family marks its answer, that closes it.
        let opens: Vec<_> =
            families().map(|family| family.open).filter(|open| open.contains(['<', '[', '◁'])).collect();
        let closes = families()
            .map(|family| if family.before_answer.is_empty() { family.close } else { family.before_answer });
        let any: Vec<_> = opens.iter().copied().chain(closes).collect();
        [format!("^({})", opens.join("|")), any.join("|")]
            .map(|pattern| Regex::new(&format!("(?i-u){pattern}")).expect("a constant pattern"))
    });
    // Most replies have no markup, and are spared compiling the patterns.
    let has_markup =
        reply.contains(['<', '[', '◁']) || reply.starts_with("analysis") || reply.contains("assistantfinal");
    has_markup.then(|| &*OPEN_AND_ANY).into_iter().flat_map(|[open, any]| {
        any.find_iter(reply.as_bytes()).map(|marker| (marker.range(), open.is_match(marker.as_bytes())))
    })
}

/// The last stretch of `reply` that is neither reasoning nor blank.
///
/// Reasoning that never closes runs to the end. A closing marker alone also ends reasoning, because
/// some chat templates put the opening one in the prompt.
pub(crate) fn final_text(reply: &str) -> Range<usize> {
    let (mut last, mut start) = (0..0, Some(0));
    let end = (reply.len()..reply.len(), true);
    for (marker, opens) in markers(reply).chain([end]) {
        if let Some(start) = start.filter(|start| !reply[*start..marker.start].trim_start().is_empty()) {
            last = start..marker.start;
        }
        start = (!opens).then_some(marker.end);
    }
    last
}

/// Where the text after the last closing marker starts. `<|message|>` is none here, since it stands inside a tool call.
pub(super) fn after_reasoning(reply: &str) -> usize {
    let closes = markers(reply).filter(|(marker, opens)| !opens && &reply[marker.clone()] != "<|message|>");
    closes.last().map_or(0, |(marker, _)| marker.end)
}

/// The stretches of reasoning that stand in `reply` itself, apart from blank ones.
pub(crate) fn inline(reply: &str) -> Vec<&str> {
    let mut stretches = Vec::new();
    let mut start = None;
    for (index, (marker, opens)) in markers(reply).enumerate() {
        let is_opened_by_prompt = index == 0 && !opens && reply[marker.clone()].starts_with("</");
        stretches.extend(start.or(is_opened_by_prompt.then_some(0)).map(|start| &reply[start..marker.start]));
        start = opens.then_some(marker.end);
    }
    stretches.extend(start.map(|start| &reply[start..]));
    stretches.into_iter().map(str::trim).filter(|stretch| !stretch.is_empty()).collect()
}
