//! The questions and raw answers behind the figures, for a page that shows them.
//!
//! Their text waits in a temporary file while the records are read, and only as much of it as a
//! browser handles well comes back.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use super::answers::{Answer, Group};
use super::calls::Thought;
use super::heatmap::MAX_SPAN;
use super::load::Judged;
use super::questions::{Names, page_key};
use super::verdict::Verdict;
use crate::error::{Error, Result};
use crate::model::TokenLogprob;
use crate::number::Number;

/// The most bytes of answers that a page holds.
const BUDGET: u64 = 64 << 20;
/// About what a row takes besides its text.
const ROW_BYTES: u64 = 60;
/// The most bytes that are kept of one text. A longer one loses its middle.
const LONGEST: usize = 8000;

/// The answers of one score.
#[derive(Debug)]
pub(crate) struct Evidence {
    /// How many of them `json` holds.
    pub(crate) kept: u64,
    /// An array with an entry for each:
    /// `[[batch, operator, notation, [x, y], [x digits, y digits], verdicts, mistake, source, failure,
    /// question key, carries, group, whether the rules differ, trust, what its equations show, value of `--x`],
    /// [experiment id, question, result, answer, numbers read, error, [expression, its result, what was shown],
    /// [confidence, index of the first wrong token, [[token, probability, [[alternative, probability]]]]],
    /// [reasoning, its tokens], [first false equation, its exact value, whether it is in the reasoning, how often
    /// the same words stand before it], [[value that the inline calculator replaced, what it put in]]]]`.
    /// Verdicts and numbers go by the score's rules.
    pub(crate) json: String,
}

/// The text of every row, in the order of their numbers.
pub(super) struct Spool {
    file: BufWriter<File>,
    /// Where each row's text starts, and where the last ends.
    offsets: Vec<u64>,
}

impl Spool {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { file: BufWriter::new(tempfile::tempfile().map_err(failed)?), offsets: vec![0] })
    }

    pub(super) fn add(&mut self, judged: &Judged<'_>) -> Result<()> {
        let Judged { record, readings, calculation, .. } = judged;
        let (fields, result) = (record.mode(judged.mode), judged.reference.result);
        let spelled = |number: &Number| clipped(&number.shown()).into_owned();
        let read: Vec<_> = readings.iter().map(|reading| reading.value().map(spelled)).collect();
        let corrections = judged.calls.calculations().filter_map(|used| used.correction.as_ref());
        let text = (
            clipped(&record.experiment_id),
            clipped(&record.question),
            spelled(result),
            fields.answer.map(clipped),
            read,
            fields.error.map(clipped),
            calculation.map(|(expression, result)| {
                (
                    clipped(expression),
                    result.map(spelled),
                    judged.faulty.and_then(|(_, shown)| shown.map(clipped)),
                )
            }),
            tokens(judged),
            (judged.answer.thought != Thought::Never)
                .then(|| (judged.reasoning.map(clipped), judged.answer.reasoning_tokens())),
            judged
                .checked
                .first_slip()
                .map(|slip| (clipped(slip.text), spelled(slip.exact), slip.is_in_reasoning, slip.occurrence)),
            Vec::from_iter(
                corrections.map(|correction| [clipped(&correction.written), clipped(&correction.inserted)]),
            ),
        );
        let bytes = serde_json::to_vec(&text).map_err(|cause| failed(cause.into()))?;
        self.offsets.push(self.offsets[self.offsets.len() - 1] + bytes.len() as u64);
        self.file.write_all(&bytes).map_err(failed)
    }

    /// The evidence of each group.
    pub(super) fn collect(self, groups: &[Group], names: &Names) -> Result<Vec<Evidence>> {
        let chosen = self.choose(groups);
        let mut file = self.file.into_inner().map_err(|cause| failed(cause.into_error()))?;
        let mut collect = |group: &Group| -> io::Result<Evidence> {
            let mut rows: Vec<_> = group.rows.iter().filter(|row| chosen[row.number as usize]).collect();
            rows.sort_unstable_by_key(|row| row.number);
            file.rewind()?;
            let (mut reader, mut position, mut json) = (BufReader::new(&file), 0, vec![b'[']);
            for row in &rows {
                let [start, end] = [0, 1].map(|next| self.offsets[row.number as usize + next]);
                json.extend_from_slice(if json.len() == 1 { b"[" } else { b",[" });
                write_facts(&mut json, row, group.rules.len(), names)?;
                json.push(b',');
                reader.seek_relative((start - position) as i64)?;
                reader.by_ref().take(end - start).read_to_end(&mut json)?;
                json.push(b']');
                position = end;
            }
            json.push(b']');
            Ok(Evidence { kept: rows.len() as u64, json: String::from_utf8(json).map_err(io::Error::other)? })
        };
        groups.iter().map(|group| collect(group).map_err(failed)).collect()
    }

    /// Which answers fit in the budget. Each heatmap cell gets one answer of each verdict before any gets
    /// a second, so a large cell cannot crowd out a small one.
    fn choose(&self, groups: &[Group]) -> Vec<bool> {
        let mut turns = Vec::new();
        for group in groups {
            let mut taken = HashMap::<_, u32>::new();
            for Answer { question, number, verdicts, .. } in &group.rows {
                let y = question.operands.map(|(_, y)| y).filter(|y| i64::from(*y).abs() <= MAX_SPAN);
                let cell = (question.operator, question.notation, question.digits, y, verdicts[0]);
                let turn = taken.entry(cell).or_default();
                turns.push((*turn, *number));
                *turn += 1;
            }
        }
        within(turns, &self.offsets, BUDGET)
    }
}

