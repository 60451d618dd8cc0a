//! What a call may cost before it starts, and what it has cost once it ends.

use std::time::Duration;

use tokio::time::Instant;

use super::Driver;
use super::state::Completed;
use crate::model::{Action, Request, Usage};
use crate::run::money::Admission;
use crate::run::money::Reservation;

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
        let request = completed.asked.request();
        let billed = completed.outcome.as_ref().map_or_else(|failure| failure.cost, |reply| reply.usage.cost);
        let assumed = (billed.is_none() && self.tariff.is_known()).then(|| match &completed.outcome {
            Ok(reply) => self.tariff.unbilled(request, &reply.usage),
            Err(failure) if failure.action == Action::RetryOnce => self.tariff.worst(request),
            Err(_) => self.tariff.broken_off(request, completed.took),
        });
        if let Ok(reply) = &completed.outcome {
            self.tariff.learn(&reply.usage, completed.took);
        }
        if let Some(purse) = &mut self.purse {
            let settled = purse.settle(completed.reservation, billed.unwrap_or(0.0), assumed.unwrap_or(0.0));
            self.stop_on(settled);
            self.control.announce_change();
            if billed.or(assumed).is_none() {
                self.without_any_price(completed.outcome.is_ok());
            }
        }
        assumed.filter(|assumed| *assumed > 0.0)
    }

    fn without_any_price(&mut self, has_replied: bool) {
        if self.manifest.backend.capabilities().has_account {
            let reason =
                "a call came without its cost, and the model has no list price, so --max-cost cannot be kept";
            self.stop(reason.into(), has_replied);
        } else if has_replied {
            self.warn_once("it reports no cost, so --max-cost does not limit it");
            self.tariff.learn(&Usage { cost: Some(0.0), ..Usage::default() }, Duration::ZERO);
        }
    }
}
