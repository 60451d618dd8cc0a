//! Which of a repository's or a folder's files make up the wanted model.

use std::collections::BTreeSet;

use crate::model::identity::{Identity, part_of};
use crate::text::excerpt;

/// Close enough to the original weights that a study measures the model, and not its rounding.
pub(super) const DEFAULT_QUANTIZATION: &str = "Q8_0";
/// What most repositories have, and llama.cpp's own default.
const SECOND_CHOICE: &str = "Q4_K_M";

/// Kinds of small model that only guess ahead for the real one, as words in a file's path.
const DRAFT_KINDS: [&str; 3] = ["eagle", "dflash", "dspark"];
/// The same, but these words also stand in the names of whole models that have such a part built in.
const MAYBE_DRAFT_KINDS: [&str; 3] = ["mtp", "draft", "speculative"];

/// What a GGUF file's path says that it is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Model,
    /// It is taken for a model if the user names it, or no file is more surely one.
    MaybeDraft,
    /// A draft model, a vision projector or an importance matrix.
    Accessory,
}

fn kind(file: &str) -> Kind {
    let path = file.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let words: Vec<_> = name.split(['-', '_', '.']).collect();
    // A kind may have a version, as in `eagle3`.
    let is_of =
        |kinds: [&str; 3], word: &str| kinds.contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
    // Eagle is also the name of some whole models.
    let is_draft = |word: &str| is_of(DRAFT_KINDS, word) && word != "eagle";
    let mut leading = folders.split('/').chain(words.first().copied());
    let is_matrix = words.contains(&"imatrix")
        && (words[0] == "imatrix" || Identity::of_gguf(file).quantization.is_none());
    if name.contains("mmproj")
        || is_matrix
        || words.iter().any(|word| is_draft(word))
        || leading.any(|word| is_draft(word) || is_of(MAYBE_DRAFT_KINDS, word))
    {
        Kind::Accessory
    } else if words.iter().any(|word| is_of(MAYBE_DRAFT_KINDS, word)) {
        Kind::MaybeDraft
    } else {
        Kind::Model
    }
}

/// The GGUF models among some files.
pub(super) struct Offer<'a> {
    /// Of each model, its file or its first part, and the label that picks it.
    models: Vec<(&'a str, String)>,
    /// The files that may be drafts for those.
    doubtful: Vec<&'a str>,
}

impl<'a> Offer<'a> {
    pub(super) fn new(files: &'a [String]) -> Self {
        let is_whole = |file: &&String| {
            file.to_ascii_lowercase().ends_with(".gguf")
                && parts(file).first() == Some(*file)
                && parts(file).iter().all(|part| files.contains(part))
        };
        let whole =
            files.iter().filter(is_whole).map(String::as_str).filter(|file| kind(file) != Kind::Accessory);
        let surest = whole.clone().map(kind).min();
        let (models, doubtful): (Vec<_>, _) = whole.partition(|file| Some(kind(file)) == surest);
        let labelled = |file| {
            let identity = Identity::of_gguf(file);
            (file, identity.quantization.unwrap_or(identity.name))
        };
        Self { models: models.into_iter().map(labelled).collect(), doubtful }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.models.is_empty()
    }

    /// The models that `wanted` fits, which is a quantisation or else the end of a file's name.
    pub(super) fn fitting(&self, wanted: &str) -> Vec<&'a str> {
        let files = |fits: &dyn Fn(&str, &str) -> bool| -> Vec<&str> {
            self.models.iter().filter(|(file, label)| fits(file, label)).map(|(file, _)| *file).collect()
        };
        let ending = wanted.to_ascii_lowercase();
        let ending = ending.trim_end_matches(".gguf");
        let has_ending = |file: &str, _: &str| {
            let whole = split(file).map_or(&file[..file.len() - ".gguf".len()], |(start, _)| start);
            let whole = whole.to_ascii_lowercase();
            whole.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '.', '/']))
        };
        let named = files(&|file, _| file.eq_ignore_ascii_case(wanted));
        let labelled = files(&|_, label| label.eq_ignore_ascii_case(wanted));
        // A doubtful file takes more than a quantisation to name it.
        let spells_doubt = kind(&format!("model-{wanted}")) == Kind::MaybeDraft;
        let doubtful =
            self.doubtful.iter().copied().filter(|file| spells_doubt && has_ending(file, "")).collect();
        let choices = [named, labelled, files(&has_ending), doubtful];
        let mut found = choices.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        // One model is often there twice: whole, and in parts.
        found.sort_by_key(|file| (Identity::of_gguf(file).name, split(file).is_some()));
        found.dedup_by(|a, b| split(a).is_some() && Identity::of_gguf(a) == Identity::of_gguf(b));
        found
    }

    /// The one model that `wanted` means, or what there is to choose from.
    pub(super) fn choose(&self, wanted: Option<&str>) -> Result<&'a str, String> {
        let all = || self.models.iter().map(|(file, _)| *file).collect();
        let usual = || {
            let choices = [DEFAULT_QUANTIZATION, SECOND_CHOICE].map(|usual| self.fitting(usual));
            choices.into_iter().find(|found| !found.is_empty()).unwrap_or_else(all)
        };
        match &wanted.map_or_else(usual, |wanted| self.fitting(wanted))[..] {
            [file] => Ok(file),
            [] => {
                let labels: BTreeSet<_> = self.models.iter().map(|(_, label)| label.as_str()).collect();
                let labels = Vec::from_iter(labels).join(", ");
                Err(format!(
                    "it has no {}, only {}",
                    excerpt(wanted.unwrap_or("model"), 80),
                    excerpt(&labels, 600)
                ))
            }
            files => Err(format!("it has several models that fit: {}", excerpt(&files.join(", "), 600))),
        }
    }
}

