//! Tool calls as each family of models writes them in its text.
//!
//! A model in the process has no server to parse its calls, and a server does not know every model's.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::reasoning::after_reasoning;

/// One way of writing a call.
struct Format {
    /// A regular expression for its start. The group `body` is where `read` begins, and the group `name` is the
    /// tool's name, unless the body has that.
    opening: &'static str,
    /// The body as JSON, and the text after it.
    read: fn(&str) -> Option<(Value, &str)>,
    /// What may follow the body, in order.
    closing: &'static [&'static str],
}

const FORMATS: [Format; 9] = [
    // Hermes, Qwen 2.5 and 3, SmolLM3 and Granite 4.
    Format { opening: r"<tool_call>\s*(?<body>[\[{])", read: read_json, closing: &["</tool_call>"] },
    // Qwen3-Coder, Qwen 3.5 and Nemotron 3.
    Format {
        opening: r"(<tool_call>\s*)?<function=(?<name>[\w.-]+)>\s*(?<body><)",
        read: |body| read_pairs(body, ["<parameter=", ">", "", "</parameter>"]),
        closing: &["</function>", "</tool_call>"],
    },
    // GLM.
    Format {
        opening: r"<tool_call>(?<name>[\w.-]+)\s*(?<body><arg_key>)",
        read: |body| read_pairs(body, ["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"]),
        closing: &["</tool_call>"],
    },
    // Llama 3, and any model that leaves out its tags.
    Format {
        opening: r#"(<\|python_tag\|>\s*|```(json)?\s*)?(?<body>\{\s*("type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"(parameters|arguments)")"#,
        read: read_json,
        closing: &["```"],
    },
    // Functionary, and Llama 3.1 at times.
    Format {
        opening: r"<function=(?<name>[\w.-]+)>\s*(?<body>\{)",
        read: read_json,
        closing: &["</function>"],
    },
    // Mistral, up to Nemo.
    Format { opening: r"\[TOOL_CALLS\]\s*(?<body>\[)", read: read_json, closing: &[] },
    // Later Mistral.
    Format {
        opening: r"\[TOOL_CALLS\](?<name>[\w.-]+)(\[CALL_ID\]\w+)?(\[ARGS\])?\s*(?<body>\{)",
        read: read_json,
        closing: &[],
    },
    // Gemma 4.
    Format {
        opening: r"(<\|tool_call>|^)call:(?<name>[\w.-]+)(?<body>\{)",
        read: read_gemma,
        closing: &["<tool_call|>"],
    },
    // gpt-oss, which names the tool before its channel or after it.
    Format {
        opening: r"(<\|start\|>assistant)?(<\|channel\|>\w+)? ?to=functions\.(?<name>[\w.-]+)[^{]{0,80}(?<body>\{)",
        read: read_json,
        closing: &["<|call|>"],
    },
];

/// What shows that a text has a call, though it is in none of the formats.
const SIGNS_OF_A_CALL: [&str; 5] = [
    r"(?i:<([^/<>\s][^<>\s]{0,24})?(tool[_▁]?(call|use)|function_?call|start_action|python_tag)[^<>]{0,40}>)",
    r"<(invoke|function)\s+name=|\[TOOL_CALLS?\]|```tool_|to=functions\.",
    r#""(name|function|tool|tool_name|action)":\s*"calculate""#,
    r"(?m:^Action: *calculate)|^\s*calculate\s*\{",
    r"\bcalculate\([^\n]*\)[\]`\s]*(<[^<>]*>\s*)*$",
];

/// The tool that a model named, and its arguments as JSON text.
#[derive(Debug, PartialEq)]
pub(crate) struct WrittenCall {
    pub(crate) name: String,
    pub(crate) arguments: String,
}

/// The tool calls in a reply's text.
#[derive(Debug, PartialEq)]
pub(crate) enum Written {
    /// The span runs from the start of the first to the end of the last.
    Calls(Vec<WrittenCall>, Range<usize>),
    /// It begins as a known format does, and does not go on so.
    Malformed,
    UnknownFormat,
}

