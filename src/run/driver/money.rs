//! What a call may cost before it starts, and what it has cost once it ends.

use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use super::state::Completed;
use crate::model::Request;
use crate::run::money::{Admission, Reservation};

/// How often a call that waits for room under the cap asks again. Another process tells nobody
/// when its calls end.
const POLL: Duration = Duration::from_millis(25);

impl Driver<'_> {
    /// Sets aside what `request` can cost, or says when to ask again.
    pub(super) fn reserve(
        &mut self,
        request: &Request,
        now: Instant,
    ) -> Result<Reservation, Option<Instant>> {
        let Some(purse) = &mut self.purse else { return Ok(Reservation::default()) };
        let reservation = self.tariff.reservation(request);
        match purse.admit(reservation) {
            Ok(Admission::Go) => return Ok(reservation),
            Ok(Admission::Wait) => return Err(Some(now + POLL)),
            Ok(Admission::Spent(reason)) => self.stop(reason, false),
            Err(error) => self.stop_on(Err(error)),
        }
        Err(None)
    }

    /// Counts an attempt against the cap. Returns what is assumed for it, if its bill never came.
    pub(super) fn bill(&mut self, completed: &Completed) -> Option<f64> {
        let Completed { asked, outcome, took, reservation, .. } = completed;
        let billed = outcome.as_ref().map_or_else(|failure| failure.cost, |reply| reply.usage.cost);
        let assumed =
            if billed.is_none() { self.tariff.assumed(asked.request(), outcome, *took) } else { None };
        if let Ok(reply) = outcome {
            self.tariff.learn(reply, *took);
        }
        if let Some(purse) = &mut self.purse {
            let settled = purse.settle(*reservation, billed.unwrap_or(0.0), assumed.unwrap_or(0.0));
            self.stop_on(settled);
            self.control.announce_change();
            if billed.or(assumed).is_none() && !self.tariff.pricing.is_free() {
                let reason = "a call came without its cost, and the model has no known price, so --max-cost cannot be kept; \
                              give its price with --price IN,OUT";
                self.stop(reason.into(), false);
            }
        }
        assumed.filter(|assumed| *assumed > 0.0 || self.tariff.pricing.is_paid())
    }
}
