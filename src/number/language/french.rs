//! French.

use super::Cue::*;
use super::Language;
use super::numerals::{Numerals, Order};

#[rustfmt::skip]
pub(super) static FRENCH: Language = Language {
    code: "fr",
    words: &NUMERALS,
    minus: "moins",
    spell,
    question: "Combien font {} ?",
    operators: [" plus ", " moins ", " fois "],
    cues: &[
        (Answer, "réponse, résultat final"),
        (Result, "résultat, solution"),
        (Discarded, "premier, première"),
        (Conclusion, "donc, ainsi, par conséquent, alors, finalement, en conclusion, cela signifie"),
        (Total, "total, au total, en tout"),
        (Correction, "attendez, attends, pardon, correction, en fait, désolé, je me suis trompé"),
        (Contrast, "mais, cependant"),
        (Explanation, "explication, remarque, étapes"),
        (Check, "vérification, vérifions, vérifier"),
        (Working, "calculons, reprenons"),
        (Reason, "car, parce que, parce qu'il, puisque, puisqu'il"),
        (Refusal, "je ne peux pas, je ne sais pas"),
        (Undetermined, "impossible de déterminer, impossible de calculer, impossible de savoir, \
            ne peut pas être déterminé, ne pouvons pas déterminer, ne peut pas déterminer, \
            pas assez d'informations, indéfini, indéfinie"),
        (Link, "est, sont, font, fait, sera, c'est, donne, obtient, obtenons, vaut, reste, soit, est de, \
            sera de, est donc de"),
        (Equals, "égale, égalent, égal à, est égal à, est égale à"),
        (Qualifier, "environ, exactement, approximativement, à peu près, donc"),
        (Plus, "plus"),
        (Minus, "moins"),
        (Times, "fois, multiplié par"),
        (DividedBy, "divisé par"),
        (Modulo, "modulo"),
        (ToThePower, "puissance"),
        (Range, "à"),
        (Of, "sur, de"),
        (Squared, "au carré"),
        (Cubed, "au cube"),
        (Percent, "pour cent, pourcentage"),
        (Disowns, "pas, plus de, moins de, supérieur à, inférieur à, étape, au lieu de"),
        (Disowned, "est faux"),
        (Bound, "au moins, au plus"),
        (Between, "entre"),
        (Remark, "décimales, chiffres, étapes"),
        (Places, "décimales"),
        (Round, "arrondi, arrondir, arrondis, arrondissez"),
        (Passing, "en, pour, avec, par, chaque, pendant, après, dans, ses, des, aux"),
        (Article, "le, la, les, un, une"),
        (And, "et"),
        (Or, "ou"),
        (Remainder, "le reste, un reste"),
        (HowMany, "combien de"),
        (Turn, "question, problème, exercice, utilisateur"),
        (Common, "combien, quel, quelle, que, il, elle, du, nous, calculez"),
    ],
};

#[rustfmt::skip]
static NUMERALS: Numerals = Numerals {
    values: &[
        (0, 1, "zéro/zero, un/une, deux, trois, quatre, cinq, six, sept, huit, neuf, dix, onze, \
            douze, treize, quatorze, quinze, seize, dix-sept, dix-huit, dix-neuf"),
        (20, 10, "vingt, trente, quarante, cinquante, soixante, soixante-dix/septante, \
            quatre-vingts/quatre-vingt/huitante, quatre-vingt-dix/nonante"),
        (71, 1, "soixante et onze/soixante-onze, soixante-douze, soixante-treize, \
            soixante-quatorze, soixante-quinze, soixante-seize"),
        (91, 1, "quatre-vingt-onze, quatre-vingt-douze, quatre-vingt-treize, \
            quatre-vingt-quatorze, quatre-vingt-quinze, quatre-vingt-seize"),
    ],
    scales: &[
        (2, "cent/cents"),
        (3, "mille"),
        (6, "million/millions"),
        (9, "milliard/milliards"),
        (12, "billion/billions"),
        (15, "billiard/billiards"),
        (18, "trillion/trillions"),
    ],
    and: "et",
    point: "virgule",
    under: "",
    units: "",
    order: Order::Falling,
};

fn spell(number: u16) -> String {
    let (hundreds, rest) = (number / 100, number % 100);
    match (number, NUMERALS.name(number)) {
        (_, Some(word)) => word.into(),
        (81..90, _) => format!("quatre-vingt-{}", spell(number % 10)),
        (..100, _) => format!(
            "{}{}{}",
            spell(number / 10 * 10),
            if number % 10 == 1 { " et " } else { "-" },
            spell(number % 10)
        ),
        (100, _) => "cent".into(),
        (..200, _) => format!("cent {}", spell(rest)),
        _ if rest == 0 => format!("{} cents", spell(hundreds)),
        _ => format!("{} cent {}", spell(hundreds), spell(rest)),
    }
}
