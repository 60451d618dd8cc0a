//! How the library's enums are spelled and explained on the command line.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::analysis::Verdict;
use crate::batch::{Calculator, Modes};
use crate::number::lexer::DecimalMark;
use crate::operations::generate::Family;
use crate::reply::Rule;

macro_rules! values {
    ($type:ty: $($variant:ident = $name:literal $(| $alias:literal)?, $help:literal;)+) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($name)$(.alias($alias))?.help($help)),+
                })
            }
        }
    };
}

values! { Rule:
    Last = "last", "The last number in digits, as in the result fields of a batch";
    First = "first", "The first number, in digits or words";
    Tagged = "tagged", "Only a number between <start> and </start>";
    Stated = "stated", "The number that the reply gives as its final answer";
}

values! { Verdict:
    Right = "right", "The rule finds a number, and it is right";
    Wrong = "wrong", "The rule finds another number";
    Unreadable = "unreadable", "The rule finds no number";
    ModelError = "model_error" | "model-error", "The reply was cut off, empty or refused, or its expression was unusable";
    InfrastructureError = "infrastructure_error" | "infrastructure-error", "The call failed, which no accuracy counts";
}

values! { Modes:
    LlmOnly = "llm-only", "The model answers alone";
    Calculator = "calculator", "The model answers with the calculator";
    Both = "both", "Every question is asked both ways";
}

values! { Calculator:
    TwoStep = "two-step", "One call asks for an expression, and a second gives its result";
    Native = "native", "As a tool, through the API's tool calls";
}

values! { DecimalMark:
    Point = "point", "1,234.5";
    Comma = "comma", "1.234,5";
}

values! { Family:
    Power = "power", "7^5";
    Root = "root", "sqrt(50) and cbrt(27)";
    Factorial = "factorial", "12!";
    Log = "log" | "logarithm", "log10(500), log2(64) and ln(7)";
    Trig = "trig" | "trigonometry", "sin(30°), cos(45°) and tan(60°)";
}
