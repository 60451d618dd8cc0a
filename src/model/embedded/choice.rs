//! Which of a repository's or a folder's files make up the wanted model.

use std::collections::BTreeSet;

use crate::model::identity::{Identity, part_of};
use crate::text::excerpt;

/// Close enough to the original weights that a study measures the model, and not its rounding.
pub(super) const DEFAULT_QUANTIZATION: &str = "Q8_0";
/// What most repositories have, and llama.cpp's own default.
const SECOND_CHOICE: &str = "Q4_K_M";

/// The GGUF models among some files.
pub(super) struct Offer<'a> {
    /// Of each model, its file or its first part, and the label that picks it.
    models: Vec<(&'a str, String)>,
}

impl<'a> Offer<'a> {
    pub(super) fn new(files: &'a [String]) -> Self {
        let is_model = |file: &&String| {
            let name = file.rsplit('/').next().unwrap_or(file).to_ascii_lowercase();
            // Repositories also hold vision projectors and importance matrices in this format.
            name.ends_with(".gguf")
                && !name.contains("mmproj")
                && !name.starts_with("imatrix")
                && parts(file).first() == Some(*file)
                && parts(file).iter().all(|part| files.contains(part))
        };
        let label = |file: &str| {
            let identity = Identity::of_gguf(file);
            identity.quantization.unwrap_or(identity.name)
        };
        Self { models: files.iter().filter(is_model).map(|file| (file.as_str(), label(file))).collect() }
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
        let choices = [named, files(&|_, label| label.eq_ignore_ascii_case(wanted)), files(&has_ending)];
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
            ("m-BF16.gguf", "m-BF16.gguf"),
            ("Q6_K", "Q6_K/m-Q6_K-00001-of-00002.gguf"),
        ] {
            assert_eq!(chosen(files, Some(wanted)).as_deref(), Ok(file));
        }
        let missing = "it has no K_M, only BF16, F16, Q4_K, Q4_K_M, Q4_K_XL, Q6_K";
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
    fn a_doubtful_choice_is_left_to_the_user() {
        for files in
            ["1B-Q8_0.gguf, 3B-Q8_0.gguf", "m-Q2_K.gguf, m-Q3_K.gguf", "a/m-Q8_0.gguf, b/m-Q8_0.gguf"]
        {
            let several = format!("it has several models that fit: {files}");
            assert_eq!(chosen(&files.replace(',', ""), None), Err(several));
        }
    }
}
