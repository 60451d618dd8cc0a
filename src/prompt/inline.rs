//! The inline calculator: finding a reply's first false equation, and having the model go on from its exact value.

use std::sync::Arc;

use super::Question;
use crate::batch::Transcript;
use crate::batch::journal::{Calculation, Call, Correction, Part, Step};
use crate::calculator;
use crate::model::{Message, Reply, Request, Watch};
use crate::reply::{Asked, verify_reply};

/// Where a backend counts no tokens.
const BYTES_PER_TOKEN: f64 = 3.0;

/// A reply so far, and what is needed to read it. That is never the question's result.
#[derive(Clone)]
pub(super) struct Working {
    transcript: Transcript,
    question: String,
    language: Option<String>,
    base: Option<u8>,
    /// How many more corrections may be made.
    rounds_left: usize,
    /// In what the model has written so far.
    tokens_per_byte: f64,
}

impl Working {
    pub(super) fn new(question: Question, calls: &[Call], max_rounds: u32) -> Self {
        let replies: Vec<_> = calls
            .iter()
            .filter(|call| call.step == Step::Inline)
            .filter_map(|call| call.reply.as_ref())
            .collect();
        let length = |reply: &&Reply| reply.content.len() + reply.reasoning.as_ref().map_or(0, String::len);
        let bytes = replies.iter().map(length).sum::<usize>().max(1);
        let tokens: Option<u64> = replies.iter().map(|reply| reply.usage.completion_tokens).sum();
        Self {
            transcript: Transcript::of(calls),
            question: question.text.into(),
            language: question.tags.text("language"),
            base: question.tags.base(),
            rounds_left: (max_rounds as usize).saturating_sub(replies.len()),
            tokens_per_byte: tokens.map_or(1.0 / BYTES_PER_TOKEN, |tokens| tokens as f64 / bytes as f64),
        }
    }

    /// Makes `request`, which asks the question alone, go on from the reply so far.
    pub(super) fn continue_in(self, request: &mut Request) {
        if self.transcript.corrected_at.is_some() {
            self.prefill(request);
        }
        if self.rounds_left > 0 {
            request.watch = Some(Watch(Arc::new(move |reply| self.correction(reply, true).is_some())));
        }
    }

    /// What is kept counts against the limits, so that the model has no more room than it has alone.
    fn prefill(&self, request: &mut Request) {
        let Transcript { reasoning, content, markers, .. } = &self.transcript;
        let tokens = |text: &str| (text.len() as f64 * self.tokens_per_byte) as u32;
        let sampling = Arc::make_mut(&mut request.sampling);
        sampling.max_tokens = sampling.max_tokens.saturating_sub(tokens(reasoning) + tokens(content)).max(1);
        sampling.thinking_budget =
            sampling.thinking_budget.map(|budget| budget.saturating_sub(tokens(reasoning)));
        request.continues = true;
        match request.messages.first_mut() {
            Some(text) if sampling.completion => text.content += content,
            _ => {
                let mut state = markers.clone();
                state.extend(
                    (!reasoning.is_empty()).then(|| ("reasoning_content".into(), reasoning.clone().into())),
                );
                request.messages.push(Message { state, ..Message::new("assistant", content) });
            }
        }
    }

    /// The whole reply, if `reply` is its last part.
    pub(super) fn completed_by(&self, reply: &Reply) -> Reply {
        Reply { content: format!("{}{}", self.transcript.content, reply.content), ..reply.clone() }
    }

    /// That of the first false equation, once `reply` is added. If the reply `is_cut`, its last words may yet turn
    /// out to mean something else.
    pub(super) fn correction(&self, reply: &Reply, is_cut: bool) -> Option<Calculation> {
        if self.rounds_left == 0 {
            return None;
        }
        let mut whole = self.transcript.clone();
        whole.append(reply);
        let asked = Asked { question: &self.question, language: self.language.as_deref(), base: self.base };
        [Part::Reasoning, Part::Content].into_iter().find_map(|part| {
            let text = whole.part(part);
            let is_open = is_cut && (part == Part::Content || whole.content.is_empty());
            let (equation, mend) = verify_reply(text, asked).into_iter().find_map(|equation| {
                let mend = equation
                    .mend
                    .clone()
                    .filter(|mend| Some((part, mend.span.start)) >= whole.corrected_at)?;
                Some((equation, mend))
            })?;
            if is_open && !is_settled(&text[equation.span.end..]) {
                return None;
            }
            // The model has added digits to the last value, which a space prevents.
            let space = if whole.corrected_at == Some((part, mend.span.start)) { " " } else { "" };
            let at = text[..mend.span.start].chars().count();
            let correction =
                Correction { part, at, written: text[mend.span].into(), inserted: mend.text + space };
            Some(Calculation {
                expression: Some(equation.expression),
                result: Some(equation.exact),
                shown: None,
                approximate: equation.is_approximate,
                error: None,
                calculator_version: calculator::VERSION,
                correction: Some(correction),
            })
        })
    }
}

/// Whether the `rest` of a text after an equation shows that the equation has ended: a new sentence has begun.
fn is_settled(rest: &str) -> bool {
    let end = ["\n", ". ", "。"].iter().filter_map(|end| rest.find(end)).min();
    rest.len() >= 100 || end.is_some_and(|end| rest[end..].trim_start_matches(['.', '。']).trim().len() >= 4)
}
