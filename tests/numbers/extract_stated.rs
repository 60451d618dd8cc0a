use llmcalc::{Number, Rule, extract_with_tags};

use crate::extract::reads;
use crate::support::{json_lines, public_data};

const PRODUCT: &str = "What is 347 × 82?";

/// Each reply states 28454, with the question and without.
#[track_caller]
fn state_the_product(replies: &[&str]) {
    let cases: Vec<_> = replies.iter().map(|reply| (*reply, "28454")).collect();
    reads(Rule::Stated, Some(PRODUCT), &cases);
    reads(Rule::Stated, None, &cases);
}

#[test]
fn a_marked_answer_outweighs_later_numbers() {
    state_the_product(&[
        "\\boxed{28454}, found in 3 rounds",
        "$\\boxed{\\text{28,454 units}}$ out of a possible 30,000",
        "\\boxed{347 \\times 82 = 28454}",
        "It's **28,454**. My first estimate was 28,000.",
        "**347 × 82 = 28,454**\n\nThe partial products are 27,760 and 694.",
        "The answer is 28454. Multiplying by 80 gives 27760.",
        "The answer to 347 × 82 is 28454, while 347 × 80 is 27760.",
        "### Final Answer\n\n28454\n\nConfidence: 95%",
        "ANSWER: 28454\nTime taken: 3 seconds",
        "**Answer** - 28454",
        "{\"answer\": 28454, \"confidence\": 0.9}",
        "{\"result\": \"28454\", \"tries\": 2}",
        "<answer>28454</answer> 1 of 1",
        "#### 28454\nDone in 2 lines.",
        "#### 1. Multiply by 80\n27760\n#### 2. Add 694\nThat gives 28454.",
        "The answer is 28454. (A common wrong answer is 28354.)",
    ]);
}

#[test]
fn an_explanation_does_not_replace_its_answer() {
    state_the_product(&[
        "28454\n\n347 × 80 = 27760\n347 × 2 = 694",
        "28454\n\nExplanation: 347 times 82 means adding 347 to itself 81 times.",
        "28,454, since 347 × 80 = 27,760 and 347 × 2 = 694.",
        "You get 28454 because 347 × 80 is 27760, leaving 694.",
        "The product is 28,454.\n\nExplanation:\n1. 347 × 80 = 27,760\n2. 347 × 2 = 694",
        "The product is 28,454. This is found by adding 27,760 and 694.",
        "The result is 28454. I split 82 into 80 and 2.",
        "We get 28454 (that is, 27760 and 694 together).",
        "It comes to 28454.00 to 2 decimal places.",
        "That gives 28454, a 5-digit number.",
        "That gives 28454, the product of two numbers.",
        "We get 28454. Let me know if you have one more!",
        "We get 28454. Would you like 5 more examples?",
        "347 × 82 = 28454\nCheck: 28454 / 2 = 14227 ✓",
        "28454 = 347 × 82",
        "The product is 28454.\n\n**Steps:**\n1. Times 80 gives 27760.\n2. Times 2 gives 694.",
        "I can't use tools, so I did it by hand: 28454.",
        "28454.\n\nThere are 28454 in total, in 82 rows of 347.",
        "As GPT-4, I make it 28454 on the 1st try.",
    ]);
    reads(
        Rule::Stated,
        Some(PRODUCT),
        &[
            ("347 × 82 = 28454. For comparison, 350 × 80 = 28000.", "28454"),
            ("347 times 82 is 28454, close to 28500.", "28454"),
            ("28454 is the product of 347 and 82.", "28454"),
            ("You get 28454 when you multiply 347 and 82.", "28454"),
            ("We get 28454. Dividing it by 82 gives 347 again.", "28454"),
        ],
    );
}

