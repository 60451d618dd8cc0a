//! A reply under the inline calculator, put together from its calls and their corrections.

use serde_json::{Map, Value};

use super::journal::{Call, Correction, Part, Step};
use crate::model::Reply;

/// What the model wrote, with each exact value in place of its own and of all that it wrote after that.
#[derive(Debug, Clone, Default)]
pub(crate) struct Transcript {
    pub(crate) reasoning: String,
    pub(crate) content: String,
    /// The markers that a model in the process wrote before each of the two.
    pub(crate) markers: Map<String, Value>,
    /// The part and the byte at which the last value was put in.
    pub(crate) corrected_at: Option<(Part, usize)>,
}

impl Transcript {
    pub(crate) fn of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Self {
        let mut transcript = Self::default();
        for call in calls.into_iter().filter(|call| call.step == Step::Inline) {
            if let Some(reply) = &call.reply {
                transcript.append(reply);
            }
            for correction in call.calculations.iter().filter_map(|used| used.correction.as_ref()) {
                transcript.correct(correction);
            }
        }
        transcript
    }

    pub(crate) fn part(&self, part: Part) -> &str {
        match part {
            Part::Reasoning => &self.reasoning,
            Part::Content => &self.content,
        }
    }

    pub(crate) fn append(&mut self, reply: &Reply) {
        self.reasoning += reply.reasoning.as_deref().unwrap_or_default();
        self.content += &reply.content;
        for name in [Reply::BEFORE_REASONING, Reply::BEFORE_CONTENT] {
            if let Some(marker) = reply.state.get(name).and_then(Value::as_str) {
                let earlier = self.markers.get(name).and_then(Value::as_str).unwrap_or_default();
                self.markers.insert(name.into(), format!("{earlier}{marker}").into());
            }
        }
    }

    fn correct(&mut self, Correction { part, at, inserted, .. }: &Correction) {
        let text = match part {
            Part::Content => &mut self.content,
            Part::Reasoning => {
                self.content.clear();
                self.markers.remove(Reply::BEFORE_CONTENT);
                &mut self.reasoning
            }
        };
        text.truncate(text.char_indices().nth(*at).map_or(text.len(), |(byte, _)| byte));
        self.corrected_at = Some((*part, text.len()));
        text.push_str(inserted);
    }
}
