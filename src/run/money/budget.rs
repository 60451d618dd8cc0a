//! The spending cap.
//!
//! A call starts only while the money spent, plus the most that the calls in flight can cost, is
//! under the cap. The bill therefore passes the cap by one call at most. The batches of a run see
//! each other's accounts in `.local/`, so it makes no difference which process runs which.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::tariff::Reservation;
use crate::batch::{self, Account, AccountFile, Batch, History, Ledger};
use crate::error::Result;
use crate::events::Progress;
use crate::text::spending;

/// One cap, and the accounts of all the batches that share it.
#[derive(Default)]
pub(in crate::run) struct Budget(Mutex<Books>);

#[derive(Default)]
struct Books {
    cap: f64,
    /// As in [`batch::Local::run`].
    sharers: Vec<String>,
    /// With its folder; `None` for calls that are recorded nowhere.
    ledger: Option<(Arc<Ledger>, PathBuf)>,
    /// How often a process had joined the ledger when the folder was last surveyed.
    surveyed_at: u64,
    members: HashMap<String, Member>,
    /// The sum of their accounts, so that a call costs the same time however many there are.
    total: Account,
    /// The members that another process is running, whose accounts are read again before each call.
    elsewhere: Vec<Batch>,
}

#[derive(Default)]
struct Member {
    account: Account,
    /// What its journal showed when this process first saw it. That stands in for an account that `.local/` lacks.
    journalled: Account,
    /// Whether this process has claimed it.
    is_ours: bool,
}

/// One batch's means to spend under a [`Budget`].
pub(in crate::run) struct Purse {
    budget: Arc<Budget>,
    id: String,
    file: Option<AccountFile>,
    account: Account,
    in_flight: usize,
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
    pub(in crate::run) fn new(sharers: Vec<String>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Books { sharers, ..Books::default() })))
    }

    /// For calls that belong to no batch.
    pub(in crate::run) fn unrecorded(cap: f64) -> Purse {
        let budget = Arc::new(Self(Mutex::new(Books { cap, ..Books::default() })));
        Purse { budget, id: String::new(), file: None, account: Account::default(), in_flight: 0, lost: 0.0 }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sets the cap, and takes in `batches` of one folder that this process has claimed.
    pub(in crate::run) fn enroll<'a>(
        &self,
        cap: f64,
        batches: impl Iterator<Item = (&'a Batch, &'a Progress)>,
    ) -> Result<()> {
        let (mut books, mut ledger) = (self.books(), None);
        books.cap = cap;
        for (batch, progress) in batches {
            let (ledger, _) = match &mut ledger {
                Some(joined) => joined,
                none => none.insert((Arc::new(Ledger::join(batch)?), batch.folder().to_owned())),
            };
            let (journalled, stored) = (journalled(progress), batch.account());
            let mut account = journalled;
            account.assumed += (stored.closed().spent() - journalled.spent()).max(0.0);
            // To other processes, a dead one's calls must not look as if they were still in flight.
            if stored.has_calls_in_flight() {
                ledger.locked(|_| AccountFile::open(batch)?.write(&account))?;
            }
            books.set(&batch.id, account);
            books.members.insert(batch.id.clone(), Member { account, journalled, is_ours: true });
        }
        books.ledger = ledger;
        Ok(())
    }

    /// For a batch that has been enrolled.
    pub(in crate::run) fn purse(self: &Arc<Self>, batch: &Batch) -> Result<Purse> {
        let books = self.books();
        let member = books.members.get(&batch.id);
        let (account, journalled) =
            member.map(|member| (member.account, member.journalled)).unwrap_or_default();
        let lost = Some(account.spent() - journalled.spent()).filter(|lost| *lost > 1e-9).unwrap_or(0.0);
        let file = Some(AccountFile::open(batch)?);
        Ok(Purse { budget: self.clone(), id: batch.id.clone(), file, account, in_flight: 0, lost })
    }
}

impl Books {
    fn set(&mut self, id: &str, account: Account) {
        let old = match self.members.get_mut(id) {
            Some(member) => std::mem::replace(&mut member.account, account),
            None => std::mem::replace(&mut self.members.entry(id.into()).or_default().account, account),
        };
        self.total.billed += account.billed - old.billed;
        self.total.assumed += account.assumed - old.assumed;
        self.total.reserved += account.reserved - old.reserved;
        self.total.unbounded = self.total.unbounded + account.unbounded - old.unbounded;
    }

