//! Writing a GGUF file of unquantised tensors, one tensor at a time.
//!
//! llama.cpp's own writer takes a raw pointer for each value, which would be more unsafe code than
//! this is safe code.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

const FORMAT_VERSION: u32 = 3;
const ALIGNMENT: u64 = 32;

pub(in crate::engine) type Metadata = Vec<(String, Value)>;

pub(in crate::engine) enum Value {
    Count(u32),
    Real(f32),
    Flag(bool),
    Text(String),
    Integers(Vec<i32>),
    Texts(Vec<String>),
}

/// The types of a tensor's numbers, with ggml's codes.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::engine) enum Float {
    Single = 0,
    Half = 1,
    Brain = 30,
}

pub(in crate::engine) struct Header {
    pub(in crate::engine) name: String,
    /// Rows first, as in safetensors. GGUF lists them the other way round.
    pub(in crate::engine) shape: Vec<usize>,
    pub(in crate::engine) float: Float,
}

impl Header {
    pub(in crate::engine) fn bytes(&self) -> u64 {
        self.shape.iter().product::<usize>() as u64 * if self.float == Float::Single { 4 } else { 2 }
    }
}

pub(in crate::engine) struct Writer(BufWriter<File>);

impl Writer {
    pub(in crate::engine) fn create(
        path: &Path,
        metadata: &Metadata,
        tensors: &[&Header],
    ) -> io::Result<Self> {
        let mut head = Head(b"GGUF".to_vec());
        head.word(FORMAT_VERSION).length(tensors.len()).length(metadata.len());
        for (key, value) in metadata {
            head.text(key).value(value);
        }
        let mut offset = 0_u64;
        for tensor in tensors {
            head.text(&tensor.name).word(tensor.shape.len() as u32);
            for &length in tensor.shape.iter().rev() {
                head.length(length);
            }
            head.word(tensor.float as u32).bytes(&offset.to_le_bytes());
            offset += tensor.bytes().next_multiple_of(ALIGNMENT);
        }
        let mut writer = Self(BufWriter::new(File::create(path)?));
        writer.append(&head.0)?;
        Ok(writer)
    }

    /// Writes the next tensor's data.
    pub(in crate::engine) fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let padding = bytes.len().next_multiple_of(ALIGNMENT as usize) - bytes.len();
        self.0.write_all(bytes)?;
        self.0.write_all(&[0; ALIGNMENT as usize][..padding])
    }

    pub(in crate::engine) fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// All that stands before the tensors' data.
struct Head(Vec<u8>);

impl Head {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn word(&mut self, word: u32) -> &mut Self {
        self.bytes(&word.to_le_bytes())
    }

    fn length(&mut self, length: usize) -> &mut Self {
        self.bytes(&(length as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.length(text.len()).bytes(text.as_bytes())
    }

    fn value(&mut self, value: &Value) -> &mut Self {
        let [unsigned, signed, real, flag, string, array] = [4, 5, 6, 7, 8, 9];
        match value {
            Value::Count(count) => self.word(unsigned).word(*count),
            Value::Real(value) => self.word(real).word(value.to_bits()),
            Value::Flag(value) => self.word(flag).bytes(&[u8::from(*value)]),
            Value::Text(text) => self.word(string).text(text),
            Value::Integers(values) => {
                let head = self.word(array).word(signed).length(values.len());
                values.iter().fold(head, |head, value| head.bytes(&value.to_le_bytes()))
            }
            Value::Texts(texts) => {
                let head = self.word(array).word(string).length(texts.len());
                texts.iter().fold(head, |head, text| head.text(text))
            }
        }
    }
}
