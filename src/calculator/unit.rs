//! Units. They change no value, but 2 km and 300 m do not make 302.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::function::Function;
use super::parse::{Operator, Step};
use crate::number::language::english;

/// The units of money, length, time, mass, volume and speed. Commas part the units, and spaces their spellings.
const DIMENSIONS: [&str; 6] = [
    "$ dollar usd, € euro eur, £ gbp, ¥ yen yuan, ₹ rupee, cent penny pennies pence, nickel, dime",
    "km kilometer kilometre, m meter metre, cm centimeter centimetre, mm millimeter millimetre, \
     mi mile, yd yard, ft foot feet, inch inches",
    "ms millisecond, s sec second, min minute, h hr hour, day, week, month, yr year, decade, century centuries",
    "kg kilogram kilo, g gram, mg milligram, ton tonne, lb pound, oz ounce",
    "l liter litre, ml milliliter millilitre, gal gallon, quart, pint, cup, tbsp tablespoon, tsp teaspoon",
    "mph, kph kmh, knot",
];

/// A product with one of these may be a conversion, as in `2 km * 1000 + 300 m`.
const FACTORS: [i64; 9] = [7, 10, 12, 16, 24, 60, 100, 1000, 3600];

/// Words after a number that change its value, beside those that spell numbers.
const MULTIPLES: [&str; 12] = ["dozen", "half", "halve", "lakh", "crore", "k", "K", "M", "B", "bn", "y", "n"];

/// A set of units of measure, with a bit for each.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Measures(u64);

struct Table {
    units: HashMap<&'static str, u64>,
    dimensions: Vec<u64>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { units: HashMap::new(), dimensions: Vec::new() };
    let mut bit = 1;
    for dimension in DIMENSIONS {
        let first = bit;
        for unit in dimension.split(", ") {
            table.units.extend(unit.split(' ').map(|spelling| (spelling, bit)));
            bit <<= 1;
        }
        table.dimensions.push(bit - first);
    }
    table
});

impl Measures {
    /// The unit that `name` spells, if any. `M` is no metre, but `L` is a litre.
    pub(super) fn named(name: &str) -> Self {
        let name = if name.len() > 1 || name == "L" { name.to_lowercase() } else { name.into() };
        let singular = name.strip_suffix('s').filter(|singular| singular.len() > 1);
        let bit = TABLE.units.get(&*name).or_else(|| TABLE.units.get(singular?));
        Self(bit.copied().unwrap_or(0))
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn is_money(self) -> bool {
        self.0 & TABLE.dimensions[0] != 0
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Whether `word` after a number multiplies it, as "million" and "dozen" do.
pub(super) fn is_number(word: &str) -> bool {
    let singular = word.trim_end_matches('s');
    english::read(word).is_some() || english::scale(singular).is_some() || MULTIPLES.contains(&singular)
}

/// Whether `word` names things that are counted. A plural does, but for `tens`, `thirds` and `millones`.
pub(super) fn is_counted(word: &str) -> bool {
    let Some(singular) = word.strip_suffix('s') else {
        return ["each", "people", "children", "men", "women"].contains(&word);
    };
    let is_part = singular.ends_with("th") || ["third", "quarter", "percent"].contains(&singular);
    let is_large = word.contains("illion") || word.contains("illiard") || word.contains("illone");
    let is_operator = ["less", "moins", "menos", "mais", "fois", "veces", "vezes"].contains(&word);
    singular.len() > 2 && !(is_part || is_large || is_operator || is_number(singular))
}

/// Whether `word` belongs to the number before it, whatever follows: a unit of measure, or a multiple.
pub(crate) fn qualifies_number(word: &str) -> bool {
    let singular = word.trim_end_matches('s');
    !Measures::named(word).is_empty() || english::scale(singular).is_some() || MULTIPLES.contains(&singular)
}

/// What is known of the unit of a value.
#[derive(Clone, Copy, Default)]
struct Quantity {
    measures: Measures,
    /// Its unit may be another than those written in it, as that of `5 hours * 18` is.
    is_product: bool,
    /// It is a bare number among [`FACTORS`].
    is_factor: bool,
}

impl Quantity {
    /// `None` if the two cannot be added or compared.
    fn plus(self, other: Self) -> Option<Self> {
        let differ_in = |units: u64| {
            let [own, others] = [self, other].map(|quantity| quantity.measures.0 & units);
            own != 0 && others != 0 && own & others == 0
        };
        let is_product = self.is_product || other.is_product;
        if TABLE.dimensions.iter().any(|units| differ_in(*units)) || (!is_product && differ_in(u64::MAX)) {
            return None;
        }
        Some(Self { measures: self.measures.and(other.measures), is_product, is_factor: false })
    }

    fn times(self, other: Self) -> Self {
        let converts = self.is_factor || other.is_factor;
        let measures = if converts { Measures::default() } else { self.measures.and(other.measures) };
        Self { measures, is_product: true, is_factor: false }
    }
}

/// Whether `steps` add or compare numbers of different units.
pub(super) fn are_mixed(steps: &[Step<'_>]) -> bool {
    steps.iter().any(|step| matches!(step, Step::Unit(_))) && follow(steps).is_none()
}

fn follow(steps: &[Step<'_>]) -> Option<()> {
    use Function::{Max, Mean, Median, Min, Subtract, Sum};
    let mut stack: Vec<Quantity> = Vec::new();
    let mut steps = steps.iter();
    while let Some(step) = steps.next() {
        let (count, adds) = match *step {
            Step::Number(literal) => {
                let is_factor = literal.is_whole()
                    && literal.size() < 6
                    && FACTORS.iter().any(|factor| literal.value() == Some((*factor).into()));
                stack.push(Quantity { is_factor, ..Quantity::default() });
                continue;
            }
            Step::Unit(measures) => {
                *stack.last_mut()? = Quantity { measures, ..Quantity::default() };
                continue;
            }
            Step::Negate | Step::Percent | Step::Swap => continue,
            Step::Whole(_) | Step::Constant(_) | Step::Counter => (0, false),
            Step::Operator(operator) => (2, matches!(operator, Operator::Add | Operator::Subtract)),
            Step::Call(function, count) => {
                (count, matches!(function, Sum | Subtract | Min | Max | Mean | Median))
            }
            Step::Over(_, length) => {
                follow(steps.as_slice().get(..length)?)?;
                steps.nth(length - 1);
                (3, false)
            }
        };
        let mut operands = stack.split_off(stack.len().checked_sub(count)?).into_iter();
        let first = operands.next().unwrap_or_default();
        stack.push(if adds {
            operands.try_fold(first, Quantity::plus)?
        } else {
            operands.fold(first, Quantity::times)
        });
    }
    Some(())
}
