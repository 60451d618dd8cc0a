//! The terminal, Markdown and figures.

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::fixture::{Case, Folder, ask, assert_says, sum, tables, three_models};
use crate::support::Exits;

fn study(model: &str) -> Folder {
    let folder = Folder::new();
    let cases =
        tables(&[3], 100, |_, _, _, y, result| if y < 50 { result.to_string() } else { "-1000".into() });
    folder.batch("a", model, &cases, json!({"study": "tables"}));
    folder.batch("b", "acme/large", &cases, json!({"study": "tables"}));
    folder
}

#[test]
fn a_first_report_is_short_and_the_full_one_has_the_rest() {
    let case = |n| {
        sum(n, n < 9)
            .aided(&format!("{n}000 + 7"), 1000 * n + 7, 1000 * n + 7)
            .with("llm_only_latency_seconds", 0.25)
    };
    let folder = Folder::of(&(0..25).map(case).collect::<Vec<_>>());
    let (screen, text) = (folder.screen(&[]), folder.text(&[]));
    assert!(screen.lines().count() <= 20, "{screen}");
    assert_says(&screen, "1. acme/small ██▉····· 36.0% 20–56 ████████ 100% 86–100 +64.0* 0.25");
    assert_says(
        &text,
        "- acme/small got 36.0% of 25 questions right alone, and 100% with the calculator. The calculator helped",
    );
    assert_says(&text, "alone 36.0% of 25 20.2–55.5% 9 16 0 0 0");
}

#[test]
fn six_models_with_warnings_fit_one_screen_and_each_further_one_takes_two_lines() {
    let folder = Folder::new();
    for count in 1..=12 {
        let case = |n| {
            let case = sum(n, n < 2 * count).aided(&format!("{n}000 + 7"), 1000 * n + 7, 1000 * n + 7);
            let case = case.with("llm_only_cost", 1e-7).with("llm_only_latency_seconds", 123.0);
            let case = case.with("llm_with_calculator_latency_seconds", 0.5);
            if n > 20 { case.failed(if n == 29 { "timeout" } else { "truncated" }) } else { case }
        };
        let cases = Vec::from_iter((0..30).map(case).chain([ask("Not asked yet", 1)]));
        folder.batch(
            &format!("b{count:02}"),
            &format!("a-maker/a-model-with-a-long-name-{count}b"),
            &cases,
            json!({}),
        );
        let screen = folder.screen(&[]);
        assert!(screen.lines().count() <= 40 + 2 * count.saturating_sub(6), "{screen}");
        assert!(
            screen.lines().all(|line| line.width() <= 80) && screen.matches("\n- ").count() <= 5,
            "{screen}"
        );
        assert_eq!(screen.matches("\n! ").count(), 3, "{screen}");
    }
}

#[test]
fn a_pipe_gets_eighty_columns_and_colour_only_on_demand() {
    let folder = study(&"模型-with-a-very-long-name/".repeat(5));
    let text = folder.text(&[]);
    assert!(text.lines().all(|line| line.width() <= 80) && !text.contains('\u{1b}'), "{text}");
    let forced = |no_color| {
        folder.report(&["--full"]).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).exits(0).stdout
    };
    assert!(forced("").contains("\u{1b}[38;5;226m\u{1b}[48;5;226m▀"));
    assert_eq!(forced("1"), text);
}

#[test]
fn a_models_name_stays_text_in_every_output() {
    let folder = study("<b>a|b</b> & \u{1b}[2J\u{ffff}");
    let forced =
        folder.report(&["--svg", "f.svg", "--html", "r.html"]).env("CLICOLOR_FORCE", "1").exits(0).stdout;
    assert!(forced.contains(r"<b>a|b</b> & \u{1b}[2J") && !forced.contains("\u{1b}[2J"));
    assert_says(&folder.text(&["--markdown"]), r"| &lt;b\>a\|b&lt;/b\> \& ");
    assert!(!folder.read("r.html").contains("<b>"));
    let svg = folder.read("f.svg");
    assert!(
        resvg::usvg::roxmltree::Document::parse(&svg)
            .unwrap()
            .descendants()
            .any(|node| node.text().is_some_and(|text| text.starts_with("<b>a|b")))
    );
}

#[test]
fn the_png_shows_right_and_wrong_cells_in_their_colours() {
    let folder = study("acme/small");
    let output = folder.report(&["--png", "out/chart.png"]).output().unwrap();
    if String::from_utf8_lossy(&output.stderr).contains("no fonts") {
        return crate::support::skip("this system has no fonts");
    }
    crate::support::Ran::from(&output, 0).says("Wrote out/chart.png");
    let picture = resvg::tiny_skia::Pixmap::load_png(folder.path().join("out/chart.png")).unwrap();
    let share = |colour: colorous::Color| {
        let pixels = picture
            .pixels()
            .iter()
            .filter(|pixel| (pixel.red(), pixel.green(), pixel.blue()) == colour.as_tuple());
        pixels.count() as f64 / picture.pixels().len() as f64
    };
    let [wrong, right] = [0.0, 1.0].map(|end| share(colorous::VIRIDIS.eval_continuous(end)));
    assert!(picture.width() >= 2000 && right > 0.1 && (right / wrong - 1.0).abs() < 0.1, "{right} {wrong}");
}

#[test]
fn the_same_batches_give_the_same_bytes() {
    let folder = study("acme/small");
    let all = || [folder.text(&["--json", "--html", "r.html"]), folder.read("r.html")];
    assert!(all() == all());
}

#[test]
fn the_default_figure_shows_every_question() {
    let grid =
        (0..9u32).map(|n| ask(&format!("What is {} / {}?", 10i64.pow(n / 3), 10i64.pow(n % 3)), 1).alone(1));
    let mut cases = Vec::from_iter(grid);
    let drawn = |cases: &[Case]| {
        let folder = Folder::of(cases);
        folder.text(&["--svg", "f.svg"]);
        folder.read("f.svg")
    };
    assert_says(&drawn(&cases), "by the lengths of the operands");
    cases.push(sum(1, true));
    assert_says(&drawn(&cases), "Accuracy by model");
}

#[test]
fn a_figure_takes_a_title_a_size_and_its_files_own_format() {
    let folder = three_models();
    folder.report(&["--svg", "f.pdf"]).exits(2).says("use --pdf");
    folder.report(&["--size", "3x2"]).exits(2).says("1200x800");
    let flags = "--figure length --title Mine<b> --size 900x500 --svg f.svg --png f.png --pdf f.pdf";
    let output = folder.report(&Vec::from_iter(flags.split(' '))).output().unwrap();
    assert_says(&folder.read("f.svg"), r#"width="900" height="500""#);
    assert_says(&folder.read("f.svg"), ">Mine&#60;b&#62;<");
    if String::from_utf8_lossy(&output.stderr).contains("no fonts") {
        return crate::support::skip("this system has no fonts");
    }
    let picture = resvg::tiny_skia::Pixmap::load_png(folder.path().join("f.png")).unwrap();
    assert_eq!((picture.width(), picture.height()), (900, 500));
    let pdf = String::from_utf8_lossy(&std::fs::read(folder.path().join("f.pdf")).unwrap()).into_owned();
    assert!(pdf.starts_with("%PDF-") && pdf.contains("0 0 675 375") && pdf.contains("/FontFile"));
}
