//! Converting a Llama or SmolLM3 model from safetensors to GGUF.
//!
//! The weights are first copied into a GGUF file as they are, and llama.cpp then quantises that.

mod architecture;
pub(super) mod gguf;
mod obstacle;
mod tokenizer;
mod weights;

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use llama_cpp_sys_2 as sys;
use serde::Deserialize;
use tokio::sync::oneshot;

use self::architecture::Architecture;
use self::gguf::{Metadata, Value};
pub(super) use self::obstacle::refusal;
use self::obstacle::{damaged, read_json};
use super::native;
use super::worker::Worker;
use crate::error::{Error, Result};
use crate::events::{Event, Listener};
use crate::hub::download::{is_inside, lock};
use crate::text::excerpt;

/// Raising this makes every model be converted again.
pub(super) const VERSION: u32 = 1;

const SINGLE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";
/// A model has one of these.
pub(super) const WEIGHTS: [&str; 2] = [SINGLE, INDEX];
/// The small files that a conversion reads, where they exist.
pub(super) const DESCRIPTIONS: [&str; 5] =
    ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", INDEX];

/// A type of weights that llama.cpp can make without calibration data.
#[derive(Clone, Copy)]
pub(super) struct Quantization {
    pub(super) name: &'static str,
    kind: sys::llama_ftype,
}

impl Quantization {
    const ALL: [(&str, sys::llama_ftype); 17] = [
        ("F32", sys::LLAMA_FTYPE_ALL_F32),
        ("BF16", sys::LLAMA_FTYPE_MOSTLY_BF16),
        ("F16", sys::LLAMA_FTYPE_MOSTLY_F16),
        ("Q8_0", sys::LLAMA_FTYPE_MOSTLY_Q8_0),
        ("Q6_K", sys::LLAMA_FTYPE_MOSTLY_Q6_K),
        ("Q5_K_M", sys::LLAMA_FTYPE_MOSTLY_Q5_K_M),
        ("Q5_K_S", sys::LLAMA_FTYPE_MOSTLY_Q5_K_S),
        ("Q5_1", sys::LLAMA_FTYPE_MOSTLY_Q5_1),
        ("Q5_0", sys::LLAMA_FTYPE_MOSTLY_Q5_0),
        ("Q4_K_M", sys::LLAMA_FTYPE_MOSTLY_Q4_K_M),
        ("Q4_K_S", sys::LLAMA_FTYPE_MOSTLY_Q4_K_S),
        ("Q4_1", sys::LLAMA_FTYPE_MOSTLY_Q4_1),
        ("Q4_0", sys::LLAMA_FTYPE_MOSTLY_Q4_0),
        ("Q3_K_L", sys::LLAMA_FTYPE_MOSTLY_Q3_K_L),
        ("Q3_K_M", sys::LLAMA_FTYPE_MOSTLY_Q3_K_M),
        ("Q3_K_S", sys::LLAMA_FTYPE_MOSTLY_Q3_K_S),
        ("Q2_K", sys::LLAMA_FTYPE_MOSTLY_Q2_K),
    ];

    pub(super) fn named(wanted: &str, place: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|(name, kind)| Self { name, kind }).ok_or_else(|| {
            let names = Self::ALL.map(|(name, _)| name).join(", ");
            Error::input(format!(
                "{place}: it cannot be converted to \"{}\"; choose one of {names}",
                excerpt(wanted, 80)
            ))
        })
    }
}

/// A model whose description we understand. Its weights need not be there yet.
pub(super) struct Conversion {
    folder: PathBuf,
    /// What the user called the folder.
    place: String,
    architecture: Architecture,
    metadata: Metadata,
    weight_files: Vec<String>,
}

impl Conversion {
    /// Reads off the runtime's thread, because a tokenizer is megabytes of JSON.
    pub(super) async fn new(folder: &Path, place: &str) -> Result<Self> {
        let (path, name) = (folder.to_owned(), place.to_owned());
        let read = tokio::task::spawn_blocking(move || Self::read(&path, &name));
        read.await.map_err(|cause| Error::reading(folder, cause))?
    }

