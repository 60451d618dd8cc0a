//! The line with which a run opens, and the question before a large bill.

use std::sync::Arc;

use super::Estimate;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::run::Runner;
use crate::text::{counted, dollars};

/// A run without a cap asks first if it may cost more dollars than this.
const LARGE_BILL: f64 = 5.0;

/// Waits for a person to say yes or no.
pub(crate) type Consent = Arc<dyn Fn() -> bool + Send + Sync>;

impl Runner {
    /// Says, after `opening`, what the run will take. It is an error if that is much and the user declines.
    pub(crate) async fn open(&self, opening: &str, estimate: &Estimate, has_cap: bool) -> Result<()> {
        let (calls, models) = (counted(estimate.calls, "call"), counted(estimate.models.len(), "model"));
        let line = format!("{opening} {calls} for {models}{}.{}", estimate.reuse(), costs(estimate));
        self.control.tell(Event::Note(&line));
        let most: f64 = estimate.paid().map(|model| model.highest_cost.unwrap_or(model.cost_if_dear)).sum();
        let Some(consent) = self.consent.clone().filter(|_| !has_cap && most > LARGE_BILL) else {
            return Ok(());
        };
        let question = format!("That may pass ${LARGE_BILL}, and there is no --max-cost. Go on? [y/N]");
        self.control.tell(Event::Note(&question));
        match tokio::task::spawn_blocking(move || consent()).await {
            Ok(true) => Ok(()),
            _ => Err(Error::stopped("nothing was asked; to spend no more than an amount, give --max-cost")),
        }
    }
}

fn costs(estimate: &Estimate) -> String {
    let priced = estimate.paid().filter_map(|model| model.estimated_cost.zip(model.highest_cost));
    let sums = priced.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    let mut text = sums.map_or(String::new(), |(usual, highest)| {
        let [usual, highest] = [usual, highest].map(dollars);
        format!(
            " Its estimated cost is {usual} with short replies, and {highest} if all run to the token limit."
        )
    });
    for model in estimate.paid().filter(|model| model.highest_cost.is_none()) {
        text += &format!(" {} has no known price; for an estimate, give --price IN,OUT.", model.model);
    }
    text
}
