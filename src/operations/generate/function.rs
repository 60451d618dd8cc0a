//! Powers, roots, factorials, logarithms and trigonometry.

use num_bigint::BigInt;

use super::distinct;
use super::random::Random;
use crate::error::{Error, Result};
use crate::number::Number;
use crate::operations::{Operation, Tags, positional_id};

/// Of an irrational result. A double has several more, so every platform rounds it alike.
const PLACES: usize = 8;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    /// 7^5
    Power,
    /// sqrt(50) and cbrt(27)
    Root,
    /// 12!
    Factorial,
    /// log10(500), log2(64) and ln(7)
    #[value(alias = "logarithm")]
    Log,
    /// sin(30°), cos(45°) and tan(60°)
    #[value(alias = "trigonometry")]
    Trig,
}

fn exact(expression: &str, operator: &str, operands: &[u32], result: Number) -> Operation {
    let operands = ["x", "y"].into_iter().zip(operands.iter().map(u32::to_string));
    let tags = Tags::from_json([("operator", format!("\"{operator}\""))].into_iter().chain(operands));
    Operation { tags, ..Operation::new("", format!("What is {expression}?"), result) }
}

/// On the small whole arguments used here, these functions are rational only at multiples of a half.
fn applied(name: &str, x: u32, unit: &str, value: f64) -> Option<Operation> {
    let approximate = (value * 2.0 - (value * 2.0).round()).abs() > 1e-9;
    let result = Number::parse(&format!("{value:.PLACES$}"))?;
    Some(Operation { approximate, ..exact(&format!("{name}({x}{unit})"), name, &[x], result) })
}

fn each(
    name: &str,
    unit: &str,
    arguments: impl Iterator<Item = u32>,
    function: fn(f64) -> f64,
) -> Vec<Operation> {
    arguments.filter_map(|x| applied(name, x, unit, function(x.into()))).collect()
}

impl Family {
    /// What the family's stream is drawn for, and all of its questions.
    fn questions(self) -> (&'static str, Vec<Operation>) {
        let whole = Number::from_integer;
        match self {
            Self::Power => {
                let pairs = (2..=99).flat_map(|x| (2..=9).map(move |y| (x, y)));
                let power =
                    |(x, y)| exact(&format!("{x}^{y}"), "pow", &[x, y], whole(BigInt::from(x).pow(y)));
                ("power", pairs.map(power).collect())
            }
            Self::Root => {
                let square = each("sqrt", "", (2..=300).chain((18..=300).map(|n| n * n)), f64::sqrt);
                let cube = each("cbrt", "", (2..=100).chain((5..=100).map(|n| n * n * n)), f64::cbrt);
                ("root", [square, cube].concat())
            }
            Self::Factorial => {
                let factorial = |x| exact(&format!("{x}!"), "factorial", &[x], whole((1..=x).product()));
                ("factorial", (0..=30).map(factorial).collect())
            }
            Self::Log => {
                let common = each("log10", "", (2..=300).chain((3..=9).map(|n| 10u32.pow(n))), f64::log10);
                let binary = each("log2", "", (2..=300).chain((9..=30).map(|n| 1 << n)), f64::log2);
                ("log", [common, binary, each("ln", "", 2..=300, f64::ln)].concat())
            }
            Self::Trig => {
                let angles = || (0..=360).step_by(5);
                let sin = each("sin", "°", angles(), |degrees| degrees.to_radians().sin());
                let cos = each("cos", "°", angles(), |degrees| degrees.to_radians().cos());
                let tan = each("tan", "°", angles().filter(|x| x % 180 != 90), |degrees| {
                    degrees.to_radians().tan()
                });
                ("trig", [sin, cos, tan].concat())
            }
        }
    }
}

/// `count` distinct questions, from each family in turn for as long as it has any left. Without a
/// count it is 100, or all that there are.
pub(crate) fn functions(families: &[Family], count: Option<usize>, seed: u64) -> Result<Vec<Operation>> {
    let mut ranked = Vec::new();
    for family in distinct(families) {
        let (name, questions) = family.questions();
        let order = Random::new(seed, &format!("function {name}")).shuffled(questions.len() as u64);
        ranked.extend(order.map(|at| questions[at as usize].clone()).enumerate());
    }
    if count.is_some_and(|count| count > ranked.len()) {
        return Err(Error::input(format!(
            "those functions have only {} questions; lower --count",
            ranked.len()
        )));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let chosen = ranked.into_iter().take(count.unwrap_or(100)).enumerate();
    Ok(chosen.map(|(index, (_, operation))| Operation { id: positional_id(index), ..operation }).collect())
}