#[test]
fn working_ends_in_its_last_result() {
    state_the_product(&[
        "347 × 80 = 27760\n347 × 2 = 694\n27760 + 694 = 28454",
        "1. 347 × 80 = **27760**\n2. 347 × 2 = **694**\n\nSo the total is 28454.",
        "1. 347 × 80 = **27760**\n2. 347 × 2 = **694**\n3. 27760 + 694 = 28454",
        "Times 80, the result is 27760. Add 694 to get 28454.",
        "To find the answer, take 347 × 80 = 27760. Then 27760 + 694 = 28454.",
        "Answer: 347 × 80 = 27760, and 27760 + 694 = 28454.",
        "The first part is 27760, because 80 is 8 tens.\nThe second is 694.\nAdding them gives 28454.",
        "The first part is 27760. Note the zero. Now 27760 + 694 = 28454.",
        "Write down **4** and carry **1**.\nPutting it all together, we get 28454.",
        "Step 1: 27760\nStep 2: 694\nStep 3: 28454",
        "    347\n  ×  82\n  -----\n    694\n  27760\n  -----\n  28454",
        "| Part | Value |\n|---|---|\n| 80 | 27760 |\n| 2 | 694 |\n| Total | 28454 |",
        "\\[\n347 \\times 82 = 347 \\times (80 + 2)\n\\]\n\\[\n= 27{,}760 + 694 = 28{,}454\n\\]",
        "An estimate is 28000, but the exact value is 28454.",
        "What is 347 × 82? 28454",
        "Question: What is 347 × 82?\nAnswer: 28454",
    ]);
}

#[test]
fn a_correction_replaces_what_it_corrects() {
    state_the_product(&[
        "28354. Wait, it's 28454.",
        "The answer is 28354. Actually, I get 28454.",
        "**28354**... sorry, 28454",
        "\\boxed{28354}\nOops, I dropped a carry: 28454.",
        "28354, no, 28454",
        "The answer is 28354. Hmm, that should be 28454.",
        "The answer is 28354. Let me double-check: 27760 + 694 = 28454. So it is 28454.",
        "Answer: 28354\nAnswer: 28454",
        "It is 28454, not 28354.",
        "Not 28354 but 28454.",
        "I get 28454 rather than 28354.",
        "The answer is 28454. My earlier 28354 was wrong.",
        "The answer is 28454. Wait, is it 28354? No, I was right.",
    ]);
}

#[test]
fn thinking_tokens_and_further_turns_are_left_out() {
    state_the_product(&[
        "<think>The answer is 1.</think>28454",
        "[THINK]\\boxed{1}[/THINK]28454",
        "<|channel|>analysis<|message|>Answer: 1<|end|><|channel|>final<|message|>28454<|return|>",
        "28454</think>",
        "assistantfinal28454",
        "analysisThe answer is 1.assistantfinalThat makes 28454.",
        "◁think▷\\boxed{1}◁/think▷It comes to 28454.",
        "28454<|user|>Add 2.<|assistant|>The answer is 28456.",
        "28454<|im_end|>\n<|im_start|>user\nThe answer is 5",
        "It is 28454<unused12><0x0A>",
        "It is 28454 [control_12]",
        "28454\n\nQ: What is 2 + 2?\nA: 4",
        "28454\nWhat is 12 × 12?\n144",
    ]);
}