    /// Does `work` while no other process can change an account.
    fn locked<T>(&mut self, work: impl FnOnce(&mut Self, u64) -> Result<T>) -> Result<T> {
        match self.ledger.as_ref().map(|(ledger, _)| ledger.clone()) {
            Some(ledger) => ledger.locked(|joined| work(self, joined)),
            None => work(self, 0),
        }
    }

    /// Reads the accounts that other processes may have changed. `joined` is how often one has joined the ledger.
    fn catch_up(&mut self, joined: u64) -> Result<()> {
        let mut batches = std::mem::take(&mut self.elsewhere);
        if let Some((_, folder)) = &self.ledger
            && joined != self.surveyed_at
        {
            let shares = |name: &String| self.sharers.contains(name);
            batches = batch::list(folder)?.batches;
            batches.retain(|batch| {
                shares(&batch.id)
                    || batch.manifest.as_ref().and_then(|it| it.run.as_ref()).is_some_and(shares)
            });
            self.surveyed_at = joined;
        }
        for batch in batches {
            let member = self.members.entry(batch.id.clone()).or_insert_with(|| Member {
                journalled: journalled(&History::of(&batch).unwrap_or_default().progress),
                ..Member::default()
            });
            if member.is_ours {
                continue;
            }
            let is_running = batch.is_running();
            let mut account = if is_running { batch.account() } else { batch.account().closed() };
            if account.spent() < member.journalled.spent() {
                account.billed = member.journalled.billed;
                account.assumed = member.journalled.assumed;
            }
            self.set(&batch.id, account);
            if is_running {
                self.elsewhere.push(batch);
            }
        }
        Ok(())
    }

    fn admission(&self) -> Admission {
        // Float noise must not let one more call through at exactly the cap.
        let (total, cap) = (self.total, self.cap * (1.0 - 1e-9));
        if total.spent() >= cap {
            let spent = spending(Some(total.billed), Some(total.assumed).filter(|assumed| *assumed > 1e-12))
                .unwrap_or_default();
            let cure = if self.ledger.is_some() { "; to go on, resume with a higher --max-cost" } else { "" };
            Admission::Spent(format!("the cap of ${} is reached, with {spent}{cure}", self.cap))
        } else if total.unbounded == 0 && total.spent() + total.reserved < cap {
            Admission::Go
        } else {
            Admission::Wait
        }
    }
}

impl Purse {
    /// Asks to start a call. After `Go`, the caller must [`Self::settle`].
    pub(in crate::run) fn admit(&mut self, reservation: Reservation) -> Result<Admission> {
        self.budget.clone().books().locked(|books, joined| {
            books.catch_up(joined)?;
            let admission = books.admission();
            if admission == Admission::Go {
                self.in_flight += 1;
                self.account.reserved += reservation.bound.unwrap_or(0.0);
                self.account.unbounded += usize::from(reservation.bound.is_none());
                self.account.at_risk += reservation.if_lost;
                self.store(books)?;
            }
            Ok(admission)
        })
    }

    pub(in crate::run) fn settle(
        &mut self,
        reservation: Reservation,
        billed: f64,
        assumed: f64,
    ) -> Result<()> {
        self.in_flight -= 1;
        let less = |sum: f64, part: f64| if self.in_flight == 0 { 0.0 } else { sum - part };
        self.account = Account {
            billed: self.account.billed + billed,
            assumed: self.account.assumed + assumed,
            reserved: less(self.account.reserved, reservation.bound.unwrap_or(0.0)),
            unbounded: self.account.unbounded - usize::from(reservation.bound.is_none()),
            at_risk: less(self.account.at_risk, reservation.if_lost),
        };
        self.budget.clone().books().locked(|books, _| self.store(books))
    }

    fn store(&mut self, books: &mut Books) -> Result<()> {
        books.set(&self.id, self.account);
        self.file.as_mut().map_or(Ok(()), |file| file.write(&self.account))
    }
}

impl Drop for Purse {
    /// Another process may go on with the batch from here.
    fn drop(&mut self) {
        let mut books = self.budget.books();
        books.set(&self.id, self.account.closed());
        if let Some(member) = books.members.get_mut(&self.id) {
            member.is_ours = false;
        }
    }
}

/// What a journal says was spent. A line without a bill or an assumption counts as the dearest call.
fn journalled(progress: &Progress) -> Account {
    let unassessed = progress.unassessed_costs as f64 * progress.largest_cost.unwrap_or(0.0);
    let assumed = progress.assumed_cost.unwrap_or(0.0) + unassessed;
    Account { billed: progress.cost.unwrap_or(0.0), assumed, ..Account::default() }
}
