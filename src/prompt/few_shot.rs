//! The solved examples of the `few-shot` and `equations` prompts.

use std::collections::BTreeMap;

use crate::batch::{Example, ExampleSet};
use crate::calculator::from_question;
use crate::model::Message;
use crate::operations::generate;
use crate::operations::{Notation, Operator, Shape, Tags};
use crate::reply;

/// The set for questions that are not one of the five operators on two numbers.
const OTHER: &str = "other";
const SHOWN: usize = 3;

/// `x`, `y` and the answer.
type Solved = (i64, i64, &'static str);

/// Three examples and a spare for each operator.
const SOLVED: [(Operator, &str, [Solved; 4]); 5] = [
    (Operator::Add, "addition", [(23, 45, "68"), (7, 86, "93"), (59, 74, "133"), (31, 12, "43")]),
    (Operator::Sub, "subtraction", [(68, 23, "45"), (14, 51, "-37"), (90, 7, "83"), (42, 19, "23")]),
    (Operator::Mul, "multiplication", [(12, 7, "84"), (23, 45, "1035"), (6, 58, "348"), (31, 14, "434")]),
    (Operator::Div, "division", [(84, 7, "12"), (45, 18, "2.5"), (22, 63, "0.3492"), (91, 13, "7")]),
    (Operator::Mod, "modulo (remainder)", [(47, 5, "2"), (19, 64, "19"), (86, 13, "8"), (72, 9, "0")]),
];

/// The instructions of the two prompts, in which `{}` is the operation's name.
pub(crate) const FEW_SHOT: &str = "Solve the {} problem. Reply with just the number.";
pub(crate) const EQUATIONS: &str = "Here are solved {} equations:";

pub(crate) fn sets(instruction: &str) -> BTreeMap<String, ExampleSet> {
    let set = |operation: &str, examples: Vec<(String, &str)>| ExampleSet {
        instruction: instruction.replace("{}", operation),
        examples: examples
            .into_iter()
            .map(|(question, answer)| Example { question, answer: answer.into() })
            .collect(),
    };
    let mut sets = BTreeMap::new();
    for (operator, operation, solved) in &SOLVED {
        for notation in [Notation::Digits, Notation::Words] {
            let examples =
                solved.iter().map(|(x, y, answer)| (generate::question(*x, operator, *y, notation), *answer));
            sets.insert(key(operator, notation), set(operation, examples.collect()));
        }
    }
    let mixed = [("(14 + 9) * 3", "69"), ("81 / 6 - 2", "11.5"), ("7 - 4^2", "-9"), ("5 * (12 - 8)", "20")];
    sets.insert(
        OTHER.into(),
        set("arithmetic", mixed.map(|(sum, answer)| (format!("What is {sum}?"), answer)).into()),
    );
    sets
}

fn key(operator: &Operator, notation: Notation) -> String {
    format!("{}/{}", operator.name(), notation.name())
}

/// A batch's example sets, with the shape of each example worked out once.
pub(crate) struct Examples(BTreeMap<String, (ExampleSet, Vec<Shape>)>);

impl Examples {
    pub(crate) fn new(sets: &BTreeMap<String, ExampleSet>) -> Self {
        let shapes = |set: &ExampleSet| {
            set.examples.iter().map(|example| Shape::of(&example.question, &Tags::default())).collect()
        };
        Self(sets.iter().map(|(key, set)| (key.clone(), (set.clone(), shapes(set)))).collect())
    }

    /// The instruction for `question` and its examples, if the prompts have example sets.
    fn chosen(&self, question: &str, tags: &Tags) -> Option<(&str, Vec<&Example>)> {
        if self.0.is_empty() {
            return None;
        }
        let shape = Shape::of(question, tags);
        let notation =
            if shape.notation.as_deref() == Some("words") { Notation::Words } else { Notation::Digits };
        let own = shape.operator.as_ref().and_then(|operator| self.0.get(&key(operator, notation)));
        let (set, shapes) = own.or(self.0.get(OTHER))?;
        let harmless = set.examples.iter().zip(shapes).filter_map(|(example, its_shape)| {
            (!gives_away((&example.question, its_shape), (question, &shape))).then_some(example)
        });
        Some((&set.instruction, harmless.take(SHOWN).collect()))
    }

    /// What goes before `question`.
    pub(crate) fn messages(&self, question: &str, tags: &Tags) -> Vec<Message> {
        let Some((instruction, examples)) = self.chosen(question, tags) else { return Vec::new() };
        let turns = examples.into_iter().flat_map(|example| {
            [Message::new("user", &example.question), Message::new("assistant", &example.answer)]
        });
        std::iter::once(Message::new("system", instruction)).chain(turns).collect()
    }

    /// One message: the instruction, the examples as solved equations, and `question` as an open one.
    /// A base model continues an unbroken list best. A small chat model takes that for one problem and
    /// copies a number from it, so there a request stands between the solved ones and the open one.
    pub(crate) fn equations(&self, question: &str, tags: &Tags, is_raw: bool) -> Message {
        let (instruction, examples) = self.chosen(question, tags).unwrap_or_default();
        let equation = |question: &str| open_equation(question).unwrap_or_else(|| question.into());
        let solved =
            examples.iter().map(|example| format!("{} {}\n", equation(&example.question), example.answer));
        let request = if is_raw { "" } else { "\nSolve the next one. Reply with just the result.\n" };
        Message::new(
            "user",
            [instruction, "\n", &solved.collect::<String>(), request, &equation(question)].concat(),
        )
    }
}

/// `7 + 0 =` for "What is 7 + 0?" and for `7 + 0`; `None` for a question in other words.
pub(super) fn open_equation(question: &str) -> Option<String> {
    let asked = question.strip_prefix("What is ").and_then(|rest| rest.strip_suffix('?'));
    let is_bare = !question.contains(|c: char| c.is_alphabetic() || "=?".contains(c));
    asked.or(is_bare.then_some(question)).map(|sum| format!("{sum} ="))
}

/// Whether an example is the question itself, however spaced or worded, or its mirror image.
fn gives_away((example, its_shape): (&str, &Shape), (question, shape): (&str, &Shape)) -> bool {
    let sum = |text: &str| text.replace(|c: char| !c.is_ascii_digit() && !"+-*/^().".contains(c), "");
    let Shape { x, y, operator, .. } = its_shape;
    let (Some(x), Some(y)) = (x, y) else {
        return [question, &from_question(question).unwrap_or_default()].map(sum).contains(&sum(example));
    };
    let (Some(asked_x), Some(asked_y)) = (&shape.x, &shape.y) else {
        // In a story such as "Ann has 12 bags of 7 apples", any two numbers may be the operands.
        let numbers = reply::numbers(question);
        return numbers.contains(x) && numbers.contains(y);
    };
    let commutes = matches!(operator, Some(Operator::Add | Operator::Mul));
    (x, y) == (asked_x, asked_y) || (commutes && (y, x) == (asked_x, asked_y))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calculator::calculate;

    #[test]
    fn no_example_is_the_question_in_other_words() {
        for (question, tags, answer) in [
            ("What is the product of 12 and 7?", r#"{"operator": "mul"}"#, "84"),
            ("Please calculate 7 × 12", "null", "84"),
            ("Ann has seven bags of 12 apples. How many apples has she?", r#"{"operator": "mul"}"#, "84"),
            ("What is (fourteen plus nine) times three?", "null", "69"),
        ] {
            let messages =
                Examples::new(&sets(FEW_SHOT)).messages(question, &serde_json::from_str(tags).unwrap());
            assert_eq!(messages.len(), 1 + 2 * SHOWN, "{question}");
            assert!(messages.iter().all(|message| message.content != answer), "{question}");
        }
    }

    #[test]
    fn every_example_is_solved_right() {
        for example in sets(FEW_SHOT).values().flat_map(|set| &set.examples) {
            let computed = calculate(&from_question(&example.question).unwrap()).unwrap().value().to_f64();
            assert!((computed - example.answer.parse::<f64>().unwrap()).abs() < 5e-5, "{}", example.question);
        }
    }
}