#[test]
fn every_spelling_of_a_number_is_read() {
    reads(
        Rule::Stated,
        None,
        &[
            ("2.874×10¹⁸", "2874000000000000000"),
            ("$1.5 \\times 10^{-3}$", "0.0015"),
            ("It is 10^6.", "1000000"),
            ("About 1.5 million people.", "1500000"),
            ("It makes three hundred and twelve.", "312"),
            ("The answer is one.", "1"),
            ("Zero.", "0"),
            ("Seven minus nine is negative two.", "-2"),
            ("Seven plus five equals twelve.", "12"),
            ("It is two and a half.", "2.5"),
            ("It is minus 8 degrees.", "-8"),
            ("- 8", "-8"),
            ("It is - 8.", "-8"),
            ("-**8**", "-8"),
            ("The balance is -$1,250.75.", "-1250.75"),
            ("It is –3.", "-3"),
            ("So \\(x = -\\dfrac{2}{3}\\).", "-2/3"),
            ("\\boxed{\\frac{-2}{3}}", "-2/3"),
            ("It is 2 1/3 cups.", "7/3"),
            ("Answer: 5 / 6", "5/6"),
            ("It is 0.1\\overline{6}.", "1/6"),
            ("66.666...", "66.666"),
            ("The answer is 7/2 = 3.5", "3.5"),
            ("The answer is 1/3 (about 0.33).", "1/3"),
            ("1/3, or about 0.33", "1/3"),
            ("It is 0.25 or 25%.", "0.25"),
            ("That is 15%.", "15"),
            ("The area is 25 cm^2.", "25"),
            ("The area is 25 m².", "25"),
            ("It goes at 60 km/h.", "60"),
            ("It is 1 234 567.", "1234567"),
            ("1'234'567", "1234567"),
            ("12,34,567", "1234567"),
            ("1.234.567,5", "1234567.5"),
            ("Le résultat est 12,75 euros.", "12.75"),
            ("答案是42。", "42"),
            ("It is 0x1F.", "31"),
            ("17 ÷ 5 = 3 remainder 2", "3"),
            ("5! = 120", "120"),
            ("√144 = 12", "12"),
            ("*42*", "42"),
            ("`42`", "42"),
            ("42?", "42"),
        ],
    );
}

#[test]
fn a_reply_that_commits_to_no_number_states_none() {
    let replies = [
        "",
        "I can't multiply 347 and 82 without a tool that has 10 digits.",
        "Sorry, I don't know what 347 times 82 is.",
        "What is 347 × 82?",
        "347 × 82",
        "347 × 82 =",
        "You want the product of 347 and 82.",
        "347 × 80 = 27760\n347 × 2 =",
        "347 × 80 = 27760\nThen we add 27760 +",
        "It is between 28,000 and 29,000.",
        "Roughly 28,000-29,000.",
        "From 28,000 to 29,000.",
        "More than 28,000.",
        "It is > 28000",
        "It is either 28454 or 28354.",
        "It is not 28354.",
        "\\boxed{2\\sqrt{3}}",
        "It is 2π.",
        "1/0",
        "<think>It is 28454, unless",
        "One moment, please.",
    ];
    reads(Rule::Stated, Some(PRODUCT), &replies.map(|reply| (reply, "")));
}

#[test]
fn a_choice_is_the_number_that_is_said_to_be_what_was_asked_for() {
    let cases = [
        ("9.9 is larger.", "9.9"),
        ("9.11 is larger than 9.9.", "9.11"),
        ("So 9.9 is greater than 9.11.", "9.9"),
        ("9.9 is the bigger one, as 0.9 is more than 0.11.", "9.9"),
        ("The larger number is 9.11.", "9.11"),
        ("9.11 is larger. Wait, no: 9.9 is larger.", "9.9"),
        ("9.9 is smaller than 9.11.", ""),
        ("9.9 is not larger.", ""),
        ("Which is larger, 9.11 or 9.9?", ""),
    ];
    reads(Rule::Stated, Some("Which is larger, 9.11 or 9.9?"), &cases);
    reads(
        Rule::Stated,
        Some("Which is less: 4, 7 or 9?"),
        &[("4 is the smallest.", "4"), ("9 is more.", "")],
    );
    reads(Rule::Stated, Some("Is 91 or 97 prime?"), &[("97 is prime.", "97")]);
}

