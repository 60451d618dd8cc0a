//! German.

use super::Cue::*;
use super::Language;
use super::numerals::{Numerals, Order};

#[rustfmt::skip]
pub(super) static GERMAN: Language = Language {
    code: "de",
    words: &NUMERALS,
    minus: "minus",
    spell,
    question: "Was ist {}?",
    operators: [" plus ", " minus ", " mal "],
    cues: &[
        (Answer, "antwort, endergebnis"),
        (Result, "ergebnis, lösung"),
        (Discarded, "erste, vorherige, falsche"),
        (Conclusion, "also, daher, somit, deshalb, folglich, demnach, schließlich, das bedeutet, das heißt"),
        (Total, "insgesamt, zusammen"),
        (Correction, "moment, warte, korrektur, entschuldigung, fehler, nein"),
        (Contrast, "aber, sondern, jedoch"),
        (Explanation, "erklärung, erläuterung, hinweis, rechenweg, begründung"),
        (Check, "probe, überprüfung, kontrolle, überprüfen"),
        (Working, "lass mich, lass uns, lassen sie uns"),
        (Reason, "weil, da, denn"),
        (Refusal, "ich kann nicht, ich kann das nicht, ich weiß nicht, ich weiß es nicht"),
        (Undetermined, "nicht bestimmen, nicht bestimmt werden, nicht berechnet werden, nicht ermitteln, \
            nicht genug informationen, nicht genügend informationen, nicht definiert, undefiniert"),
        (Link, "ist, sind, beträgt, betragen, ergibt, lautet, macht, erhalten wir, bleiben"),
        (Equals, "gleich, ist gleich, entspricht"),
        (Qualifier, "etwa, ungefähr, rund, genau, circa, also, somit, daher"),
        (Plus, "plus"),
        (Minus, "minus"),
        (Times, "mal"),
        (DividedBy, "durch, geteilt durch"),
        (Modulo, "modulo"),
        (ToThePower, "hoch"),
        (Range, "bis"),
        (Of, "von"),
        (Squared, "zum quadrat"),
        (Percent, "prozent"),
        (Disowns, "nicht, mehr als, weniger als, größer als, kleiner als, schritt, statt"),
        (Disowned, "ist falsch"),
        (Bound, "mindestens, höchstens"),
        (Between, "zwischen"),
        (Remark, "dezimalstellen, nachkommastellen, stellen, ziffern, schritte, schritten"),
        (Places, "dezimalstellen, nachkommastellen"),
        (Round, "runde, runden, gerundet"),
        (Passing, "in, für, mit, pro, nach, bei, von, an, auf, alle, seine, ihre, seinen, ihren"),
        (Article, "der, die, das, den, dem, ein, eine"),
        (And, "und"),
        (Or, "oder"),
        (Remainder, "rest"),
        (HowMany, "wie viele"),
        (Turn, "frage, aufgabe, benutzer, nutzer"),
        (Common, "was ist, was ergibt, wie, wie viel, wieviel, er, sie, es, wir, hat, zu, berechne, \
            kein fehler"),
    ],
};

#[rustfmt::skip]
static NUMERALS: Numerals = Numerals {
    values: &[
        (0, 1, "null, eins/ein/eine, zwei, drei, vier, fünf, sechs, sieben, acht, neun, zehn, \
            elf, zwölf, dreizehn, vierzehn, fünfzehn, sechzehn, siebzehn, achtzehn, neunzehn"),
        (20, 10, "zwanzig, dreißig/dreissig, vierzig, fünfzig, sechzig, siebzig, achtzig, neunzig"),
    ],
    scales: &[
        (2, "hundert"),
        (3, "tausend"),
        (6, "million/millionen/mio"),
        (9, "milliarde/milliarden/mrd"),
        (12, "billion/billionen"),
        (15, "billiarde/billiarden"),
        (18, "trillion/trillionen"),
    ],
    and: "und",
    point: "komma",
    under: "",
    units: "",
    order: Order::UnitsFirst,
};

fn spell(number: u16) -> String {
    let stem = |digit| if digit == 1 { "ein" } else { NUMERALS.word_for(digit) };
    match (number, NUMERALS.name(number)) {
        (_, Some(word)) => word.into(),
        (..100, _) => format!("{}und{}", stem(number % 10), spell(number / 10 * 10)),
        _ if number.is_multiple_of(100) => format!("{}hundert", stem(number / 100)),
        _ => spell(number / 100 * 100) + &spell(number % 100),
    }
}
