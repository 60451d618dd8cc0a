//! The whitespace study: whether spaces around operators change the answers.

use serde::Serialize;
use serde_json::json;

use super::definition::{Choices, Help, Study};
use crate::analysis::sections::wording::{amount, count, name, p_clause, p_value, percent};
use crate::analysis::sections::{Bar, BarChart, Entry, Figure, Form, Section, Table, TableRow};
use crate::analysis::statistics::{SIGNIFICANCE, holm, mcnemar, share};
use crate::analysis::{Answer, Answers, Counts, Scoring, Verdict};
use crate::batch::Mode;
use crate::error::Result;
use crate::operations::Operation;
use crate::operations::generate::{self, Expressions};
use crate::reply::Rule;

pub(super) static WHITESPACE: Study = Study {
    name: "whitespace",
    help: Help {
        about: "Whether spaces around operators change the answers: 4,000 calls a model",
        example: "--sample 200",
        sample: "Take N of the originals, which makes 2 × N calls a model",
        operations: Some("The original questions [default: 2,000 single-digit, three-operand expressions]"),
        figure: Some("Accuracy on the original and the distorted questions"),
    },
    questions,
    prompt: "tagged",
    max_tokens: 50,
    scoring: Scoring { rules: &[Rule::Tagged], compare: None, is_table: false },
    analyse: |_, answers| {
        let effects = effects(answers);
        let section = Section {
            findings: effects.iter().map(finding).collect(),
            tables: vec![table(&effects)],
            figures: vec![Figure::Bars(chart(&effects))],
            covers: effects.iter().map(|effect| effect.label.clone()).collect(),
        };
        (section, Some(json!(effects)))
    },
};

/// The user's questions, or else generated expressions, each with a twin that is spaced differently.
/// A sample is spread evenly over them.
fn questions(Choices { sample, seed, operations }: Choices) -> Result<Vec<Operation>> {
    let all = operations
        .map_or_else(|| generate::expressions(&Expressions { seed, ..Expressions::default() }), Ok)?;
    let count = sample.map_or(all.len(), |sample| sample.min(all.len()));
    let originals: Vec<_> = (0..count).map(|index| all[index * all.len() / count].clone()).collect();
    generate::whitespace_twins(&originals, seed)
}

/// What spaces did to one model's answers, by the `tagged` rule.
#[derive(Debug, Serialize)]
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
}

fn effects(answers: &Answers) -> Vec<Effect> {
    let effects = answers.of_study(WHITESPACE.name).filter_map(|(_, group, setup)| {
        let tagged = group.rules.iter().position(|rule| *rule == Rule::Tagged)?;
        let extractable =
            |answer: &Answer| matches!(answer.verdicts[tagged], Verdict::Right | Verdict::Wrong);
        let pairs = answers.variants(group, ["original", "perturbed"]);
        let population = pairs.iter().filter(|(a, b)| extractable(a) && extractable(b));
        let counts = Counts::of(population.map(|(a, b)| (a.verdicts[tagged], b.verdicts[tagged])));
        let replies = group.rows.iter().filter(|row| row.is_scored()).count() as u64;
        let formatted = group.rows.iter().filter(|row| extractable(row)).count() as u64;
        let [original_accuracy, distorted_accuracy] = counts.accuracies();
        let p = (counts.pairs > 0).then(|| mcnemar(counts.only_a, counts.only_b));
        Some(Effect {
            label: setup.label.clone(),
            mode: group.mode,
            replies,
            formatted,
            format_share: share(formatted as f64, replies),
            population: counts.pairs,
            only_original: counts.only_a,
            only_distorted: counts.only_b,
            original_accuracy,
            distorted_accuracy,
            p,
            significant: p.map(|p| p < SIGNIFICANCE),
            p_holm: None,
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
    let (Some(original), Some(distorted), Some(p)) = (row.original_accuracy, row.distorted_accuracy, row.p)
    else {
        return format!(
            "{label} followed the format in {} of {}, and in no pair both times, so the effect of spaces \
             cannot be measured.",
            count(row.formatted),
            amount(row.replies, "answer"),
        );
    };
    format!(
        "Spaces made {} significant difference to {label}: {} right as written and {} distorted, on {} ({}).",
        if row.significant == Some(true) { "a" } else { "no" },
        percent(original),
        percent(distorted),
        amount(row.population, "pair"),
        p_clause(p),
    )
}

fn table(effects: &[Effect]) -> Table {
    let rows = effects.iter().map(|row| {
        let entries = vec![
            Entry::of(row.format_share, percent),
            Entry::new(if row.population == 0 { "empty".into() } else { count(row.population) }),
            Entry::of(row.original_accuracy, percent),
            Entry::of(row.distorted_accuracy, percent),
            Entry::of(row.p, p_value),
            Entry::of(row.significant, |significant| if significant { "yes" } else { "no" }.into()),
        ];
        TableRow { group: name(&row.label), name: String::new(), score: 0, entries }
    });
    Table {
        title: "Whitespace study".into(),
        caption: "The format is <start>number</start>, over all replies received. The population is the pairs with both \
                  answers in that format; the accuracies and the exact McNemar test are over it.",
        form: Form::Figures,
        stub: ["model", ""],
        columns: ["follows format", "population", "original accuracy", "distorted accuracy", "p", "p < 0.05"]
            .map(String::from)
            .into(),
        rows: rows.collect(),
    }
}

fn chart(effects: &[Effect]) -> BarChart {
    let groups = effects.iter().map(|row| {
        let [size, test] = match row.p {
            Some(p) => [format!("of {}", amount(row.population, "pair")), p_clause(p)],
            None => ["empty population".into(), String::new()],
        };
        let bars = vec![
            Bar { name: "original", series: 0, share: row.original_accuracy, interval: None, note: size },
            Bar { name: "distorted", series: 1, share: row.distorted_accuracy, interval: None, note: test },
        ];
        (name(&row.label), bars)
    });
    let caption = "Accuracy on the same expressions as written and with their spaces changed, over the pairs with both \
                   answers in the format. p is from the exact McNemar test.";
    BarChart {
        name: WHITESPACE.name,
        title: "Do spaces change the answer?",
        caption: caption.into(),
        groups: groups.collect(),
    }
}