    fn read(folder: &Path, place: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: HashMap<String, String>,
        }
        let architecture = Architecture::read(folder).map_err(|obstacle| obstacle.at(place))?;
        let mut metadata = architecture.metadata();
        metadata.extend(tokenizer::metadata(folder, &architecture).map_err(|obstacle| obstacle.at(place))?);
        let weight_files: BTreeSet<_> = match read_json::<Index>(&folder.join(INDEX))? {
            Some(index) => index.weight_map.into_values().collect(),
            None => [SINGLE.into()].into(),
        };
        if let Some(file) = weight_files.iter().find(|file| !is_inside(file)) {
            return Err(damaged(&folder.join(INDEX), format!("\"{file}\" is outside the model's folder")));
        }
        let weight_files = weight_files.into_iter().collect();
        Ok(Self { folder: folder.into(), place: place.into(), architecture, metadata, weight_files })
    }

    pub(super) fn weight_files(&self) -> &[String] {
        &self.weight_files
    }

    /// Every file that the result depends on.
    pub(super) fn inputs(&self) -> Vec<PathBuf> {
        let descriptions =
            DESCRIPTIONS.iter().map(|file| self.folder.join(file)).filter(|file| file.exists());
        descriptions.chain(self.weight_files.iter().map(|file| self.folder.join(file))).collect()
    }

    /// Writes `target`, unless it exists. It gets that name only when it is whole.
    pub(super) async fn write(
        self,
        quantization: Quantization,
        target: &Path,
        listener: &Listener,
    ) -> Result<()> {
        if target.is_file() {
            return Ok(());
        }
        let place = self.place.clone();
        let held = lock(&target.with_file_name(".lock"), &format!("converting {place}"), listener).await?;
        if target.is_file() {
            return Ok(());
        }
        let (target, listener) = (target.to_owned(), listener.clone());
        let (report, outcome) = oneshot::channel();
        let worker = Worker::start(move || {
            // The names are fixed, so that what an interrupted conversion left is written over.
            let drafts = [".copy.part", ".quantized.part"].map(|name| target.with_file_name(name));
            let result = self.convert(quantization, &drafts, &target, &listener);
            for draft in drafts {
                let _ = fs::remove_file(draft);
            }
            drop(held);
            let _ = report.send(result);
        })?;
        worker
            .receive(outcome)
            .await
            .map_err(|reason| refusal(&place, format!("llama.cpp refused it: {reason}")))?
    }

    fn convert(
        mut self,
        quantization: Quantization,
        [copy, quantized]: &[PathBuf; 2],
        target: &Path,
        listener: &Listener,
    ) -> Result<()> {
        let files: Vec<_> = self.weight_files.iter().map(|file| self.folder.join(file)).collect();
        let tensors =
            weights::find(&files, &self.architecture).map_err(|obstacle| obstacle.at(&self.place))?;
        let name = target.file_stem().unwrap_or_default().to_string_lossy();
        let model = name.strip_suffix(&format!("-{}", quantization.name)).unwrap_or(&name);
        self.metadata.push(("general.name".into(), Value::Text(model.into())));

        let total: u64 = tensors.iter().map(|tensor| tensor.header.bytes()).sum();
        let task = format!("Converting to {}", quantization.name);
        let progress = |done| listener(Event::Bytes { task: &task, done, total });
        let unwritable = |cause| Error::writing(copy, cause);
        let headers: Vec<_> = tensors.iter().map(|tensor| &tensor.header).collect();
        let mut writer = gguf::Writer::create(copy, &self.metadata, &headers).map_err(unwritable)?;
        let mut done = 0;
        for tensor in &tensors {
            writer.append(&tensor.read()?).map_err(unwritable)?;
            done += tensor.header.bytes();
            // Quantising, which reports nothing, is the other half.
            progress(done / 2);
        }
        writer.finish().map_err(unwritable)?;
        native::quantize(copy, quantized, quantization.kind).map_err(|reason| {
            Error::failed(format!(
                "{}: llama.cpp cannot quantise it: {reason}; check the free space in {}, and the weights",
                self.place,
                target.with_file_name("").display()
            ))
        })?;
        let synced = File::options().append(true).open(quantized).and_then(|file| file.sync_data());
        synced.and_then(|()| fs::rename(quantized, target)).map_err(|cause| Error::writing(target, cause))?;
        progress(total);
        Ok(())
    }
}
