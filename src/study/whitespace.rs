//! The analysis of the whitespace study: whether spaces around operators change the answers.

use serde::Serialize;
use serde_json::json;

use crate::analysis::statistics::{Estimate, SIGNIFICANCE, holm, share};
use crate::analysis::{Answer, Answers, Pair, PairedTest, Summary, Verdict};
use crate::batch::Mode;
use crate::reply::Rule;
use crate::report::sections::wording::{
    NONE, RIGHT, amount, change, count, name, outcome, p_value, percent, reach,
};
use crate::report::sections::{
    Bar, BarChart, BarGroup, Entry, Figure, Form, Replies, Section, Table, TableRow,
};
use crate::spec::Analysis;

const SIDES: [&str; 2] = ["usual spaces", "odd spaces"];

/// The section, and its rows as JSON.
pub(super) fn analyse(summary: &Summary, answers: &Answers) -> (Section, serde_json::Value) {
    let effects = effects(answers, !summary.evidence.is_empty());
    let section = Section {
        results: vec![result(&effects)],
        findings: effects.iter().map(finding).collect(),
        tables: vec![table(&effects)],
        figures: vec![Figure::Bars(chart(&effects))],
        covers: effects.iter().map(|effect| effect.label.clone()).collect(),
        ..Section::default()
    };
    (section, json!(effects))
}

/// What spaces did to one model's answers, by the `tagged` rule.
#[derive(Serialize)]
struct Effect {
    label: String,
    mode: Mode,
    /// Replies received, to originals and twins alike.
    replies: u64,
    /// Those that follow the format.
    formatted: u64,
    format_share: Option<f64>,
    /// Pairs with both answers extractable. If there are none, what follows is null.
    population: u64,
    only_original: u64,
    only_distorted: u64,
    original_accuracy: Option<f64>,
    distorted_accuracy: Option<f64>,
    p: Option<f64>,
    significant: Option<bool>,
    p_holm: Option<f64>,
    /// The distorted accuracy less the original.
    difference: Option<Estimate>,
    /// At the level of `p`, which is not corrected.
    detectable_difference: Option<f64>,
    #[serde(skip)]
    accuracies: [Option<Estimate>; 2],
    /// The population, and the pairs in it that favour each side.
    #[serde(skip)]
    pairs: Option<[Entry; 3]>,
    /// Those of each side of the population.
    #[serde(skip)]
    sides: [Replies; 2],
}

/// With `evidence`, the counts of pairs open them in a page.
fn effects(answers: &Answers, evidence: bool) -> Vec<Effect> {
    let effects = answers.for_analysis(Analysis::Whitespace).filter_map(|(score, group, setup)| {
        let tagged = group.rules.iter().position(|rule| *rule == Rule::Tagged)?;
        let extractable =
            |answer: &Answer| matches!(answer.verdicts[tagged], Verdict::Right | Verdict::Wrong);
        let mut twins = answers.variants(group, ["original", "perturbed"]);
        twins.retain(|sides| sides.iter().all(|side| side.right_if_read(tagged).is_some()));
        let population: Vec<_> = twins
            .iter()
            .copied()
            .filter_map(|[a, b]| {
                Some(Pair::new([a, b], [a.right_if_read(tagged)?, b.right_if_read(tagged)?]))
            })
            .collect();
        let replies = group.rows.iter().filter(|row| row.is_scored()).count() as u64;
        let formatted = group.rows.iter().filter(|row| extractable(row)).count() as u64;
        let (test, accuracies) = (PairedTest::of(&population), PairedTest::sides(&population));
        let (test, shown) = (test.as_ref(), if evidence { &population[..] } else { &[] });
        let counts = test.map(|test| test.counts).unwrap_or_default();
        Some(Effect {
            label: setup.label.clone(),
            mode: group.mode,
            replies,
            formatted,
            format_share: share(formatted as f64, replies),
            population: counts.pairs,
            only_original: counts.only_a,
            only_distorted: counts.only_b,
            original_accuracy: accuracies[0].map(|accuracy| accuracy.value),
            distorted_accuracy: accuracies[1].map(|accuracy| accuracy.value),
            p: test.map(|test| test.p),
            significant: test.map(|test| test.p < SIGNIFICANCE),
            p_holm: None,
            difference: test.map(|test| test.difference),
            detectable_difference: test.and_then(|test| test.detectable_difference),
            accuracies,
            pairs: test.map(|test| Entry::pairs(test, [score; 2], (tagged, true), shown, SIDES)),
            sides: [0, 1]
                .map(|side| Replies::of(score).by_rule(tagged).to(twins.iter().map(|pair| pair[side]))),
        })
    });
    let mut effects: Vec<_> = effects.collect();
    let corrected = holm(&effects.iter().filter_map(|effect| effect.p).collect::<Vec<_>>());
    effects
        .iter_mut()
        .filter(|effect| effect.p.is_some())
        .zip(corrected)
        .for_each(|(effect, p)| effect.p_holm = Some(p));
    effects
}

