//! CSV and TSV as people and spreadsheets save them.

use crate::{checked, column, pairs, refused, warnings};

#[test]
fn every_saved_form_gives_the_same_operations() {
    let clean = "question,answer\n\"What is 1,234 + 0.5?\",1234.5\n 7 -  9 =,-2\n";
    for content in [
        clean.into(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",\n") + ",,\n,,",
        clean.replace('\n', "\n\n  \n"),
        format!("\u{feff}sep=,\n{clean}"),
        format!("[Draft] My questions, 2026\n\nRows:,2\nInput,Output\n{clean}"),
        format!("```csv\n{clean}question,answer\n```\n"),
        clean.replace("question,answer\n", ""),
        " answer , question \n 1234.5 ,\"What is 1,234 + 0.5?\"\n -2 , 7 -  9 =\n".into(),
        "Question ; ANSWER \nWhat is 1,234 + 0.5?; 1.234,5 \n 7 -  9 =;-2".into(),
        "answer\tnote\tquestion\n1234.5\t\tWhat is 1,234 + 0.5?\n-2\ta; b\t 7 -  9 =\n".into(),
        "answer, question\n1234.5, \"What is 1,234 + 0.5?\"\n-2,  7 -  9 =\n".into(),
        "\"question\"|\"answer\"\n\"What is 1,234 + 0.5?\"|\"1,234.5\"\n\" 7 -  9 =\"|\"-2\"\n".into(),
    ] {
        assert_eq!(
            pairs(&checked(&content, "")),
            ["What is 1,234 + 0.5? => 1234.5", " 7 -  9 = => -2"],
            "{content}"
        );
    }
}

#[test]
fn a_question_keeps_its_lines_and_quotes_and_later_rows_keep_their_numbers() {
    let content = "question,answer\r\n\r\n\"Add, then say:\r\n\"\"1 + 1\"\"\",2\r\n";
    assert_eq!(column(&checked(content, "")["operations"], "operation"), ["Add, then say:\n\"1 + 1\""]);
    refused(format!("{content}\r\n\"a\r\nb\",\r\n")).says("ops:6: \"answer\" is empty");
}

#[test]
fn a_cell_of_several_lines_may_have_separators_and_an_inch_mark() {
    for separator in [",", ";", "\t", ", "] {
        let content = "answer|question\n6|\"Take wood| then saw.\nHalve 12\"\" of it.\"\n2|1+1\n"
            .replace('|', separator);
        let first = format!("Take wood{separator} then saw.\nHalve 12\" of it. => 6");
        assert_eq!(pairs(&checked(content, "")), [&first, "1+1 => 2"]);
    }
}

#[test]
fn a_header_outweighs_cells_that_another_separator_would_cut() {
    let document = checked("question\tanswer\nWhat is owed?\t£1,250.50\n", "");
    assert_eq!(pairs(&document), ["What is owed? => 1250.5"]);
}

#[test]
fn a_total_is_left_out_with_a_warning() {
    for content in ["question,answer\n1+1,2\nTotal,2\n", "id,question,answer\na,1+1,2\nTOTAL:,,2\n"] {
        let document = checked(content, "");
        assert_eq!(pairs(&document), ["1+1 => 2"]);
        assert_eq!(warnings(&document, "ops:3: this row is a total").len(), 1);
    }
}

#[test]
fn cells_that_ran_together_or_apart_are_refused() {
    refused("question,answer\n347 * 82,28,454\n").says("ops:2: this row has more cells than the header");
    refused("answer,question\n2,1+1\n3,\"1+2\n4,1+3\n").says("ops:3: a quote opens");
    refused("question,answer\n\"1+1,2\n1+2,3\n\"1+3\",4\n").says("ops:2: a quote opens");
    refused("question,answer\n#NAME?,2\n").says("took it for a formula");
}

#[test]
fn a_missing_column_is_named_beside_those_that_are_there() {
    refused("My sums\nid;question;value\n1;1+1;2\n")
        .says(r#"ops:2: there is no result among the fields ("id", "question", "value")"#);
    assert_eq!(
        pairs(&checked("Titel\nFrage;Wert\n1+1;2\n", "--question-field Frage --result-field Wert")),
        ["1+1 => 2"]
    );
}
