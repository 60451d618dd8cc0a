//! Reading short pieces of a file in nearly their order, without a system call for each.

use std::cell::RefCell;
use std::fs::File;
use std::io;

use positioned_io::ReadAt;
use thread_local::ThreadLocal;

/// Small, so that pieces which come in no order at all cost little more than they would alone.
const BLOCK_BYTES: u64 = 16 << 10;
const SLOTS: usize = 32;

/// A file that only grows, of which each thread keeps the blocks that it read last.
pub(super) struct Blocks {
    file: File,
    kept: ThreadLocal<RefCell<[Block; SLOTS]>>,
}

#[derive(Default)]
struct Block {
    number: u64,
    bytes: Vec<u8>,
}

impl Blocks {
    pub(super) fn new(file: File) -> Self {
        Self { file, kept: ThreadLocal::new() }
    }

    /// What `read` makes of the `length` bytes from `start` on.
    pub(super) fn with<T>(&self, start: u64, length: usize, read: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        let (number, offset) = (start / BLOCK_BYTES, (start % BLOCK_BYTES) as usize);
        let mut kept = self.kept.get_or_default().borrow_mut();
        let block = &mut kept[number as usize % SLOTS];
        if offset + length <= BLOCK_BYTES as usize && (block.number != number || block.bytes.is_empty()) {
            block.number = number;
            block.bytes.resize(BLOCK_BYTES as usize, 0);
            // After a short or a failed read, the piece is read by itself below.
            let filled = self.file.read_at(number * BLOCK_BYTES, &mut block.bytes).unwrap_or(0);
            block.bytes.truncate(filled);
        }
        if block.number == number
            && let Some(bytes) = block.bytes.get(offset..offset + length)
        {
            return Ok(read(bytes));
        }
        let mut bytes = vec![0; length];
        self.file.read_exact_at(start, &mut bytes)?;
        Ok(read(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn any_piece_is_that_of_the_file_while_the_file_grows() {
        let (mut random, mut file) = (fastrand::Rng::with_seed(1), tempfile::NamedTempFile::new().unwrap());
        let (blocks, mut content) = (Blocks::new(file.reopen().unwrap()), Vec::new());
        for _ in 0..40 {
            let more: Vec<_> = (0..random.usize(1..50_000)).map(|_| random.u8(..)).collect();
            file.write_all(&more).unwrap();
            content.extend(more);
            for _ in 0..100 {
                let start = random.usize(..content.len());
                let piece = &content[start..content.len().min(start + (1 << random.usize(..16)))];
                assert!(blocks.with(start as u64, piece.len(), |bytes| bytes == piece).unwrap());
            }
            assert!(blocks.with(content.len() as u64 - 1, 2, |_| ()).is_err());
        }
    }
}