#[test]
fn the_question_tells_the_answer_from_the_givens() {
    for (question, reply, stated) in [
        ("What is 5 × 1?", "5 × 1 = 5", "5"),
        ("What is 5 × 1?", "The answer is 5.", "5"),
        ("What is 5 × 1?", "You get 5.", "5"),
        ("What is 10 - 5?", "Taking 5 from 10 leaves 5.", "5"),
        ("What is 4 - 9?", "4 - 9 = -5", "-5"),
        ("What is 0 - 9?", "That would make -9 in all.", "-9"),
        ("What is 6 / 2?", "6 / 2 = 3, so there are 3 in each half.", "3"),
        ("2 + 2 =", "2 + 2 = 4\n4 + 4 = 8\n8 + 8 = 16", "4"),
        ("What is 84 / 2?", "84/2", ""),
        ("What is 84 / 2?", "84/2 is 41", "41"),
        ("What is the remainder of 17 / 5?", "It goes 3 times with remainder 2.", "2"),
        ("What is 17 mod 5?", "17 divided by 5 is 3 with a remainder of 2.", "2"),
        ("How many digits has 2^10?", "It has 4 digits.", "4"),
        ("What is 20% off $50?", "20% of 50 = 10, and 50 - 10 = 40.", "40"),
        ("Ann has 12 pens and loses 5. How many pens are left?", "Ann has 7 pens left after losing 5.", "7"),
        ("Ann has 12 pens and loses 5. How many pens are left?", "She has 7 pens and 3 pencils.", "7"),
        ("Ann has 12 pens and loses 5. How many pens are left?", "She has seven pens left.", "7"),
        ("Ann has 12 pens and loses 6. How many pens are left?", "Ann has 6 pens left.", "6"),
        ("Ann has 12 pens and loses 5. How many pens are left?", "Ann has 12 pens. She loses 5.", ""),
        ("A pen costs $3. What do a dozen cost?", "They cost $36 for the 2 boxes.", "36"),
        (
            "Bo buys 3 packs of 4 and eats 2. How many are left?",
            "3 packs hold 12. So he has 12.\nHe eats 2, which leaves 10.",
            "10",
        ),
        (
            "Bo buys 3 packs of 4 and eats 9. How many are left?",
            "He buys 3 × 4 = 12.\nHe has 12 - 9 = 3 left.",
            "3",
        ),
        (
            "Bo buys 3 packs of 4 and eats 9. How many are left?",
            "He buys 12 and eats 9.\nSo he has 3 left.",
            "3",
        ),
    ] {
        reads(Rule::Stated, Some(question), &[(reply, stated)]);
    }
}

