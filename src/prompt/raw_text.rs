//! Prompts as raw text, for a model that continues it.

use super::built_in::{BUILT_IN, plain};
use crate::batch::{Prompts, Settings, Turn};
use crate::model::Message;

/// The role of the one turn that a completion has.
const ROLE: &str = "prompt";

/// A conversation as a page of questions and answers.
fn transcript<'a>(turns: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let part = |(role, content)| match role {
        ROLE => String::from(content),
        "user" => format!("Question: {content}\nAnswer:"),
        "assistant" => format!(" {content}\n\n"),
        _ => format!("{content}\n\n"),
    };
    turns.into_iter().map(part).collect()
}

/// `messages` as the one text of a completion. With `as_it_stands`, a user's message is no question to frame.
pub(crate) fn joined(messages: &[Message], as_it_stands: bool) -> Vec<Message> {
    let turns =
        messages.iter().map(|message| (if as_it_stands { ROLE } else { &*message.role }, &*message.content));
    vec![Message::new(ROLE, transcript(turns))]
}

/// `prompts` and `settings` as a batch states them. For a completion, each call becomes one text, and
/// a built-in prompt brings what ends its answer. A prompt file's string stays as it stands.
pub(crate) fn adapted(prompts: &Prompts, settings: &Settings) -> (Prompts, Settings) {
    let (mut prompts, mut settings) = (prompts.clone(), settings.clone());
    if !settings.sampling.completion {
        return (prompts, settings);
    }
    let (is_built_in, usual) = (BUILT_IN.contains(&&*prompts.name), plain());
    let Prompts { llm_only, expression, final_answer, native, cases, .. } = &mut prompts;
    for turns in [llm_only, expression, final_answer, native]
        .into_iter()
        .chain(cases.iter_mut().map(|case| &mut case.turns))
    {
        let as_it_stands = !is_built_in && turns.len() == 1 && *turns != usual.final_answer;
        let parts = turns.iter().map(|turn| (if as_it_stands { ROLE } else { &*turn.role }, &*turn.content));
        *turns = vec![Turn { role: ROLE.into(), content: transcript(parts) }];
    }
    if is_built_in && settings.sampling.stop.is_empty() {
        let stop: &[&str] = match &*prompts.name {
            "few-shot" | "equations" | "tagged" => &["\n"],
            "show-work" => &["\nQuestion:"],
            _ => &["\nQuestion:", "\n\n"],
        };
        settings.sampling.stop = stop.iter().map(|text| (*text).into()).collect();
    }
    (prompts, settings)
}
