//! The spending cap.
//!
//! A call starts only while the money spent, plus the most that the calls in flight can cost, is
//! under the cap. The bill therefore passes the cap by one call at most. The batches of a run see
//! each other's accounts in `.local/`, so it makes no difference which process runs which.

use super::tariff::Reservation;
use crate::batch::{Account, Batch, History, Ledger};
use crate::error::Result;
use crate::events::Progress;
use crate::text::spending;

/// One batch's view of the cap that it shares with the others of its run.
pub(in crate::run) struct Budget {
    cap: f64,
    ledger: Ledger,
    own: Account,
    in_flight: usize,
    /// The run's other batches, each with what its journal showed when this process started. That figure
    /// stands in for an account that `.local/` lacks.
    others: Vec<(Batch, Account)>,
    /// What is assumed for calls that were in flight when an earlier process died.
    pub(in crate::run) lost: f64,
}

#[derive(Debug, PartialEq)]
pub(in crate::run) enum Admission {
    Go,
    /// Until a call in flight has ended.
    Wait,
    /// With the reason to stop.
    Spent(String),
}

impl Budget {
    /// For a `batch` that this process has locked, with the ids of its `run`.
    pub(in crate::run) fn open(cap: f64, batch: &Batch, progress: &Progress, run: &[String]) -> Result<Self> {
        let mut own = journalled(progress);
        let lost = Some(batch.account().closed().spent() - own.spent()).filter(|lost| *lost > 1e-9);
        own.assumed += lost.unwrap_or(0.0);
        let mut ledger = Ledger::open(batch)?;
        ledger.update(|| Some(own))?;
        let other = |id: &String| {
            let history = Batch::named(batch.folder(), id).and_then(|other| History::of(&other));
            (batch.sibling(id), journalled(&history.unwrap_or_default().progress))
        };
        let others = run.iter().filter(|id| **id != batch.id).map(other).collect();
        Ok(Self { cap, ledger, own, in_flight: 0, others, lost: lost.unwrap_or(0.0) })
    }

    /// Asks to start a call. After `Go`, the caller must [`Self::settle`].
    pub(in crate::run) fn admit(&mut self, reservation: Reservation) -> Result<Admission> {
        let mut admission = Admission::Wait;
        self.ledger.update(|| {
            let run = self.others.iter().map(|(batch, at_start)| account_of(batch, *at_start));
            let run = run.fold(self.own, |sum, other| Account {
                billed: sum.billed + other.billed,
                assumed: sum.assumed + other.assumed,
                reserved: sum.reserved + other.reserved,
                unbounded: sum.unbounded + other.unbounded,
                at_risk: 0.0,
            });
            // Float noise must not let one more call through at exactly the cap.
            let cap = self.cap * (1.0 - 1e-9);
            if run.spent() >= cap {
                admission = Admission::Spent(format!(
                    "the cap of ${} is reached, with {}; to go on, resume with a higher --max-cost",
                    self.cap,
                    spending(Some(run.billed), Some(run.assumed)).unwrap_or_default()
                ));
            } else if run.unbounded == 0 && run.spent() + run.reserved < cap {
                admission = Admission::Go;
                self.in_flight += 1;
                self.own.reserved += reservation.bound.unwrap_or(0.0);
                self.own.unbounded += usize::from(reservation.bound.is_none());
                self.own.at_risk += reservation.if_lost;
            }
            (admission == Admission::Go).then_some(self.own)
        })?;
        Ok(admission)
    }

    pub(in crate::run) fn settle(
        &mut self,
        reservation: Reservation,
        billed: f64,
        assumed: f64,
    ) -> Result<()> {
        self.in_flight -= 1;
        let less = |sum: f64, part: f64| if self.in_flight == 0 { 0.0 } else { sum - part };
        self.own = Account {
            billed: self.own.billed + billed,
            assumed: self.own.assumed + assumed,
            reserved: less(self.own.reserved, reservation.bound.unwrap_or(0.0)),
            unbounded: self.own.unbounded - usize::from(reservation.bound.is_none()),
            at_risk: less(self.own.at_risk, reservation.if_lost),
        };
        self.ledger.update(|| Some(self.own))
    }
}

/// What a journal says was spent. A line without a bill or an assumption counts as the dearest call.
fn journalled(progress: &Progress) -> Account {
    let unassessed = progress.unassessed_costs as f64 * progress.largest_cost.unwrap_or(0.0);
    let assumed = progress.assumed_cost.unwrap_or(0.0) + unassessed;
    Account { billed: progress.cost.unwrap_or(0.0), assumed, ..Account::default() }
}

fn account_of(batch: &Batch, at_start: Account) -> Account {
    let mut account = batch.account();
    if (account.reserved > 0.0 || account.unbounded > 0) && !batch.is_running() {
        account = account.closed();
    }
    if account.spent() < at_start.spent() {
        (account.billed, account.assumed) = (at_start.billed, at_start.assumed);
    }
    account
}