struct Patterns {
    openings: [Regex; FORMATS.len()],
    signs: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let regex = |pattern: &str| {
        Regex::new(&pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)"))
            .expect("a constant pattern")
    };
    Patterns {
        openings: FORMATS.map(|format| regex(format.opening)),
        signs: regex(&SIGNS_OF_A_CALL.join("|")),
    }
});

/// The calls that `reply` makes after its reasoning, if it makes any. What a model writes after a result that it
/// has made up is left out.
pub(crate) fn calls_in(reply: &str) -> Option<Written> {
    // Most replies are spared compiling the patterns.
    if !reply.contains(['<', '{', '[', '`']) && !reply.contains("calculate(") && !reply.contains("Action:") {
        return None;
    }
    let start = after_reasoning(reply);
    let text = &reply[start..];
    let openings = FORMATS.iter().zip(&PATTERNS.openings);
    let found = openings.filter_map(|(format, opening)| Some((opening.find(text)?.start(), format, opening)));
    let Some((first, format, opening)) = found.min_by_key(|(first, ..)| *first) else {
        return PATTERNS.signs.is_match(text).then_some(Written::UnknownFormat);
    };
    let mut calls = Vec::new();
    let mut rest = &text[first..];
    while let Some(found) = opening.captures(rest) {
        let between = &rest[..found.get_match().start()];
        if between.contains(|c: char| c.is_alphanumeric()) {
            break;
        }
        let Some((body, after)) = (format.read)(&rest[found.name("body")?.start()..]) else {
            return Some(Written::Malformed);
        };
        match (found.name("name"), body) {
            (Some(name), arguments) => calls.push(Some(WrittenCall::new(name.as_str(), &arguments))),
            (None, Value::Array(bodies)) => calls.extend(bodies.iter().map(WrittenCall::of_json)),
            (None, body) => calls.push(WrittenCall::of_json(&body)),
        }
        rest = after;
        for closing in format.closing {
            rest = rest.trim_start().strip_prefix(closing).unwrap_or(rest);
        }
    }
    Some(match calls.into_iter().collect::<Option<Vec<_>>>() {
        Some(calls) if !calls.is_empty() => Written::Calls(calls, start + first..reply.len() - rest.len()),
        _ => Written::Malformed,
    })
}

/// Whether `reply` has a call, and no answer after it.
pub(crate) fn ends_in_call(reply: &str) -> bool {
    match calls_in(reply) {
        Some(Written::Calls(_, span)) => !reply[span.end..].contains(char::is_alphanumeric),
        other => other.is_some(),
    }
}

/// Whether `prompt` shows how to call a tool in one of the known formats.
pub(crate) fn shows_known_format(prompt: &str) -> bool {
    PATTERNS.openings.iter().any(|opening| opening.is_match(prompt))
}

impl WrittenCall {
    fn new(name: &str, arguments: &Value) -> Self {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        Self { name: name.into(), arguments }
    }

    fn of_json(call: &Value) -> Option<Self> {
        let call = if call["function"].is_object() { &call["function"] } else { call };
        Some(Self::new(call["name"].as_str()?, call.get("arguments").unwrap_or(&call["parameters"])))
    }
}

/// A call in the commonest format, for a chat template that has none of its own.
pub(crate) fn as_text(name: &str, arguments: &str) -> String {
    format!("<tool_call>\n{{\"name\": {}, \"arguments\": {arguments}}}\n</tool_call>", json!(name))
}

fn read_json(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

/// Arguments that each have these four marks around their name and their value.
fn read_pairs<'a>(mut text: &'a str, marks: [&str; 4]) -> Option<(Value, &'a str)> {
    let [before_name, after_name, before_value, after_value] = marks;
    let mut arguments = Map::new();
    while let Some(pair) = text.trim_start().strip_prefix(before_name) {
        let (name, rest) = pair.split_once(after_name)?;
        let (value, rest) = rest.trim_start().strip_prefix(before_value)?.split_once(after_value)?;
        arguments.insert(name.trim().into(), value.trim().into());
        text = rest;
    }
    Some((arguments.into(), text))
}

