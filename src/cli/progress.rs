//! Progress on stderr: bars on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::output;
use crate::events::{Event, Listener, Progress};
use crate::text::{counted, dollars, excerpt};

/// How often progress is printed where there is no terminal.
const LINE_INTERVAL: Duration = Duration::from_secs(30);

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

    fn batch(&self, bars: &mut HashMap<String, (ProgressBar, Instant)>, progress: &Progress, ended: bool) {
        let total = progress.operations.unwrap_or_default();
        if ended {
            bars.remove(&progress.batch_id).inspect(|(bar, _)| bar.finish_and_clear());
            return;
        }
        let (bar, printed) = bars.entry(progress.batch_id.clone()).or_insert_with(|| {
            let left = counted(total.saturating_sub(progress.records), "question");
            self.bars.suspend(|| {
                output::note(format_args!("{}: asking {} {left}", progress.batch_id, progress.model))
            });
            let template = "{prefix} {wide_bar} {pos}/{len}\n  {wide_msg}";
            let bar = self.bar(total, template, &progress.model).with_position(progress.records);
            bar.reset_eta();
            if !bar.is_hidden() {
                bar.enable_steady_tick(Duration::from_secs(1));
            }
            (bar, Instant::now())
        });
        bar.set_position(progress.records);
        let errors = counted(progress.model_errors + progress.infrastructure_errors, "error");
        let mut state = match bar.per_sec() {
            rate if rate > 0.0 => {
                format!("{rate:.1} a second, {:#} left, {errors}", HumanDuration(bar.eta()))
            }
            _ => format!("{} made so far, {errors}", counted(progress.calls, "call")),
        };
        if progress.failed_attempts > 0 {
            state = format!("{state}, {}", counted(progress.failed_attempts, "failed attempt"));
        }
        if let Some(cost) = progress.cost {
            state = format!("{state}, {}", dollars(cost));
        }
        if bar.is_hidden() && printed.elapsed() >= LINE_INTERVAL {
            *printed = Instant::now();
            output::note(format_args!("{}: {}/{total}, {state}", progress.model, progress.records));
        }
        bar.set_message(state);
    }

    /// Shows the library's events.
    pub(super) fn listener(&self) -> Listener {
        let display = self.clone();
        let transfer = Mutex::new(None::<(String, ProgressBar)>);
        let batches = Mutex::new(HashMap::new());
        Arc::new(move |event| match event {
            Event::Batch { progress, ended } => {
                display.batch(&mut batches.lock().unwrap_or_else(PoisonError::into_inner), progress, ended);
            }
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
