//! Which of a statement's numbers is the one that it puts forward.

use super::entry::Entry;
use super::working::Working;
use crate::number::language::Cue;
use crate::reply::equation::Role;
use crate::reply::question::Question;

/// How well a number serves. The fields count in their order, and among equals the last number is taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_boxed: bool,
    /// It is called the answer or the result.
    is_labelled: bool,
    /// It is in no aside.
    is_main: bool,
    /// The statement does not go on to compute something else.
    is_final: bool,
    /// It is more than the scene: no premise, no date, and no number of the question said in passing.
    is_foreground: bool,
    is_bold: bool,
    /// How well its unit fits what was asked for.
    fit: usize,
    completes_question: bool,
    /// It is computed, or is what the reply has just come to, or is not in the question and is in digits or said.
    is_new: bool,
    is_not_in_passing: bool,
    relevance: usize,
    /// The reply has not come to it before.
    is_fresh: bool,
    clause: usize,
    /// Something is said to be this number.
    is_said: bool,
}

pub(super) fn choose<'e, 't, 'a>(
    entries: &'e [Entry<'t, 'a>],
    question: &Question<'_>,
    working: &Working,
) -> Option<&'e Entry<'t, 'a>> {
    let last_step =
        entries.iter().rfind(|entry| !entry.is_aside && (is_computed(entry) || is_rounded(entry)));
    entries.iter().max_by_key(|entry| {
        let candidate = &entry.candidate;
        let is_final = !last_step.is_some_and(|last| supersedes(last, entry, working));
        let is_old_news = entry.is_in_passing && candidate.is_given && !working.has_just_come_to(candidate);
        let is_mere_word = candidate.mention.is_worded() && !candidate.is_said();
        let is_new = is_computed(entry) || !(candidate.is_given || is_mere_word);
        // A new number with no unit may well count the right thing: "14 coins, making 24 in all".
        let may_fit = question.wants_count() && is_new && candidate.is_bare() && !entry.is_in_passing;
        Rank {
            is_boxed: candidate.is_boxed(),
            is_labelled: entry.label.is_some() && is_final,
            is_main: !entry.is_aside,
            is_final,
            is_foreground: !(entry.is_premise || is_old_news || candidate.is_date()),
            is_bold: candidate.is_bold() && !candidate.is_given,
            fit: candidate.fit(question).max(may_fit.into()),
            completes_question: entry.completes && question.is_expression,
            is_new: is_new || (working.has_just_come_to(candidate) && !candidate.has_article()),
            is_not_in_passing: !entry.is_in_passing || is_rounded(entry),
            relevance: entry.relevance,
            is_fresh: is_computed(entry) || !working.has(candidate),
            clause: entry.clause,
            is_said: candidate.is_said(),
        }
    })
}

fn is_computed(entry: &Entry<'_, '_>) -> bool {
    entry.candidate.role == Role::Outcome
}

/// "which rounds up to 9", "we round 8.3 up to 9"
fn is_rounded(entry: &Entry<'_, '_>) -> bool {
    let place = entry.candidate.place;
    let says_round = |steps| place.before(steps).is(Cue::Round) && !place.before(steps).is(Cue::Range);
    place.before(1).is(Cue::Round) && (1..=6).any(says_round)
}

/// A step replaces the numbers before it. An outcome stays if nothing is made of it, as in
/// "3 × 4 = 12 boys and 2 × 4 = 8 girls".
fn supersedes(step: &Entry<'_, '_>, entry: &Entry<'_, '_>, working: &Working) -> bool {
    entry.candidate.place.index < step.candidate.place.index
        && (!is_computed(entry) || is_rounded(step) || working.is_used(&entry.candidate))
}