#[test]
fn unmarked_working_ends_in_what_it_comes_to() {
    const GCD: &str = "Find the greatest common divisor of 84 and 36.";
    const LCM: &str = "Find the least common multiple (LCM) of 14 and 42.";
    for (question, reply, stated) in [
        ("What is 4!?", "4! equals 24.", "24"),
        ("What is 90 + 7?", "97 is the answer to \"What is 90 + 7?\"", "97"),
        ("What is 7^3?", "The base is 7, and 7 × 7 = 49. So 7^3 is equal to 7 × 7 × 7.", ""),
        ("What is 5^4?", "It is 5 multiplied by itself, a product of four numbers.", ""),
        ("What is 5 + 6?", "It is 11! That is all.", "11"),
        ("Add 410, 96 and 7.", "410\n96\n7\n= 513", "513"),
        ("What is 90.5 - 8.25 + 3?", " 90.50\n- 8.25\n------\n 82.25\n\nThen 82.25 + 3 = 85.25", "85.25"),
        ("Calculate -( 6 * -7 ).", "6 * -7 = -42\nWith the sign: -(-42) = 42", "42"),
        ("Calculate 2 * (3 + 4) - 1.", "3 + 4 = **7**\n2 * 7 = 14\n14 - 1 = 13", "13"),
        (GCD, "84 ÷ 36 = 2 remainder 12\n36 ÷ 12 = 3 remainder 0\n\nThe last divisor, 12, is the GCD.", "12"),
        (GCD, "84 = 2 × 36 + 12\n36 = 3 × 12 + 0\nThe GCD is 12. The remainder is 0.", "12"),
        (GCD, "Let me check each factor.\n\n2² = 4 and 3¹ = 3\n\nGCD = 4 × 3 = 12", "12"),
        (GCD, "4 × 3 = 12 is the GCD.\n\nVerification:\n- 84 / 12 = 7\n- 36 / 12 = 3", "12"),
        (LCM, "1. **Factor both numbers into two primes**:\n2 × 21 = 42", "42"),
        (
            "Al reads 90 pages at 30 a day. How many weeks is that?",
            "90 / 30 = 3 days\nHe needs one week.",
            "1",
        ),
        ("What share is 8 of 24 pens?", "Give the answer in percent: 8 red / 24 pens * 100 = 33.3", "33.3"),
        ("Round 7 / 4 to 3 digits.", "7 / 4 = 1.75. Since it does not end in .005, it stays.", "1.75"),
        (LCM, "14 = 2 × 7\n42 = 2 × 3 × 7\nLCM = 2 × 3 × 7 = 42", "42"),
        (LCM, "14 × 3 = 42. Since 42 is a multiple of 14, the LCM is 42.", "42"),
        (LCM, "2 × 3 = 6\nLCM = 6 × 7 = 42\n\nI can verify this: 42 ÷ 14 = 3 and 42 ÷ 42 = 1.", "42"),
        (
            "How many legs have 2 dogs and 4 humans?",
            "Dog: 8 legs\nHuman: 8 legs\nIn all there are 16 legs.",
            "16",
        ),
        ("What is 3 + 4?", "3 + 4 = 7\n\nHuman: What is 5 + 6?\nAssistant: 11", "7"),
        ("Al is 8th and passes 2 cars. What place is he in?", "He gains 2, so he is in 6th place.", "6"),
        (
            "Bo has 30 eggs and 2 boxes of 12. How many eggs won't fit?",
            "24 fit, so she can't pack 6 eggs.",
            "6",
        ),
        ("Bo has 30 eggs. How many are broken?", "Half would be 15. This cannot be determined.", ""),
        ("Bo has 3 more than Al. How many have both?", "Al has x. With 2 people:\nAnswer: 2x + 3", ""),
        ("What is 14 / 8?", "\\boxed{\\frac{\\mathbf{7}\\text{ m}}{\\mathrm{4}}}", "1.75"),
        ("What is 84 / 2?", "\\boxed{\\frac{\\mathrm{84}}{\\mathrm{2}}}", ""),
    ] {
        reads(Rule::Stated, Some(question), &[(reply, stated)]);
    }
}

/// Each case is a reply to `question`, and its number.
#[track_caller]
fn answers(question: &str, cases: &[(&str, &str)]) {
    reads(Rule::Stated, Some(question), cases);
}

#[test]
fn a_breakdown_does_not_replace_the_answer_before_it() {
    state_the_product(&[
        "**28,454**\n\nThe parts:\n- 347 × 80 = **27,760**\n- 347 × 2 = **694**",
        "Sure! That's **28,454**.\n\nHow to get there:\n- Tens: **27,760**\n- Units: **694**",
        "**28454**\n\nSince 82 = 80 + 2, 347 × 80 = 27760 and so 347 × 2 = 694.",
    ]);
    answers(PRODUCT, &[("The product is 28,454.\n\n- 347 × 80 = 27,760\n- 347 × 2 = 694", "28454")]);
    let replies = [
        "It costs **$41**.\n\nHats: 3 × $7 = **$21**\nCaps: 4 × $5 = **$20**",
        "It costs $41 in total.\n\n- Hats: 3 × $7 = $21\n- Caps: 4 × $5 = $20",
        "It costs **$41**: **$21** for hats and **$20** for caps.",
        "Hats: 3 × $7 = **$21**\nWith the caps, he pays $41.",
        "The hats cost **$21**.\n\n\\[ \\text{Bill} = 41 \\]",
    ];
    answers("Jo buys 3 hats at $7 and 4 caps at $5. What does he pay?", &replies.map(|reply| (reply, "41")));
}