/// `{name:<|"|>value<|"|>}`. Without those quotes, which a server may drop, the value runs to the brace.
fn read_gemma(text: &str) -> Option<(Value, &str)> {
    const QUOTE: &str = r#"<|"|>"#;
    let mut arguments = Map::new();
    let mut text = text.strip_prefix('{')?;
    loop {
        if let Some(rest) = text.strip_prefix('}') {
            return Some((arguments.into(), rest));
        }
        let (name, rest) = text.split_once(':')?;
        let (value, rest) = match rest.trim_start().strip_prefix(QUOTE) {
            Some(quoted) => quoted.split_once(QUOTE)?,
            None => rest.split_at(rest.find('}')?),
        };
        arguments.insert(name.trim().into(), value.trim().trim_matches('"').into());
        text = rest.trim_start_matches([',', ' ']);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expressions(reply: &str) -> Option<(Vec<String>, &str)> {
        let Written::Calls(calls, span) = calls_in(reply)? else { return None };
        let expression = |call: &WrittenCall| {
            assert_eq!(call.name, "calculate", "{reply}");
            serde_json::from_str::<Value>(&call.arguments).unwrap()["expression"].as_str().unwrap().to_owned()
        };
        Some((calls.iter().map(expression).collect(), &reply[span]))
    }

    #[test]
    fn each_format_gives_its_calls_and_their_place() {
        for call in [
            "<tool_call>\n{\"name\": \"calculate\", \"arguments\": {\"expression\": \"48 × 27\"}}\n</tool_call>",
            r#"<tool_call>{"arguments": "{\"expression\": \"48 × 27\"}", "name": "calculate"}</tool_call>"#,
            "<tool_call>\n<function=calculate>\n<parameter=expression>\n48 × 27\n</parameter>\n</function>\n</tool_call>",
            "<tool_call>calculate\n<arg_key>expression</arg_key>\n<arg_value>48 × 27</arg_value>\n</tool_call>",
            r#"<|python_tag|>{"type": "function", "name": "calculate", "parameters": {"expression": "48 × 27"}}"#,
            "```json\n{\"name\": \"calculate\", \"arguments\": {\"expression\": \"48 × 27\"}}\n```",
            r#"<function=calculate>{"expression": "48 × 27"}</function>"#,
            r#"[TOOL_CALLS][{"name": "calculate", "arguments": {"expression": "48 × 27"}, "id": "abcdefghi"}]"#,
            r#"[TOOL_CALLS]calculate[CALL_ID]abcdefghi[ARGS]{"expression": "48 × 27"}"#,
            r#"<|tool_call>call:calculate{expression:<|"|>48 × 27<|"|>}<tool_call|>"#,
            r#"<|start|>assistant<|channel|>commentary to=functions.calculate <|constrain|>json<|message|>{"expression":"48 × 27"}"#,
        ] {
            let reply =
                format!("<think>Not <tool_call>{{}} yet.</think>I will ask.\n{call}\nIt gave 1. {call}");
            assert_eq!(expressions(&reply), Some((vec!["48 × 27".into()], call)));
            assert_eq!(expressions(&format!("{call}\n{call}")).unwrap().0.len(), 2, "{call}");
            for (end, _) in call.char_indices() {
                calls_in(&call[..end]);
            }
        }
    }

    #[test]
    fn a_call_that_cannot_be_run_is_told_from_an_answer() {
        for broken in [r#"<tool_call>{"name": "calculate", "arguments": {"expression": "4"#, "<tool_call>[]"]
        {
            assert_eq!(calls_in(broken), Some(Written::Malformed), "{broken}");
        }
        for foreign in [
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculate<｜tool▁sep｜>{\"expression\": \"48 * 27\"}",
            "<minimax:tool_call>\n<invoke name=\"calculate\">48 * 27</invoke>",
            "<tool_call>calculate: 48 * 27</tool_call>",
            "[calculate(expression=\"48 * 27\")]",
            r#"{"tool": "calculate", "input": "48 * 27"}"#,
        ] {
            assert_eq!(calls_in(foreign), Some(Written::UnknownFormat), "{foreign}");
        }
        for answer in [
            "I used calculate(48 * 27), which gave 1296.",
            "To calculate (48 * 27)",
            r#"{"name": "product", "value": 1296}"#,
            "<answer>1296</answer></tool_call>",
            "<think>I could write <tool_call>.</think>1296",
        ] {
            assert_eq!(calls_in(answer), None, "{answer}");
        }
    }
}