/// [`part_of`] for a file's whole name.
fn split(file: &str) -> Option<(&str, u32)> {
    part_of(file.strip_suffix(".gguf")?)
}

/// All the files of the model that `file` belongs to, in order.
pub(super) fn parts(file: &str) -> Vec<String> {
    match split(file) {
        Some((start, count)) => {
            (1..=count).map(|index| format!("{start}-{index:05}-of-{count:05}.gguf")).collect()
        }
        None => vec![file.into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(files: &str, wanted: Option<&str>) -> Result<String, String> {
        let files: Vec<_> = files.split(' ').map(String::from).collect();
        Offer::new(&files).choose(wanted).map(String::from)
    }

    #[test]
    fn a_quantisation_picks_its_own_file_and_no_neighbour() {
        let files = "README.md m-Q4_K.gguf m-q4_k_m.gguf m-BF16.gguf m-F16.gguf mmproj-m-F16.gguf m-UD-Q4_K_XL.gguf \
                     Q6_K/m-Q6_K-00002-of-00002.gguf Q6_K/m-Q6_K-00001-of-00002.gguf";
        for (wanted, file) in [
            ("Q4_K", "m-Q4_K.gguf"),
            ("Q4_K_M", "m-q4_k_m.gguf"),
            ("f16", "m-F16.gguf"),
            ("UD-Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
            ("Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
            ("m-BF16.gguf", "m-BF16.gguf"),
            ("Q6_K", "Q6_K/m-Q6_K-00001-of-00002.gguf"),
        ] {
            assert_eq!(chosen(files, Some(wanted)).as_deref(), Ok(file));
        }
        let missing = "it has no K_M, only BF16, F16, Q4_K, Q4_K_M, Q6_K, UD-Q4_K_XL";
        assert_eq!(chosen(files, Some("K_M")), Err(missing.into()));
    }

    #[test]
    fn without_a_quantisation_the_usual_one_or_the_only_one_is_taken() {
        for (files, file) in [
            ("m-Q4_K_M.gguf m-Q8_0.gguf", "m-Q8_0.gguf"),
            ("m-Q2_K.gguf m-Q4_K_M.gguf m-Q8_0-00001-of-00002.gguf", "m-Q4_K_M.gguf"),
            ("model.gguf imatrix.gguf", "model.gguf"),
            ("m-Q8_0-00001-of-00001.gguf m-Q8_0.gguf", "m-Q8_0.gguf"),
        ] {
            assert_eq!(chosen(files, None).as_deref(), Ok(file));
        }
    }

    #[test]
    fn drafts_and_projectors_are_never_taken_for_the_model() {
        for (files, file) in [
            ("eagle3-gpt-oss-20b-Q8_0.gguf gpt-oss-20b-MXFP4.gguf", "gpt-oss-20b-MXFP4.gguf"),
            ("mtp-m-Q8_0.gguf dflash-m-Q8_0.gguf m-dspark-Q8_0.gguf m-Q4_K_M.gguf", "m-Q4_K_M.gguf"),
            ("MTP/m-Q8_0.gguf dflash2/m-DFlash2-Q8_0.gguf m-mmproj-Q8_0.gguf m-Q2_K.gguf", "m-Q2_K.gguf"),
            (
                "m-mtp-Q8_0.gguf m-draft-Q8_0.gguf m-imatrix.gguf m-Q3_K_M-imatrix.gguf",
                "m-Q3_K_M-imatrix.gguf",
            ),
            ("m-MTP-Q8_0.gguf m-MTP-Q4_K_M.gguf mmproj-BF16.gguf", "m-MTP-Q8_0.gguf"),
            ("Eagle-7B-Q8_0.gguf", "Eagle-7B-Q8_0.gguf"),
            ("m-UD-Q4_K_M.gguf m-Q4_K_M.gguf", "m-Q4_K_M.gguf"),
        ] {
            assert_eq!(chosen(files, None).as_deref(), Ok(file));
        }
        let files = "m-Q4_K_M.gguf m-MTP-Q8_0.gguf";
        assert_eq!(chosen(files, Some("Q8_0")), Err("it has no Q8_0, only Q4_K_M".into()));
        for wanted in ["MTP-Q8_0", "m-MTP-Q8_0.gguf"] {
            assert_eq!(chosen(files, Some(wanted)).as_deref(), Ok("m-MTP-Q8_0.gguf"));
        }
    }

    #[test]
    fn a_doubtful_choice_is_left_to_the_user() {
        for files in
            ["1B-Q8_0.gguf, 3B-Q8_0.gguf", "m-Q2_K.gguf, m-Q3_K.gguf", "a/m-Q8_0.gguf, b/m-Q8_0.gguf"]
        {
            let several = format!("it has several models that fit: {files}");
            assert_eq!(chosen(&files.replace(',', ""), None), Err(several));
        }
    }
}
