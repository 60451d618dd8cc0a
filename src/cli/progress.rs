//! Progress on stderr: bars on a terminal, and plain lines elsewhere.

use std::sync::{Arc, Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::output;
use crate::events::{Event, Listener};
use crate::text::excerpt;

/// The part of the terminal that holds the bars.
#[derive(Clone, Default)]
pub(super) struct Display {
    bars: MultiProgress,
}

impl Display {
    pub(super) fn bar(&self, total: u64, template: &str, label: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        self.bars.add(ProgressBar::new(total).with_style(style).with_prefix(excerpt(label, 40)))
    }

    /// Shows the library's events.
    pub(super) fn listener(&self) -> Listener {
        let display = self.clone();
        let transfer = Mutex::new(None::<(String, ProgressBar)>);
        Arc::new(move |event| match event {
            Event::Note(text) => display.bars.suspend(|| output::note(text)),
            Event::Warning(text) => display.bars.suspend(|| output::warning(text)),
            Event::Bytes { task, done, total } => {
                let mut transfer = transfer.lock().unwrap_or_else(PoisonError::into_inner);
                transfer.take_if(|(current, _)| current != task);
                let (_, bar) = transfer.get_or_insert_with(|| {
                    if display.bars.is_hidden() {
                        output::note(format_args!("{task} ({})", indicatif::DecimalBytes(total)));
                    }
                    let template = "{prefix} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
                    (task.into(), display.bar(total, template, task))
                });
                bar.set_position(done);
                if done >= total {
                    bar.finish_and_clear();
                }
            }
        })
    }
}
