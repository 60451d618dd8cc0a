//! Tensors out of safetensors files, in the order and layout that llama.cpp wants.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use super::architecture::Architecture;
use super::gguf::{Float, Header};
use super::obstacle::{Checked, Obstacle, damaged};
use crate::error::{Error, Result};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(super) struct Tensor<'a> {
    pub(super) header: Header,
    data: Data<'a>,
}

enum Data<'a> {
    Stored { file: &'a Path, start: u64, length: usize, float: Float, rotated_rows: Option<usize> },
    Computed(Vec<f32>),
}

/// Every tensor of the model. One that is missing, of the wrong shape or unknown is an error.
pub(super) fn find<'a>(files: &'a [PathBuf], architecture: &Architecture) -> Checked<Vec<Tensor<'a>>> {
    let unsupported = |reason: String| Err(Obstacle::Unsupported(reason));
    let mut stored = BTreeMap::new();
    for file in files {
        let (start, listing) = read_listing(file)?;
        stored.extend(listing.tensors().into_iter().map(|(name, info)| (name, (file, start, info.clone()))));
    }
    let mut tensors = Vec::new();
    for expected in architecture.tensors() {
        let name = &expected.source;
        let Some((file, start, TensorInfo { dtype, shape, data_offsets: (from, to) })) = stored.remove(name)
        else {
            return unsupported(format!("its weights have no {name}, which its config.json calls for"));
        };
        if shape != expected.shape {
            let reason =
                format!("{name} has the shape {shape:?}, where config.json means {:?}", expected.shape);
            return Err(damaged(file, reason).into());
        }
        let float = match dtype {
            Dtype::F32 => Float::Single,
            Dtype::F16 => Float::Half,
            Dtype::BF16 => Float::Brain,
            other => return unsupported(format!("its weights are {other:?}, and not F32, F16 or BF16")),
        };
        // llama.cpp multiplies by vectors in single precision only.
        let written = if shape.len() == 1 { Float::Single } else { float };
        let (start, length, rotated_rows) = (start + from as u64, to - from, expected.rotated_rows);
        tensors.push(Tensor {
            header: Header { name: expected.target, shape, float: written },
            data: Data::Stored { file, start, length, float, rotated_rows },
        });
    }
    // Both of these follow from other values: some files repeat tied weights, and old ones the frequencies.
    if let Some(name) = stored.keys().find(|name| *name != "lm_head.weight" && !name.ends_with(".inv_freq")) {
        return unsupported(format!("its weights have {name}, which plain Llama models lack"));
    }
    tensors.extend(architecture.rope_divisors().map(|divisors| Tensor {
        header: Header {
            name: "rope_freqs.weight".into(),
            shape: vec![divisors.len()],
            float: Float::Single,
        },
        data: Data::Computed(divisors),
    }));
    Ok(tensors)
}

/// Where a file's data starts, and what it holds. The crate's own reader wants the whole file in memory.
fn read_listing(path: &Path) -> Result<(u64, Metadata)> {
    let unreadable = |cause| Error::reading(path, cause);
    let mut file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let mut length = [0; 8];
    let length = file.read_exact(&mut length).ok().map(|()| u64::from_le_bytes(length));
    let length = length.filter(|length| *length <= MAX_HEADER_BYTES.min(size));
    let length = length.ok_or_else(|| damaged(path, "this is not a safetensors file"))?;
    let listing: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))
        .map_err(|cause| damaged(path, cause))?;
    let start = 8 + length;
    if start.checked_add(listing.data_len() as u64) != Some(size) {
        return Err(damaged(path, "its length is not what its header says"));
    }
    Ok((start, listing))
}

impl Tensor<'_> {
    pub(super) fn read(&self) -> Result<Vec<u8>> {
        let (path, start, length, float, rotated_rows) = match &self.data {
            Data::Computed(values) => {
                return Ok(values.iter().flat_map(|value| value.to_le_bytes()).collect());
            }
            &Data::Stored { file, start, length, float, rotated_rows } => {
                (file, start, length, float, rotated_rows)
            }
        };
        let mut bytes = vec![0; length];
        let read = File::open(path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut bytes)
        });
        read.map_err(|cause| Error::reading(path, cause))?;
        if float != self.header.float {
            let single = |bits| match float {
                Float::Half => half::f16::from_bits(bits).to_f32(),
                _ => f32::from_bits(u32::from(bits) << 16),
            };
            let halves = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
            return Ok(halves.flat_map(|bits| single(bits).to_le_bytes()).collect());
        }
        Ok(match rotated_rows {
            Some(rows) => interleaved(&bytes, rows, length / self.header.shape[0]),
            None => bytes,
        })
    }
}

/// RoPE turns pairs of numbers. transformers pairs each row of a head's first half with that row of
/// its second half, and llama.cpp pairs neighbours.
fn interleaved(bytes: &[u8], head_rows: usize, row_bytes: usize) -> Vec<u8> {
    let heads = bytes.chunks(head_rows * row_bytes).map(|head| head.split_at(head.len() / 2));
    let pairs = heads.flat_map(|(first, second)| first.chunks(row_bytes).zip(second.chunks(row_bytes)));
    pairs.flat_map(<[&[u8]; 2]>::from).collect::<Vec<_>>().concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_interleaved_within_each_head() {
        assert_eq!(interleaved(b"aAbBcCdDeEfFgGhH", 4, 2), b"aAcCbBdDeEgGfFhH");
    }
}
