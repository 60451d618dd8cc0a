//! Spanish.

use super::Cue::*;
use super::Language;
use super::numerals::{Numerals, Order};

#[rustfmt::skip]
pub(super) static SPANISH: Language = Language {
    code: "es",
    words: &NUMERALS,
    minus: "menos, negativo",
    spell,
    question: "¿Cuánto es {}?",
    operators: [" más ", " menos ", " por "],
    cues: &[
        (Answer, "respuesta, resultado final"),
        (Result, "resultado, solución"),
        (Discarded, "primer, primera"),
        (Conclusion, "por lo tanto, por tanto, así que, entonces, por consiguiente, en conclusión, \
            finalmente, esto significa"),
        (Total, "total, en total"),
        (Correction, "espera, perdón, corrección, corrijo, me equivoqué, en realidad, disculpa, lo siento"),
        (Contrast, "pero, sino, sin embargo"),
        (Explanation, "explicación, nota, pasos"),
        (Check, "comprobación, comprobar, verificación, verificar, comprobemos"),
        (Working, "vamos a, déjame"),
        (Reason, "porque, ya que, dado que, puesto que"),
        (Refusal, "no puedo, no sé, no podemos"),
        (Undetermined, "no se puede determinar, no se puede calcular, no se puede saber, \
            no es posible determinar, no hay suficiente información, falta información, indefinido, \
            indefinida"),
        (Link, "es, son, será, serán, sería, da, dan, obtenemos, quedan, es de, será de"),
        (Equals, "igual a, es igual a, son iguales a, equivale a"),
        (Qualifier, "aproximadamente, exactamente, unos, unas, alrededor de, más o menos"),
        (Plus, "más, mas"),
        (Minus, "menos"),
        (Times, "por, multiplicado por"),
        (DividedBy, "entre, dividido por, dividido entre"),
        (Modulo, "módulo"),
        (ToThePower, "elevado a"),
        (Range, "a"),
        (Of, "de"),
        (Squared, "al cuadrado"),
        (Cubed, "al cubo"),
        (Percent, "por ciento, porcentaje"),
        (Disowns, "no, no es, más de, menos de, mayor que, menor que, paso, en lugar de, \
            en vez de"),
        (Disowned, "es incorrecto"),
        (Bound, "al menos, como mínimo, como máximo"),
        (Between, "entre"),
        (Remark, "decimales, cifras, dígitos, pasos"),
        (Places, "decimales"),
        (Round, "redondea, redondeado, redondear"),
        (Passing, "en, para, con, por, cada, durante, después de, entre, sus"),
        (Article, "el, la, los, las, un, una"),
        (And, "y"),
        (Or, "o"),
        (Remainder, "resto, residuo"),
        (HowMany, "cuántos, cuántas"),
        (Turn, "pregunta, problema, ejercicio, usuario"),
        (Common, "cuánto, cuál, qué, que, se, del, al, tiene, hay, calcula"),
    ],
};

#[rustfmt::skip]
static NUMERALS: Numerals = Numerals {
    values: &[
        (0, 1, "cero, uno/un/una, dos, tres, cuatro, cinco, seis, siete, ocho, nueve, diez, once, \
            doce, trece, catorce, quince, dieciséis/dieciseis, diecisiete, dieciocho, diecinueve, \
            veinte, veintiuno/veintiún/veintiuna, veintidós/veintidos, veintitrés/veintitres, \
            veinticuatro, veinticinco, veintiséis/veintiseis, veintisiete, veintiocho, veintinueve"),
        (30, 10, "treinta, cuarenta, cincuenta, sesenta, setenta, ochenta, noventa"),
        (100, 100, "ciento/cien, doscientos/doscientas, trescientos/trescientas, \
            cuatrocientos/cuatrocientas, quinientos/quinientas, seiscientos/seiscientas, \
            setecientos/setecientas, ochocientos/ochocientas, novecientos/novecientas"),
    ],
    scales: &[
        (3, "mil"),
        (6, "millones/millón/millon"),
        (12, "billones/billón"),
        (18, "trillones/trillón"),
    ],
    and: "y",
    point: "coma, punto",
    under: "",
    units: "",
    order: Order::Falling,
};

fn spell(number: u16) -> String {
    match (number, NUMERALS.name(number)) {
        (100, _) => "cien".into(),
        (_, Some(word)) => word.into(),
        (..100, _) => format!("{} y {}", NUMERALS.word_for(number / 10 * 10), spell(number % 10)),
        _ => format!("{} {}", NUMERALS.word_for(number / 100 * 100), spell(number % 100)),
    }
}