/// For each row's number, whether the budget lasts until its turn.
fn within(mut turns: Vec<(u32, u32)>, offsets: &[u64], budget: u64) -> Vec<bool> {
    turns.sort_unstable();
    let (mut chosen, mut spent) = (vec![false; offsets.len() - 1], 0);
    for (_, number) in turns {
        let number = number as usize;
        spent += offsets[number + 1] - offsets[number] + ROW_BYTES;
        chosen[number] = spent <= budget;
    }
    chosen
}

fn write_facts(json: &mut Vec<u8>, row: &Answer, rules: usize, names: &Names) -> io::Result<()> {
    let question = &row.question;
    let [operator, notation] =
        [question.operator, question.notation].map(|name| name.map(|name| names.text(name)));
    let (source, failure) = (row.aid.map(|aid| aid.source), row.aid.and_then(|aid| aid.failure));
    let facts = (
        row.batch,
        operator,
        notation,
        question.operands,
        question.digits,
        &row.verdicts[..rules],
        row.mistake,
        source,
        failure,
        page_key(question.key),
        question.carries,
        question.grouped.map(|name| names.text(name)),
        row.rules_differ,
        row.trust,
        row.finding(),
        question.along.map(|name| names.text(name)),
    );
    Ok(serde_json::to_writer(json, &facts)?)
}

/// The parts of a reply's text that its tokens are. A character that several make goes with the last of them.
fn tokens(judged: &Judged<'_>) -> Option<serde_json::Value> {
    let (reply, reading) =
        (judged.tokenized.filter(|reply| reply.text.len() <= LONGEST)?, &judged.readings[0]);
    let wrong = reading
        .number
        .as_ref()
        .filter(|_| reading.verdict == Verdict::Wrong && judged.reference.base.is_none());
    let first_wrong = wrong
        .zip(reading.span.as_ref())
        .and_then(|(wrong, number)| reply.first_wrong(number, &wrong.value, judged.reference.result));
    let rounded = |token: &TokenLogprob| (token.probability() * 1e4).round() / 1e4;
    let parts = reply.tokens.iter().map(|(bytes, token)| {
        let others = token.top_logprobs.iter().filter(|other| other.bytes() != token.bytes());
        let others = Vec::from_iter(others.map(|other| (clipped(&other.token), rounded(other))));
        let [start, end] = [bytes.start, bytes.end].map(|at| reply.text.floor_char_boundary(at));
        (&reply.text[start..end], rounded(token), others)
    });
    Some(serde_json::json!([judged.confidence, first_wrong, Vec::from_iter(parts)]))
}

fn clipped(text: &str) -> Cow<'_, str> {
    if text.len() <= LONGEST {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(LONGEST / 2), text.ceil_char_boundary(text.len() - LONGEST / 2));
    let left_out = text[head..tail].chars().count();
    format!("{}\n[… {left_out} characters left out …]\n{}", &text[..head], &text[tail..]).into()
}

fn failed(cause: io::Error) -> Error {
    Error::writing(&std::env::temp_dir(), cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_both_its_ends() {
        let long = format!("a{}z", "é".repeat(LONGEST));
        let kept = clipped(&long);
        assert!(
            kept.starts_with("aé") && kept.ends_with("éz") && kept.contains("[… 4002 characters left out …]")
        );
    }

    #[test]
    fn a_small_cell_keeps_its_answers_when_a_large_one_cannot() {
        let offsets: Vec<_> = (0..=6).map(|number| 40 * number).collect();
        let turns = vec![(0, 0), (1, 1), (2, 2), (3, 3), (0, 4), (1, 5)];
        assert_eq!(within(turns, &offsets, 4 * (40 + ROW_BYTES)), [true, true, false, false, true, true]);
    }
}