#[test]
fn a_story_ends_in_what_it_asks_for() {
    let replies = [
        "So the cost is 3 * $7 = $21. With $50, the change is found by taking that away: $50 - $21 = $29.",
        "The hats cost $21. His change is $50 (paid) - $21 (cost) = $29 in coins.",
        "The hats cost $21. His change is 50 dollars minus 21 dollars, leaving 29 dollars.",
        "The hats cost $21. Taking away the $21, he keeps $29, including a $4 coin.",
        "The hats cost $21. His money goes from $50 to $29.",
        "The hats cost $21. He keeps $29 ($50 vs. $21).",
        "Hats cost $21. Here's the rest:\nPaid: $50\nChange: $29",
        "1. Hats: 3 × $7 = $21 \n2. Change: $50 - $21 = $29\n3. Let's verify: $21 + $29 = $50 ✓",
        "1. The hats cost $21. 2. He keeps $29. 3. That is all.",
        "* **Day 1:** Since he pays with $50, he gets 50 - 21 = 29 back.",
        "The change is $29. This figure is from Table 4 of the 10-K, filed on March 12, 2021.",
        "He keeps $29. He paid at 15:30.",
    ];
    answers(
        "Jo buys 3 hats at $7 and pays with $50. What is his change?",
        &replies.map(|reply| (reply, "29")),
    );
    let buses = [
        "130 / 40 = 3.25. Since we cannot halve a bus, we round up to 4.",
        "130 / 40 = 3.25 buses, which is rounded up to 4.",
        "130 / 40 = 3.25. So the school needs at least 4 buses for all 130 pupils.",
        "130 / 40 = 3.25. We round 3.25 buses up to 4.",
        "40n ≥ 130\nn ≥ 4",
        "They need 4 buses. Each holds 40 pupils.",
    ];
    answers("A bus holds 40 pupils. How many buses do 130 need?", &buses.map(|reply| (reply, "4")));
    for (question, stated) in [("How old is Bo?", "9"), ("How old is Ann?", "13")] {
        answers(question, &[("So Bo is 9 years old and Ann is 13 years old.", stated)]);
    }
    answers("How long do 5 men take for 60 m?", &[("5 men dig it in 12 days.", "12")]);
    answers("How long is it, in minutes?", &[("Time = 180 minutes = 3 hours.", "180")]);
    answers("How many coins have Ed and Flo together?", &[("Flo has 14 coins, making 24 in all.", "24")]);
    answers(
        "Mia has 3 boxes of 8 and eats 16. How many days do the rest last at 1 a day?",
        &[("She has 3 * 8 = 24. The rest last for 8 days.", "8"), ("She has 24. She eats 16.", "24")],
    );
    answers("How long will Al wait for 2 trains?", &[("So he will wait 45 minutes for the 2 trains.", "45")]);
}

#[test]
fn of_several_forms_the_one_that_was_asked_for_is_taken() {
    for (question, reply, stated) in [
        ("What percent of 40 is 14?", "14 / 40 = 0.35 or 35%.", "35"),
        ("What percent of 40 is 14?", "It is 35%, which is 0.35.", "35"),
        ("What is 14 / 40?", "14 / 40 = 0.35 or 35%.", "0.35"),
        ("What is 7 / 9 to three decimal places?", "7 / 9 = 0.7777..., which is 0.778.", "0.778"),
        ("What is 7 / 9 to three decimal places?", "7 / 9 = 0.77777 (or 0.778, rounded)", "0.778"),
        ("What is 7 / 9 to three decimal places?", "\\boxed{0.77777}, or about 0.778", "0.77777"),
        ("What is 1234 + 567, to the nearest hundred?", "1234 + 567 = 1801, or 1800.", "1800"),
        ("What is 29 / 4?", "29 / 4 is 7 remainder 1, that is 7.25.", "7.25"),
    ] {
        answers(question, &[(reply, stated)]);
    }
}

