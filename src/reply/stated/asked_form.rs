//! Where a reply gives its answer in several forms, the one that the question asks for counts.

use super::candidate::Candidate;
use super::reply::Reply;
use crate::number::Number;
use crate::number::language::Cue;
use crate::reply::question::Question;

/// How many tokens before and after an answer are searched for another form of it.
const NEARBY: usize = 30;

/// `answer`, or its better form before token `end`.
pub(super) fn in_asked_form<'t, 'a>(
    answer: &Candidate<'t, 'a>,
    reply: &'t Reply<'a, '_>,
    end: usize,
) -> Candidate<'t, 'a> {
    let mut answer = answer.clone();
    let nearby = answer.place.index.saturating_sub(NEARBY)..end.min(answer.place.index + NEARBY);
    for is_better_form in [is_its_decimal, is_its_percentage, is_its_rounding] {
        let others = nearby.clone().filter_map(|index| Candidate::at(reply, index));
        let mut others = others.filter(|other| other.is_boxed() || !answer.is_boxed());
        if let Some(other) =
            others.find(|other| is_better_form(other, &answer, &reply.question) == Some(true))
        {
            answer = other;
        }
    }
    answer
}

/// The 9.4 of "9 remainder 2, or 9.4".
fn is_its_decimal(
    other: &Candidate<'_, '_>,
    answer: &Candidate<'_, '_>,
    question: &Question<'_>,
) -> Option<bool> {
    let has_remainder = (1..=4).any(|steps| answer.place.after(steps).is(Cue::Remainder));
    let excess = other.size.as_ref()? - answer.size.as_ref()?;
    Some(has_remainder && !question.wants_remainder && excess > Number::ZERO && excess < 1.into())
}

/// The 25 of "0.25 or 25%".
fn is_its_percentage(
    other: &Candidate<'_, '_>,
    answer: &Candidate<'_, '_>,
    question: &Question<'_>,
) -> Option<bool> {
    let share = other.size.as_ref()? * &Number::power_of_ten(-2);
    let is_same = answer.size.as_ref()?.gap_in_units(&share, 2, 1).is_lt();
    Some(question.form.is_percentage && other.is_percent() && !answer.is_percent() && is_same)
}

/// The 3.3 of "3.333, which is 3.3 to one decimal place".
fn is_its_rounding(
    other: &Candidate<'_, '_>,
    answer: &Candidate<'_, '_>,
    question: &Question<'_>,
) -> Option<bool> {
    let (rounded, size) = (other.size.as_ref()?, answer.size.as_ref()?);
    let places = question.form.rounding?.places(size);
    let is_later = other.place.index > answer.place.index;
    Some(
        is_later
            && rounded.ends_by(places)
            && !size.ends_by(places)
            && size.gap_in_units(rounded, places, 1).is_lt(),
    )
}
