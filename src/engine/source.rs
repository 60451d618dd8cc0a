//! From what the user named to a GGUF file on this machine.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::choice::{self, DEFAULT_QUANTIZATION, Offer};
use super::convert::{self, Conversion, Quantization};
use super::store;
use crate::error::{Error, ErrorKind, Result};
use crate::events::{Event, Listener};
use crate::hub::Hub;
use crate::hub::download::{self, Repository, Revision};
use crate::text::excerpt;

/// A GGUF file, and where on the Hub its weights are from.
pub(super) struct ModelFile {
    pub(super) file: PathBuf,
    pub(super) repository: Option<String>,
    pub(super) revision: Option<String>,
}

pub(super) async fn find(spec: &str, listener: &Listener) -> Result<ModelFile> {
    let found = match spec.strip_prefix("hf:") {
        Some(name) => {
            let (id, wanted) = name.split_once(':').map_or((name, None), |(id, wanted)| (id, Some(wanted)));
            let repository = Repository::new(id).filter(|_| wanted != Some("")).ok_or_else(|| {
                Error::input(format!(
                    "\"{}\" names no repository; write hf:OWNER/REPO or hf:OWNER/REPO:QUANT, such as \
                     hf:HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0",
                    excerpt(spec, 120)
                ))
            })?;
            let (file, commit) = OnHub { repository, wanted, listener }.find().await?;
            ModelFile { file, repository: Some(id.into()), revision: Some(commit) }
        }
        None => ModelFile { file: on_disk(spec, listener).await?, repository: None, revision: None },
    };
    check_start(&found.file)?;
    if found.file.starts_with(download::assets()) {
        listener(Event::Note(&format!("The converted model is {}", found.file.display())));
    }
    Ok(found)
}

/// If `spec` is `SOURCE:QUANT`, and that will have to be converted, its source and the quantisation's name.
/// It goes by what is on this machine.
pub(crate) async fn unconverted(spec: &str) -> Option<(&str, &'static str)> {
    let (source, wanted) = spec.rsplit_once(':')?;
    let repository = source.strip_prefix("hf:").and_then(Repository::new);
    let cached = repository.as_ref().and_then(Repository::cached);
    let files = match &cached {
        Some(revision) => revision.files.clone(),
        None => download::files_under(Path::new(source)),
    };
    let Way::Convert(quantization) = decide(source, &files, Some(wanted)).ok()? else { return None };
    let file = match repository.zip(cached) {
        Some((repository, revision)) => converted_from_hub(&repository, &revision.commit, quantization),
        None => {
            let conversion = Conversion::new(Path::new(source), source).await.ok()?;
            converted_from_folder(Path::new(source), &conversion, quantization).ok()?
        }
    };
    (!file.is_file()).then_some((source, quantization.name))
}

fn converted_from_hub(repository: &Repository, commit: &str, quantization: Quantization) -> PathBuf {
    let id = &repository.id;
    store::converted(id.rsplit('/').next().unwrap_or(id), quantization.name, &format!("{id} {commit}"))
}

fn converted_from_folder(
    folder: &Path,
    conversion: &Conversion,
    quantization: Quantization,
) -> Result<PathBuf> {
    let real = fs::canonicalize(folder).map_err(|cause| Error::reading(folder, cause))?;
    Ok(store::converted(&name_of(&real), quantization.name, &store::state(&conversion.inputs())?))
}

/// The usual wrong files get a plainer message than llama.cpp's.
fn check_start(file: &Path) -> Result<()> {
    let mut start = Vec::new();
    let read = File::open(file).and_then(|file| file.take(24).read_to_end(&mut start));
    read.map_err(|cause| Error::reading(file, cause))?;
    let cure = match &start[..] {
        [b'G', b'G', b'U', b'F', ..] => return Ok(()),
        start if start.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer, so run `git lfs pull`"
        }
        _ if file.extension().is_some_and(|end| end == "safetensors") => {
            "name its folder to have it converted"
        }
        _ => "if it should be one, delete it and get it again",
    };
    Err(Error::input(format!("{}: this is not a GGUF file; {cure}", file.display())))
}

/// A GGUF file, or a folder with an optional `:QUANT`.
async fn on_disk(spec: &str, listener: &Listener) -> Result<PathBuf> {
    let with_suffix =
        spec.rsplit_once(':').filter(|(folder, _)| !Path::new(spec).exists() && Path::new(folder).is_dir());
    let (path, wanted) = with_suffix.map_or((spec, None), |(folder, wanted)| (folder, Some(wanted)));
    let folder = Path::new(path);
    if !folder.is_dir() {
        return Ok(choice::parts(path).first().map_or(path, String::as_str).into());
    }
    let files = download::files_under(folder);
    match decide(path, &files, wanted)? {
        Way::Gguf(file) => Ok(folder.join(file)),
        Way::Convert(quantization) => {
            let conversion = Conversion::new(folder, path).await?;
            let file = converted_from_folder(folder, &conversion, quantization)?;
            conversion.write(quantization, &file, listener).await?;
            Ok(file)
        }
    }
}

