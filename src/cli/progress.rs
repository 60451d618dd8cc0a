//! Progress on stderr: bars on a terminal, and plain lines elsewhere.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use super::output;
use crate::events::{Event, Listener, Progress};
use crate::text::{counted, duration, excerpt};

/// A longer estimate comes from a stall or from the first few answers, and says nothing.
const LONGEST_ESTIMATE: Duration = Duration::from_secs(14 * 86_400);

/// The process has one set of bars, so that a line of the trace can go above them.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Calls `print` with the bars out of the way.
pub(super) fn above_bars(print: impl FnOnce()) {
    BARS.suspend(print);
}

/// The part of the terminal that holds the bars.
#[derive(Clone)]
pub(super) struct Display {
    bars: MultiProgress,
}

struct BatchBar {
    bar: ProgressBar,
    /// When a line was last printed in its place.
    printed: Instant,
    records_before: u64,
}

impl Default for Display {
    fn default() -> Self {
        Self { bars: BARS.clone() }
    }
}

impl Display {
    pub(super) fn bar(&self, total: u64, template: &str, label: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let style = style.with_key("left", |state: &ProgressState, text: &mut dyn std::fmt::Write| {
            let _ = text.write_str(&time_left(state.eta()));
        });
        self.bars.add(ProgressBar::new(total).with_style(style).with_prefix(excerpt(label, 40)))
    }

    fn batch(&self, bars: &mut HashMap<String, BatchBar>, progress: &Progress, ended: bool) {
        let total = progress.operations.unwrap_or_default();
        if ended {
            bars.remove(&progress.batch_id).inspect(|shown| shown.bar.finish_and_clear());
            if output::is_for_python() {
                output::progress(format_args!("{}: {}/{total}", progress.model, progress.records));
            }
            return;
        }
        let BatchBar { bar, printed, records_before } =
            bars.entry(progress.batch_id.clone()).or_insert_with(|| {
                let left = counted(total.saturating_sub(progress.records), "question");
                self.bars.suspend(|| {
                    output::note(format_args!("{}: asking {} {left}", progress.batch_id, progress.model))
                });
                let template = "{prefix} {wide_bar} {pos}/{len}\n  {wide_msg}";
                let bar = self.bar(total, template, &progress.model).with_position(progress.records);
                if !bar.is_hidden() {
                    bar.enable_steady_tick(Duration::from_secs(1));
                }
                BatchBar { bar, printed: Instant::now(), records_before: progress.records }
            });
        bar.set_position(progress.records);
        // Records come in bursts, so the rate is the mean since the start.
        let rate = progress.records.saturating_sub(*records_before) as f64 / bar.elapsed().as_secs_f64();
        let left = Duration::try_from_secs_f64(total.saturating_sub(progress.records) as f64 / rate);
        let errors = counted(progress.model_errors + progress.infrastructure_errors, "error");
        let mut state = match left {
            _ if progress.is_waiting => format!("waiting for the service, {errors}"),
            Ok(left) => format!("{rate:.1} a second{}, {errors}", time_left(left)),
            Err(_) => format!("{} made so far, {errors}", counted(progress.calls, "call")),
        };
        if let Some(speed) = progress.tokens_per_second {
            state = format!("{state}, {speed:.1} tokens a second");
        }
        if progress.failed_attempts > 0 {
            state = format!("{state}, {}", counted(progress.failed_attempts, "failed attempt"));
        }
        if let Some(spending) = progress.spending() {
            state = format!("{state}, {spending}");
        }
        if is_line_due(bar, printed) {
            output::progress(format_args!("{}: {}/{total}, {state}", progress.model, progress.records));
        }
        bar.set_message(state);
    }

    /// Shows the library's events.
    pub(super) fn listener(&self) -> Listener {
        let display = self.clone();
        let transfer = Mutex::new(None::<(String, ProgressBar, Instant)>);
        let batches = Mutex::new(HashMap::new());
        Arc::new(move |event| match event {
            Event::Batch { progress, ended } => {
                display.batch(&mut batches.lock().unwrap_or_else(PoisonError::into_inner), progress, ended);
            }
            Event::Note(text) => display.bars.suspend(|| output::note(text)),
            Event::Warning(text) => display.bars.suspend(|| output::warning(text)),
            Event::Bytes { task, done, total } => {
                let mut transfer = transfer.lock().unwrap_or_else(PoisonError::into_inner);
                transfer.take_if(|(current, ..)| current != task);
                let (_, bar, printed) = transfer.get_or_insert_with(|| {
                    if display.bars.is_hidden() {
                        output::note(format_args!("{task} ({})", DecimalBytes(total)));
                    }
                    let template = "{prefix} {wide_bar} {decimal_bytes}/{decimal_total_bytes}{left}";
                    (task.into(), display.bar(total, template, task), Instant::now())
                });
                bar.set_position(done);
                if done >= total {
                    bar.finish_and_clear();
                } else if is_line_due(bar, printed) {
                    output::progress(format_args!("{task}: {}/{}", DecimalBytes(done), DecimalBytes(total)));
                }
            }
        })
    }
}

/// Whether it is time for a line in place of a `bar` that cannot be shown. If so, it counts as `printed`.
fn is_line_due(bar: &ProgressBar, printed: &mut Instant) -> bool {
    let interval = Duration::from_millis(if output::is_for_python() { 500 } else { 30_000 });
    let is_due = bar.is_hidden() && printed.elapsed() >= interval;
    if is_due {
        *printed = Instant::now();
    }
    is_due
}

/// An estimate to add to a line, if it is worth giving.
fn time_left(estimate: Duration) -> String {
    if estimate.is_zero() || estimate > LONGEST_ESTIMATE {
        String::new()
    } else {
        format!(", {} left", duration(estimate))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_of_years_is_not_shown() {
        let shown =
            [45, 7200, 3 * 86_400, 55 * 365 * 86_400].map(|seconds| time_left(Duration::from_secs(seconds)));
        assert_eq!(shown, [", 45 seconds left", ", 2 hours left", ", 3 days left", ""]);
    }
}
