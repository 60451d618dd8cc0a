use llmcalc::{Rule, extract_with_tags};
use serde_json::json;

/// Each case is a `language` tag or none, a question, a reply, and its number.
#[track_caller]
fn reads(rule: Rule, cases: &[(&str, &str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(language, question, reply, wanted)| {
        let tags = if language.is_empty() { json!({}) } else { json!({ "language": language }) };
        let read = extract_with_tags(rule, reply, Some(question), tags.as_object().unwrap());
        let read = read.map_or(String::new(), |number| number.to_string());
        (read != *wanted).then(|| format!("{language} {reply:?}: {read:?}, not {wanted:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn signs_and_number_words_are_read_with_or_without_a_tag() {
    let cases = [
        ("es", "¿Cuánto es 3 - 5?", "menos 2", "-2"),
        ("es", "¿Cuánto es uno más cinco?", "Uno más cinco es seis.", "6"),
        ("es", "¿Cuánto es uno menos tres?", "Uno menos tres es igual a menos dos.", "-2"),
        ("es", "¿Cuánto es cinco menos cuatro?", "Cinco menos cuatro es uno.", "1"),
        ("es", "", "Son dos mil trescientos cuarenta y un euros.", "2341"),
        ("es", "", "La respuesta es 2,5 millones.", "2500000"),
        ("es", "", "seis", "6"),
        ("fr", "Combien font deux moins neuf ?", "Deux moins neuf font moins sept.", "-7"),
        ("fr", "", "Cela fait quatre-vingt-dix-sept.", "97"),
        ("fr", "", "La réponse est soixante et onze.", "71"),
        ("fr", "", "quatre-vingt-un", "81"),
        ("fr", "", "Il lui reste 50 cents.", "50"),
        ("fr", "Quel âge a-t-il ?", "Il avait 5 ans et il a donc 8 ans.", "8"),
        ("de", "Was ist vier minus neun?", "Vier minus neun ist minus fünf.", "-5"),
        ("de", "", "Das ergibt zweihundertdreiundvierzig.", "243"),
        ("de", "", "Die Antwort ist eine Million zweitausendeins.", "1002001"),
        ("de", "", "Es sind 1,2 Billionen.", "1200000000000"),
        ("de", "", "Das ist drei Komma null fünf.", "3.05"),
        ("ru", "Сколько будет два минус пять?", "Два минус пять равно минус три.", "-3"),
        ("ru", "", "Получится две тысячи сорок один.", "2041"),
        ("ru", "", "Сумма равна двадцати трём.", "23"),
        ("zh", "3减5等于多少？", "负2", "-2"),
        ("zh", "三加四等于几？", "三加四等于七。", "7"),
        ("zh", "一减三等于几？", "一减三等于负二。", "-2"),
        ("zh", "", "一共是一百零五个。", "105"),
        ("zh", "", "答案是一百五。", "150"),
        ("zh", "", "答案是三分之二。", "2/3"),
        ("zh", "", "这是5千克。", "5"),
        ("zh", "", "结果是1亿2000万。", "120000000"),
        ("ja", "三引く五はいくつですか？", "三引く五はマイナス二です。", "-2"),
        ("ja", "", "答えは百五です。", "105"),
        ("ja", "", "答えは一です。", "1"),
        ("ja", "", "全部で2万3,500円になります。", "23500"),
    ];
    reads(Rule::Stated, &cases);
    reads(Rule::Stated, &cases.map(|(_, question, reply, stated)| ("", question, reply, stated)));
    reads(
        Rule::First,
        &[("zh", "", "一共有5个", "5"), ("de", "", "Ein Kind hat zwölf.", "12"), ("es", "", "once", "11")],
    );
    reads(
        Rule::Tagged,
        &[("fr", "", "<start>moins douze</start>", "-12"), ("", "", "<start>٤٢</start>", "42")],
    );
    reads(Rule::Stated, &[("", "What is 6 × 7?", "Once the elf is done, it has 42.", "42")]);
}

#[test]
fn digits_of_other_scripts_are_digits() {
    reads(
        Rule::Stated,
        &[
            ("", "", "الجواب: ٣٫٥", "3.5"),
            ("", "", "۱۲۳", "123"),
            ("", "৫ × ৬ কত?", "৫ × ৬ = ৩০। উত্তর: ৩০ টি", "30"),
            ("", "", "-४२", "-42"),
            ("", "", "答えは１，２００です。", "1200"),
            ("", "", "\\boxed{౧౮}", "18"),
        ],
    );
}

#[test]
fn the_tag_settles_separators_and_else_the_question_does() {
    reads(
        Rule::Stated,
        &[
            ("de", "", "57.500", "57500"),
            ("de-DE", "", "1,250", "1.25"),
            ("pt_BR", "", "1.250", "1250"),
            ("de", "", "2.5", "2.5"),
            ("de", "", "0.125", "0.125"),
            ("de", "", "1,234,567", "1234567"),
            ("de", "", "1.234,5", "1234.5"),
            ("de-CH", "", "1.250", "1.25"),
            ("es-MX", "", "1,250", "1250"),
            ("ru", "", "8.333", "8.333"),
            ("ru", "", "8,333", "8.333"),
            ("fr", "", "12 500,75", "12500.75"),
            ("en", "Was ist 9 / 8?", "1.125", "1.125"),
            ("", "Was ist 900 + 225?", "Das sind 1.125.", "1125"),
            ("", "Was ist 900 + 225?", "The answer is 1,125, which is the sum.", "1125"),
            ("", "Was ist 2.25 / 2?", "Das sind 1.125.", "1.125"),
            ("", "1.000.000 - 998.875 =", "1.125", "1125"),
            ("", "What is 9 / 8?", "Die Antwort ist 1.125", "1.125"),
            ("", "What is gcd(1250,2500)?", "1,250", "1250"),
            ("", "", "1.125", "1.125"),
        ],
    );
    reads(Rule::Last, &[("de", "", "57.500", "57.5"), ("es", "", "menos 2", "2")]);
}

#[test]
fn each_language_marks_concludes_refuses_and_runs_on() {
    reads(
        Rule::Stated,
        &[
            (
                "",
                "Tim hat 12 Äpfel und isst 6. Wie viele Äpfel bleiben?",
                "Er isst die Hälfte.\nAlso bleiben 6 Äpfel für die 2 Tage.",
                "6",
            ),
            (
                "",
                "Wie viel kosten 4 Hefte zu 3 Euro?",
                "Die Antwort lautet 12. Ein Stift kostet 2 Euro.",
                "12",
            ),
            (
                "",
                "Wie viel verdient er in 50 Wochen?",
                "50 * 1.150 $ = 57.500 $\nEr verdient also 57.500 $ in 12 Monaten.\n\nAnswer: 57.500",
                "57500",
            ),
            (
                "",
                "¿Cuánto es 7 por 8?",
                "Respuesta: 56\n\nPregunta: ¿Cuánto es 2 por 9?\nRespuesta: 18",
                "56",
            ),
            ("", "¿Cuántos años tiene Ana?", "Podría tener 12, pero no se puede determinar.", ""),
            (
                "",
                "Combien de jours faut-il pour 60 pages ?",
                "60 / 20 = 3. Donc il faut 3 jours pour les 2 livres.",
                "3",
            ),
            ("", "Сколько будет 9 + 8?", "Получается 16. Подождите, ошибка: будет 17.", "17"),
            ("", "12乘以3是多少？", "答案：36\n\n问题：5乘以5是多少？\n答案：25", "36"),
            ("", "有24个苹果，每盒6个，需要几个盒子？", "24 ÷ 6 = 4\n所以需要4个盒子，每盒装2层。", "4"),
            (
                "",
                "りんごが5個あり、2個食べました。残りは何個ですか？",
                "5 - 2 = 3\n回答：3\n\n問題：4 + 4は？\n回答：8",
                "3",
            ),
            (
                "",
                "1日に4キロ走ります。3日で何キロですか？",
                "4 × 3 = 12です。したがって、12キロを3日間で走ります。",
                "12",
            ),
        ],
    );
}

#[test]
fn bare_digits_are_read_in_the_base_of_the_tag() {
    for (base, reply, wanted) in [
        (16, r"\boxed{B7}", "183"),
        (16, "The answer is 0xB7.", "183"),
        (16, "A sum of 5A and 5D gives b7", "183"),
        (16, "We add them: 5A + 5D = B7 (base 16).", "183"),
        (16, "-1F", "-31"),
        (11, "Answer: A", "10"),
        (9, "101₉", "82"),
        (9, r"$76_9 + 14_9 = 101_{9}$", "82"),
        (9, "In base 9, the result is 101.", "82"),
        (9, "The result is 101 in base 9.", "82"),
        (9, "The answer is 82₁₀.", "82"),
        (2, "1010", "10"),
        (10, "1,010", "1010"),
        (16, "I cannot add these.", ""),
    ] {
        let question = format!("In base {base}, what is the sum?");
        let read = extract_with_tags(
            Rule::Stated,
            reply,
            Some(&question),
            json!({"base": base}).as_object().unwrap(),
        );
        assert_eq!(read.map_or(String::new(), |number| number.to_string()), wanted, "{reply}");
    }
}