fn finding(row: &Effect) -> String {
    let label = name(&row.label);
    let ([Some(original), Some(distorted)], Some(difference), Some(p)) =
        (row.accuracies, row.difference, row.p)
    else {
        return format!(
            "{label} followed the format in {} of {}, and in no pair both times, so the effect of spaces \
             cannot be measured.",
            count(row.formatted),
            amount(row.replies, "answer"),
        );
    };
    let (kind, reach) = match row.significant {
        Some(true) => ("a", String::new()),
        _ => ("no", format!(" {}", reach(row.detectable_difference))),
    };
    format!(
        "Spaces made {kind} significant difference to {label}: {} right as written and {} distorted, on {} ({}).{reach}",
        percent(original.value),
        percent(distorted.value),
        amount(row.population, "pair"),
        outcome(difference, p),
    )
}

fn result(effects: &[Effect]) -> Table {
    let row = |row: &Effect| {
        let mut entries = vec![Entry::new(count(row.population))];
        for (accuracy, replies) in row.accuracies.iter().zip(&row.sides) {
            entries.push(Entry::of(*accuracy, |accuracy| percent(accuracy.value)).opening(replies));
        }
        entries.push(Entry::of(row.significant, |is_so| if is_so { "yes" } else { "not shown" }.into()));
        TableRow { group: name(&row.label), name: String::new(), score: 0, entries }
    };
    Table {
        title: "Do spaces change the answer?".into(),
        caption: "Accuracy on the pairs in which both replies follow the format.",
        form: Form::Whole,
        stub: ["setup", ""],
        columns: ["pairs", SIDES[0], SIDES[1], "spaces matter"].map(String::from).into(),
        rows: effects.iter().map(row).collect(),
    }
}

fn table(effects: &[Effect]) -> Table {
    let rows = effects.iter().map(|row| {
        let empty = || ["empty", NONE, NONE].map(|text| Entry::new(text.into()));
        let [population, only_original, only_distorted] = row.pairs.clone().unwrap_or_else(empty);
        let entries = vec![
            Entry::of(row.format_share, percent),
            population,
            Entry::of(row.original_accuracy, percent),
            Entry::of(row.distorted_accuracy, percent),
            Entry::of(row.p, p_value),
            Entry::of(row.significant, |significant| if significant { "yes" } else { "no" }.into()),
            only_original,
            only_distorted,
            Entry::of(row.difference, change),
        ];
        TableRow { group: name(&row.label), name: String::new(), score: 0, entries }
    });
    let columns = [
        "follows format",
        "population",
        "original accuracy",
        "distorted accuracy",
        "p",
        "p < 0.05",
        "only original",
        "only distorted",
        "difference",
    ];
    Table {
        title: "Whitespace study".into(),
        caption: "The format is <start>number</start>, over all replies received. The population is the pairs with both \
                  answers in that format; the accuracies and the exact McNemar test are over it. The difference is in \
                  points, with its 95% interval.",
        form: Form::Figures,
        stub: ["setup", ""],
        columns: columns.map(String::from).into(),
        rows: rows.collect(),
    }
}

fn chart(effects: &[Effect]) -> BarChart {
    let groups = effects.iter().map(|row| {
        let note =
            if row.population == 0 { "no pairs".into() } else { format!("of {}", count(row.population)) };
        let bar = |(series, name): (usize, &str)| Bar {
            name: String::from(name),
            series,
            accuracy: row.accuracies[series],
            baseline: None,
            note: note.clone(),
            replies: row.sides[series].clone(),
        };
        let remark = row
            .difference
            .zip(row.p)
            .map_or("no pair follows the format".into(), |(difference, p)| outcome(difference, p));
        BarGroup { label: name(&row.label), remark, bars: [(0, SIDES[0]), (1, SIDES[1])].map(bar).into() }
    });
    let caption = "Accuracy on the same expressions as written and with their spaces changed, over the pairs with both \
                   answers in the format. Whiskers are 95% intervals, and p is from the exact McNemar test.";
    BarChart {
        name: "whitespace",
        title: "Do spaces change the answer?".into(),
        caption: caption.into(),
        axis: RIGHT,
        groups: groups.collect(),
    }
}
