//! Where each candidate stands in its statement: in a premise, in an aside, after a label.

use super::candidate::Candidate;
use super::reply::Reply;
use super::statement::{Statement, is_label};
use super::working::Working;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::token::{Kind, Place};

pub(super) struct Entry<'t, 'a> {
    pub(super) candidate: Candidate<'t, 'a>,
    /// Whether it is in brackets, or gives the reason for another number or the parts of it.
    pub(super) is_aside: bool,
    /// Whether it is in an opening clause, as in "Since each box holds 12, he needs 4".
    pub(super) is_premise: bool,
    /// Whether it only qualifies the sentence, as in "for 3 people" and "the 6 windows".
    pub(super) is_in_passing: bool,
    /// Whether the question's own expression comes before it, as in "347 × 82 is 28454".
    pub(super) completes: bool,
    /// Whether it is the first number that the reply comes to.
    pub(super) is_first: bool,
    /// The word "answer" or "result" that announces it.
    pub(super) label: Option<Place<'t, 'a>>,
    /// Counts the clauses that "and" joins.
    pub(super) clause: usize,
    /// How much its clause shares with the sentence that asks.
    pub(super) relevance: usize,
}

/// A clause about a total counts as this many shared words, if a total is asked for.
const TOTAL_RELEVANCE: usize = 3;

/// The candidates of `statement`, but for those in a question or a refusal.
pub(super) fn entries<'t, 'a>(
    statement: &Statement,
    reply: &'t Reply<'a, '_>,
    working: &Working,
) -> Vec<Entry<'t, 'a>> {
    let mut reader = Reader::default();
    for place in reply.places(statement.tokens.clone()) {
        let Some(mention) = place.kind().number() else {
            reader.pass(place, reply);
            continue;
        };
        if let Some(candidate) = Candidate::at(reply, place.index) {
            reader.add(candidate, statement, reply, working);
        }
        reader.numbers.extend(mention.parts());
    }
    reader.end_clause();
    reader.entries
}

/// What has been read of a statement.
#[derive(Default)]
struct Reader<'t, 'a> {
    entries: Vec<Entry<'t, 'a>>,
    /// All its numbers so far, without their signs.
    numbers: Vec<Number>,
    /// One that has announced no number yet.
    label: Option<Place<'t, 'a>>,
    brackets: usize,
    /// Whether "because" has followed a new number. That lasts until a colon.
    gives_reason: bool,
    /// Whether a colon has followed a new number.
    gives_parts: bool,
    /// Whether "I cannot" has come since the last comma.
    refuses: bool,
    /// Whether a word such as "for" has come since the last comma, after a number of the main clause.
    has_digressed: bool,
    clause: usize,
    relevance: usize,
}

impl<'t, 'a> Reader<'t, 'a> {
    /// Takes in a token that is no number.
    fn pass(&mut self, place: Place<'t, 'a>, reply: &Reply<'_, '_>) {
        let kind = place.kind();
        let last = self.entries.last();
        let has_entry = last.is_some_and(|entry| entry.clause == self.clause);
        let follows_new =
            last.is_some_and(|entry| !entry.is_premise && !entry.is_in_passing && !entry.candidate.is_given);
        let is_reason = kind.is(Cue::Reason) || (kind.spells("as") && matches!(place.before(1), Kind::Comma));
        match kind {
            Kind::Open('(') => self.brackets += 1,
            Kind::Close('(') => self.brackets = self.brackets.saturating_sub(1),
            Kind::Comma => self.pause(),
            Kind::Colon => {
                self.pause();
                self.gives_reason = false;
                self.gives_parts = follows_new;
            }
            _ if kind.is(Cue::And) && has_entry => self.end_clause(),
            _ if is_reason => self.gives_reason |= follows_new && !matches!(place.before(1), Kind::Colon),
            _ if kind.is(Cue::Refusal) => self.refuses = true,
            _ if kind.is_any(&[Cue::Passing, Cue::Of, Cue::Condition]) => {
                self.has_digressed |= has_entry && last.is_some_and(|entry| !entry.is_premise)
            }
            _ if is_label(place) && !self.label.is_some_and(|label| label.kind().is(Cue::Answer)) => {
                self.label = Some(place);
            }
            _ => {}
        }
        if reply.question.asks_about(kind) {
            self.relevance += 1;
        } else if kind.is(Cue::Total) && reply.question.wants_total {
            self.relevance += TOTAL_RELEVANCE;
        }
    }

    fn pause(&mut self) {
        self.refuses = false;
        self.has_digressed = false;
    }

    fn end_clause(&mut self) {
        for entry in self.entries.iter_mut().rev().take_while(|entry| entry.clause == self.clause) {
            entry.relevance = self.relevance;
        }
        self.clause += 1;
        self.relevance = 0;
        self.has_digressed = false;
    }

    fn add(
        &mut self,
        candidate: Candidate<'t, 'a>,
        statement: &Statement,
        reply: &Reply<'_, '_>,
        working: &Working,
    ) {
        let is_computed = candidate.role == Role::Outcome;
        let stands_apart = candidate.is_alone() || candidate.is_subject();
        let is_guess = statement.asks && !stands_apart && !is_computed;
        if (is_guess || self.refuses) && !candidate.is_boxed() {
            return;
        }
        let is_premise = statement.premise.is_some_and(|premise| {
            candidate.place.index < premise.end && (premise.is_reason || !candidate.is_said())
        });
        let is_digression = self.has_digressed && !candidate.is_linked();
        let follows_operand =
            matches!(candidate.before_link(), Kind::Number(_) | Kind::Close(_) | Kind::Postfix)
                && candidate.is_linked()
                && !matches!(candidate.link(), Kind::Colon);
        self.entries.push(Entry {
            is_aside: (self.brackets > 0 && !stands_apart)
                || self.gives_reason
                || (self.gives_parts && !is_computed && self.label.is_none()),
            is_premise,
            is_in_passing: !is_computed
                && !candidate.is_subject()
                && (is_digression || is_in_passing(&candidate, working)),
            completes: follows_operand && self.numbers == reply.question.operands,
            is_first: self.entries.is_empty() && working.is_empty(),
            label: if is_announced(&candidate) { self.label.take() } else { None },
            clause: self.clause,
            relevance: 0,
            candidate,
        });
    }
}

/// Whether an earlier label is this number's: "answer is 5", "Answer - 5".
fn is_announced(candidate: &Candidate<'_, '_>) -> bool {
    let place = candidate.place;
    let follows_label =
        place.before(if matches!(place.before(1), Kind::Operator('-')) { 2 } else { 1 }).is(Cue::Answer);
    (candidate.is_linked() || candidate.starts_line() || follows_label)
        && (!candidate.is_given || candidate.ends_clause())
}

/// "for 3 people", "the 6 windows" where 6 is known, "which is 2 more than", and the second of "3 hours or 180 minutes".
fn is_in_passing(candidate: &Candidate<'_, '_>, working: &Working) -> bool {
    let place = candidate.place;
    let is_known = candidate.is_given || working.has(candidate);
    let is_comparison = candidate.before_link().is(Cue::Which)
        && (2..=3).any(|steps| place.after(steps).is(Cue::Of) || place.after(steps).spells("than"));
    place.before(1).is_any(&[Cue::Passing, Cue::Of])
        || candidate.link().is(Cue::Or)
        || (candidate.has_article() && is_known)
        || is_comparison
}
