//! Collecting what is wrong with a file, so that all of it is reported at once.

/// More than anyone reads, and few enough that a million bad rows take no memory.
const LISTED: usize = 1000;

/// Messages about one file. Those past the first thousand are only counted.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    listed: Vec<String>,
    count: usize,
}

impl Findings {
    pub(crate) fn add(&mut self, message: impl FnOnce() -> String) {
        self.count += 1;
        if self.listed.len() < LISTED {
            self.listed.push(message());
        }
    }

    /// The messages, and a last one that counts those left out as more `things`.
    pub(crate) fn into_messages(mut self, things: &str) -> Vec<String> {
        if self.count > LISTED {
            self.listed.push(format!("and {} more {things}", self.count - LISTED));
        }
        self.listed
    }
}