#[test]
fn a_marked_answer_that_is_no_one_number_states_none() {
    let replies = [
        "The answer is 5√2.",
        "The answer is 5 sqrt(2).",
        "Answer: 9(π + 1)",
        "The answer is 3 + 4i.",
        "With x = 4, it is \\boxed{\\sqrt{13}}.",
        "\\boxed{-2i}",
        "\\boxed{4!}",
        "\\boxed{\\frac{\\pi}{4}}",
        "\\boxed{3, 8}",
        "\\boxed{x = 3, y = 8}",
        "\\boxed{3:4}",
        "The answer is 3 and 8.",
        "The answer is 3x - y + 1 = 0.",
        "\\boxed{12}. No, wait. The answer is \\boxed{",
    ];
    answers("What is the value?", &replies.map(|reply| (reply, "")));
    answers(
        "What is the value?",
        &[
            ("\\boxed{x = 5}", "5"),
            ("\\boxed{45^\\circ}", "45"),
            ("\\boxed{5\\sqrt{2} \\approx 7.07}", "7.07"),
            ("\\boxed{12 \\text{ m/s}^2}", "12"),
            ("It is 12. Put it in \\boxed{}.", "12"),
        ],
    );
}

#[test]
fn amounts_keep_their_scale_and_all_their_digits() {
    answers(
        "How much is it?",
        &[
            ("It is $1.2bn.", "1200000000"),
            ("Answer: 45K", "45000"),
            ("It is ₹1.5 crore.", "15000000"),
            ("정답은 7만 5천 원입니다.", "75000"),
            ("Totalnya 4 juta rupiah.", "4000000"),
            ("It costs EUR1,300.", "1300"),
            ("123,456,78", "12345678"),
            ("The sum is **123 456 7**.", "1234567"),
            ("{\"answer\": \"-\\\\frac{3}{8}\"}", "-0.375"),
        ],
    );
    answers("What is the temperature?", &[("Answer: 300K", "300")]);
    answers("Gari la Juma lina viti vingapi?", &[("Jibu: 2,000", "2000")]);
}

#[test]
fn labelled_replies_are_read_as_their_labels_say() {
    for (file, most_misread) in [
        ("answers/chat_styles.jsonl", 0),
        ("answers/misread.jsonl", 1),
        ("answers/model_labelled.jsonl", 1),
        ("answers/pitfalls.jsonl", 0),
        ("answers/prose.jsonl", 0),
        ("answers/unmarked_working.jsonl", 0),
    ] {
        let Some(path) = public_data(file) else { return };
        let cases = json_lines(&path);
        let misread = cases.iter().filter(|case| {
            let label = case["stated"].as_str().map(|label| label.parse::<Number>().unwrap());
            let tags = case["tags"].as_object().cloned().unwrap_or_default();
            let answer = case["answer"].as_str().unwrap();
            extract_with_tags(Rule::Stated, answer, case["question"].as_str(), &tags) != label
        });
        let misread: Vec<_> = misread.collect();
        assert!(!cases.is_empty() && misread.len() <= most_misread, "{file}: {misread:#?}");
    }
}

#[test]
fn worked_solutions_end_in_their_results() {
    let Some(path) = public_data("operations/gsm8k_test.jsonl") else { return };
    for case in json_lines(&path) {
        let (working, result) = case["answer"].as_str().unwrap().split_once("\n#### ").unwrap();
        answers(case["question"].as_str().unwrap(), &[(working, &result.replace(',', ""))]);
    }
}

#[test]
fn a_number_word_that_is_said_outweighs_the_questions_digits() {
    answers(
        "Add 3, 4 and 5.",
        &[("Twelve is the sum of 3, 4 and 5.", "12"), ("It is twelve, the sum of 3, 4 and 5.", "12")],
    );
}
