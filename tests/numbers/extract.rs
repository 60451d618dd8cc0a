use llmcalc::{Rule, extract};

/// Each case is a reply and its number, which is empty for none.
#[track_caller]
pub(crate) fn reads(rule: Rule, question: Option<&str>, cases: &[(&str, &str)]) {
    let read = |reply| extract(rule, reply, question).map_or(String::new(), |number| number.to_string());
    let wrong = cases.iter().filter(|(reply, wanted)| read(reply) != *wanted);
    let wrong: Vec<_> =
        wrong.map(|(reply, wanted)| format!("{reply:?}: {:?}, not {wanted:?}", read(reply))).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn last_takes_the_last_number_in_digits() {
    reads(
        Rule::Last,
        None,
        &[
            ("347 × 82 = 28,454.", "28454"),
            ("It is −3", "-3"),
            ("7 - 9 = -2", "-2"),
            ("a loss of -$5.50", "-5.5"),
            ("\\-40", "-40"),
            ("答案是-5。", "-5"),
            ("347-82", "82"),
            ("347 - 82", "82"),
            ("(1 + 2)-3", "3"),
            ("Results:\n- 5", "5"),
            ("about .5", "0.5"),
            ("so...5", "5"),
            ("1.2e5", "120000"),
            ("4.2E-3 m", "0.0042"),
            ("2.5 × 10^3", "2500"),
            ("5 eggs", "5"),
            ("28\u{2009}454 or 1\u{202f}234\u{202f}567.5", "1234567.5"),
            ("393,\\!967", "393967"),
            ("$291{,}580$", "291580"),
            ("12\\,345", "12345"),
            ("3,4,5", "5"),
            ("100, 200", "200"),
            ("1,2345", "2345"),
            ("1/3", "3"),
            ("3.14 (to 2 places)", "2"),
            ("123456789012345678901234567890", "123456789012345678901234567890"),
            ("<think>1</think>2<think>3", "2"),
            ("<think>12</think>I do not know.", ""),
            ("<think>so far 12", ""),
            ("<|channel>thought\n12<channel|>I do not know.", ""),
            ("<|channel|>analysis<|message|>12<|end|><|start|>assistant<|channel|>final<|message|>No.", ""),
            ("<|START_THINKING|>12<|END_THINKING|><|START_TEXT|>No.<|END_TEXT|>", ""),
            ("Here are my reasoning steps:\n3 + 4 = 7<|end|>", "7"),
            ("forty-two", ""),
            ("", ""),
        ],
    );
}

#[test]
fn first_takes_the_first_number_in_digits_or_words() {
    reads(
        Rule::First,
        None,
        &[
            (" -2\n8 - 3 = 5", "-2"),
            ("minus forty-two, or 42 below", "-42"),
            ("Negative 7", "-7"),
            ("Someone said Ninety Nine.", "99"),
            ("3/4 of it", "0.75"),
            ("84/2 = 41", "84"),
            ("<think>1</think>2, 3", "2"),
            ("<|channel>thought\n1<channel|>2, 3", "2"),
            ("<|inner_prefix|>1<|inner_suffix|>2, 3", "2"),
            ("<mm:think>1</mm:think>2, 3", "2"),
            ("Here are my reasoning steps:\n1\n[BEGIN FINAL RESPONSE]\n2, 3", "2"),
            ("none at all", ""),
        ],
    );
}

#[test]
fn tagged_takes_only_a_number_between_its_tags() {
    reads(
        Rule::Tagged,
        None,
        &[
            ("3 + 4 is <start>7</start>, not 8", "7"),
            ("<start> -1,234.5\n</start>", "-1234.5"),
            ("<start>1</start> No: <start>2</start> as in <start>number</start>", "2"),
            ("<start>3 + 4</start>", ""),
            ("<start>7", ""),
            ("<think><start>7</start></think>8", ""),
            ("7", ""),
        ],
    );
}

/// A rule that took quadratic time would need minutes for each of these.
#[test]
fn long_repetitive_replies_are_read_to_the_end() {
    for unit in [
        " ",
        "\n",
        "1 ",
        "1,",
        "1, ",
        "-",
        "- ",
        "(",
        "<",
        "<start>",
        "**",
        "one ",
        "minus ",
        "a",
        "1e9999 ",
        "=1.",
        "\\frac{",
        "is ",
        "一",
        "万",
        "eins",
        "so 1 ",
        "check 1 ",
        "1 note\n",
        "answer:\n",
        "৫",
        "Q: 1 ",
        "1 a - ",
        "1 = ",
        "1 + ",
        "1 or ",
        "so 6 ",
        "6\n",
        "**1** ",
        "1. note 2 ",
        "\\boxed{1}",
        "1 (a ",
        "since 1, ",
    ] {
        let reply = format!("{}\nThe answer is <start>42</start>", unit.repeat(50_000 / unit.len()));
        let story = "A box holds 6 pens. How many are in 7 boxes?";
        for (rule, question) in
            [(Rule::Last, ""), (Rule::Tagged, ""), (Rule::Stated, "What is 6 × 7?"), (Rule::Stated, story)]
        {
            assert_eq!(extract(rule, &reply, Some(question)), Some(42.into()), "{unit:?} by {rule:?}");
        }
    }
    assert_eq!(extract(Rule::Last, &"7".repeat(1 << 20), None), None);
}