/// A folder's own name, or for a snapshot in the Hugging Face cache its repository's.
fn name_of(folder: &Path) -> String {
    let names: Vec<_> = folder.iter().rev().take(3).map(|name| name.to_string_lossy()).collect();
    match &names[..] {
        [_, kind, repository] if kind == "snapshots" && repository.starts_with("models--") => {
            repository.rsplit("--").next().unwrap_or_default().into()
        }
        [name, _, ..] => name.to_string(),
        _ => "model".into(),
    }
}

/// How to get a GGUF file out of some files.
enum Way<'a> {
    Gguf(&'a str),
    Convert(Quantization),
}

fn decide<'a>(place: &str, files: &'a [String], wanted: Option<&str>) -> Result<Way<'a>> {
    let offer = Offer::new(files);
    let has_weights = files.iter().any(|file| convert::WEIGHTS.contains(&file.as_str()));
    let to_convert = offer.is_empty() || wanted.is_some_and(|wanted| offer.fitting(wanted).is_empty());
    if has_weights && to_convert {
        Quantization::named(wanted.unwrap_or(DEFAULT_QUANTIZATION), place).map(Way::Convert)
    } else if offer.is_empty() {
        Err(convert::refusal(place, "it has no whole GGUF model, and no model.safetensors"))
    } else {
        offer.choose(wanted).map(Way::Gguf).map_err(|choices| {
            Error::input(format!("{place}: {choices}; name one after a colon, as in {place}:NAME"))
        })
    }
}

struct OnHub<'a> {
    repository: Repository,
    wanted: Option<&'a str>,
    listener: &'a Listener,
}

impl OnHub<'_> {
    /// The file and its commit. A model in the cache is used without asking the Hub, so that a study
    /// needs no network and its weights do not change under it.
    async fn find(&self) -> Result<(PathBuf, String)> {
        let cached = self.repository.cached();
        if let Some(revision) = &cached
            && let Some(file) = self.ready(revision, Some(self.wanted.unwrap_or(DEFAULT_QUANTIZATION)))
        {
            return Ok((file, revision.commit.clone()));
        }
        let listed = if download::is_offline() {
            Err(Error::failed(format!(
                "{}: it is not in the cache, and HF_HUB_OFFLINE is set; unset that to download it",
                self.name()
            )))
        } else {
            let hub = Hub::from_env()?;
            hub.model_revision(&self.repository, self.listener).await.map(|revision| (hub, revision))
        };
        match (listed, cached) {
            (Ok((hub, revision)), _) => {
                let file = self.fetch(Some(&hub), &revision).await?;
                self.repository.remember(&revision.commit)?;
                Ok((file, revision.commit))
            }
            (Err(error), Some(revision)) => match self.fetch(None, &revision).await {
                Ok(file) => Ok((file, revision.commit)),
                // The cache has only part of the repository, so what is missing there proves nothing.
                Err(own) => Err(if own.kind() == ErrorKind::Input { error } else { own }),
            },
            (Err(error), None) => Err(error),
        }
    }

    fn name(&self) -> String {
        format!("hf:{}", self.repository.id)
    }

    /// The wanted GGUF file, if it has been downloaded or converted.
    fn ready(&self, cached: &Revision, wanted: Option<&str>) -> Option<PathBuf> {
        let downloaded = Offer::new(&cached.files).choose(wanted).ok();
        downloaded.map(|file| self.repository.snapshot(&cached.commit).join(file)).or_else(|| {
            let quantization = Quantization::named(wanted?, "").ok()?;
            Some(converted_from_hub(&self.repository, &cached.commit, quantization))
                .filter(|file| file.is_file())
        })
    }

    /// Downloads and converts what is needed. Without `hub`, the cache must have every file.
    async fn fetch(&self, hub: Option<&Hub>, revision: &Revision) -> Result<PathBuf> {
        let Revision { commit, files } = revision;
        let snapshot = self.repository.snapshot(commit);
        let get = async |wanted: Vec<String>| {
            for file in wanted.iter().filter(|file| files.contains(file)) {
                if let Some(hub) = hub {
                    hub.download(&self.repository, commit, file, self.listener).await?;
                }
            }
            Ok::<_, Error>(())
        };
        match decide(&self.name(), files, self.wanted)? {
            Way::Gguf(file) => get(choice::parts(file)).await.map(|()| snapshot.join(file)),
            Way::Convert(quantization) => {
                // The small files tell whether the large ones are worth downloading.
                get(convert::DESCRIPTIONS.map(String::from).into()).await?;
                let conversion = Conversion::new(&snapshot, &self.name()).await?;
                get(conversion.weight_files().to_vec()).await?;
                let file = converted_from_hub(&self.repository, commit, quantization);
                conversion.write(quantization, &file, self.listener).await?;
                Ok(file)
            }
        }
    }
}
