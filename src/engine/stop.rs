//! The texts that end a reply.

use std::sync::Arc;

use crate::model::Sampling;

/// Watches a reply for the texts that end it.
#[derive(Clone)]
pub(super) struct Stop {
    sampling: Arc<Sampling>,
    reply: Vec<u8>,
    pub(super) is_reached: bool,
}

impl Stop {
    pub(super) fn new(sampling: Arc<Sampling>) -> Self {
        Self { sampling, reply: Vec::new(), is_reached: false }
    }

    pub(super) fn watch(&mut self, piece: impl FnOnce() -> Vec<u8>) {
        let (texts, start) = (&self.sampling.stop, self.reply.len());
        if !texts.is_empty() {
            self.reply.extend(piece());
            let has = |text: &String| {
                memchr::memmem::find(&self.reply[start.saturating_sub(text.len())..], text.as_bytes())
                    .is_some()
            };
            self.is_reached = texts.iter().any(has);
        }
    }

    /// `content` up to the first of the texts.
    pub(super) fn cut(&self, mut content: String) -> String {
        content.truncate(
            self.sampling.stop.iter().filter_map(|text| content.find(text)).min().unwrap_or(content.len()),
        );
        content
    }
}
