//! The YAML at the top of a card. llmcalc owns its configs; every other entry is the user's.

use std::str::FromStr;

use crate::batch::Record;
use crate::dataset::{DATA, DETAILS, details, table_folder};

const CONFIGS: &str = "configs";
const DATASET_INFO: &str = "dataset_info";
/// Each config's name, its table, and whether it has the rows of a faulty calculator.
const TABLES: [(&str, &str, bool); 4] = [
    ("observations", DATA, false),
    ("details", DETAILS, false),
    ("faulty_calculator", DATA, true),
    ("faulty_calculator_details", DETAILS, true),
];

/// What a new card begins with, for the Hub's search. From then on these are the user's.
fn usual() -> [(&'static str, String); 3] {
    [
        ("pretty_name", format!(" {}", super::TITLE)),
        ("task_categories", "\n- text-generation\n- question-answering".into()),
        ("tags", "\n- arithmetic\n- evaluation\n- llmcalc".into()),
    ]
}

/// A licence, by its identifier on the Hub.
#[derive(Debug, Clone)]
pub(crate) struct License(String);

impl FromStr for License {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.trim().to_ascii_lowercase();
        let is_text_in_yaml = id.starts_with(|c: char| c.is_ascii_lowercase())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_' | '+'))
            && !["null", "true", "false", "yes", "no", "on", "off"].contains(&id.as_str());
        is_text_in_yaml
            .then_some(Self(id))
            .ok_or("write a licence's identifier, such as cc-by-4.0, mit or other")
    }
}

/// The top-level entries, each as its key and its lines. A comment is an entry without a key.
#[derive(Default)]
pub(super) struct Header(Vec<(String, String)>);

impl Header {
    /// A card's header, and the text after it.
    pub(super) fn split(card: &str) -> (Self, &str) {
        let text = card.trim_start();
        let mut lines = text.split_inclusive('\n');
        let Some(first) = lines.next().filter(|line| line.trim_end() == "---") else {
            return (Self::default(), card);
        };
        let (mut entries, mut length) = (Vec::<(String, String)>::new(), first.len());
        for line in lines {
            length += line.len();
            if line.trim_end() == "---" {
                return (Self(entries), &text[length..]);
            }
            let continues = line.starts_with([' ', '\t', '-', '\r', '\n', ']', '}']);
            let key = line.split_once(':').filter(|_| !continues && !line.starts_with('#'));
            let key = key.map_or("", |(key, _)| key.trim().trim_matches(['"', '\'']));
            match entries.iter().rposition(|(key, _)| !key.is_empty()).filter(|_| continues) {
                Some(last) => entries[last].1.push_str(line),
                None => entries.push((key.into(), line.into())),
            }
        }
        (Self::default(), card)
    }

    pub(super) fn describes_data(&self) -> bool {
        self.get(CONFIGS).or(self.get(DATASET_INFO)).is_some()
    }

    /// If it stands on one line.
    pub(super) fn pretty_name(&self) -> Option<&str> {
        let name = self.get("pretty_name")?.split_once(':')?.1.trim().trim_matches(['"', '\'']);
        Some(name).filter(|name| !name.is_empty() && !name.contains('\n'))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }

    /// `digest` changes with the data, which makes `datasets` read a local folder again. `has` says whether
    /// there are ordinary batches, and whether there are faulty ones.
    pub(super) fn updated(
        &self,
        digest: &str,
        has: [bool; 2],
        license: Option<&License>,
        is_new: bool,
    ) -> String {
        let license = license.map(|license| format!("license: {}\n", license.0));
        let mut yaml = license.clone().filter(|_| self.get("license").is_none()).unwrap_or_default();
        for (key, lines) in &self.0 {
            match (key.as_str(), &license) {
                (CONFIGS | DATASET_INFO, _) => {}
                ("license", Some(license)) => yaml += license,
                _ => yaml += lines,
            }
        }
        for (key, value) in usual().iter().filter(|(key, _)| is_new && self.get(key).is_none()) {
            yaml += &format!("{key}:{value}\n");
        }
        yaml += "configs:\n";
        let tables = || TABLES.into_iter().filter(|(.., is_faulty)| has[usize::from(*is_faulty)]);
        for (name, table, is_faulty) in tables() {
            let folder = table_folder(table, is_faulty);
            let default = if folder == DATA { "  default: true\n" } else { "" };
            yaml += &format!(
                "- config_name: {name}\n{default}  description: content digest {digest}\n  data_files:\n  - split: train\n    path: {folder}/*.parquet\n"
            );
        }
        yaml += &self.others_in(CONFIGS);
        yaml += "dataset_info:\n";
        for (name, table, is_faulty) in tables() {
            yaml += &format!("- config_name: {name}\n  features:\n");
            for column in if table == DATA { Record::COLUMNS } else { details::columns(is_faulty) } {
                yaml += &format!("  - name: {}\n    dtype: {}\n", column.name, column.kind.dtype());
            }
        }
        yaml + &self.others_in(DATASET_INFO)
    }

    /// The items of the list under `key` that are about the user's own configs.
    fn others_in(&self, key: &str) -> String {
        let lines = self.get(key).unwrap_or_default().lines().skip(1).filter(|line| !line.trim().is_empty());
        let lines: Vec<_> = lines.collect();
        let indent = lines.first().map_or("", |first| &first[..first.len() - first.trim_start().len()]);
        let lines: Vec<_> = lines.iter().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();
        let names_ours = |line: &&str| {
            let name =
                line.split_once("config_name:").and_then(|(_, rest)| rest.split([',', '}', '#']).next());
            name.is_some_and(|name| {
                TABLES.iter().any(|table| table.0 == name.trim().trim_matches(['"', '\'']))
            })
        };
        let items = lines.chunk_by(|_, next| !next.starts_with('-'));
        let theirs = items.filter(|item| item[0].starts_with('-') && !item.iter().any(names_ours));
        theirs.flatten().flat_map(|line| [*line, "\n"]).collect()
    }
}
