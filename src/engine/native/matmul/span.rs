//! A token's numbers, in the form in which they meet a tile.

use super::pass::Form;

/// The numbers of one token that meet one tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Span {
    /// Four bytes in each word, or one float.
    pub(super) numbers: [u32; 64],
    /// For each block, the float that multiplies its bytes.
    pub(super) factors: [f32; 8],
    /// For each 32 bytes, their sum times -128.
    pub(super) shifts: [i32; 8],
    /// What meets the tile's minimums. In a superblock, the negated sums of the bytes of a pair of
    /// groups. In a block of 32, the negated sum of its numbers, as a float.
    pub(super) sums: [u32; 8],
}

impl Default for Span {
    fn default() -> Self {
        Self { numbers: [0; 64], factors: [0.0; 8], shifts: [0; 8], sums: [0; 8] }
    }
}

impl Span {
    /// Takes up to `form.span_width()` numbers. They are rounded in blocks of the weights' size, as llama.cpp does.
    #[inline(always)]
    pub(super) fn set(&mut self, form: Form, numbers: &[f32]) {
        let mut bytes = [0; 256];
        match form {
            Form::Floats => {
                self.numbers.iter_mut().zip(numbers).for_each(|(word, number)| *word = number.to_bits());
                return;
            }
            Form::Superblock(_) => self.factors[0] = round(&numbers[..256], &mut bytes),
            Form::Blocks(_) => {
                let blocks = numbers.as_chunks::<32>().0.iter().zip(bytes.as_chunks_mut::<32>().0);
                for ((numbers, bytes), factor) in blocks.zip(&mut self.factors) {
                    *factor = round(numbers, bytes);
                }
            }
        }
        for (word, four) in self.numbers.iter_mut().zip(bytes.as_chunks().0) {
            *word = u32::from_le_bytes(*four);
        }
        let mut sixteens = [0; 16];
        for (sum, bytes) in sixteens.iter_mut().zip(bytes.as_chunks::<16>().0) {
            *sum = -bytes.iter().map(|byte| i32::from(*byte as i8)).sum::<i32>();
        }
        let thirty_twos: [i32; 8] = std::array::from_fn(|at| sixteens[2 * at] + sixteens[2 * at + 1]);
        self.shifts = thirty_twos.map(|sum| 128 * sum);
        if let Form::Superblock(weights) = form {
            let groups = if weights.group_words() == 8 { &thirty_twos[..] } else { &sixteens };
            for (word, [first, second]) in self.sums.iter_mut().zip(groups.as_chunks().0) {
                *word = (*first as u32 & 0xFFFF) | ((*second as u32) << 16);
            }
        } else {
            self.sums = std::array::from_fn(|at| (thirty_twos[at] as f32 * self.factors[at]).to_bits());
        }
    }
}

/// Rounds `numbers` to bytes from -127 to 127, and returns their factor. A NaN stays one, through the factor.
#[inline(always)]
fn round(numbers: &[f32], bytes: &mut [u8]) -> f32 {
    let mut largest = 0;
    for number in numbers {
        largest = number.abs().to_bits().max(largest);
    }
    let largest = f32::from_bits(largest);
    let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
    for (byte, number) in bytes.iter_mut().zip(numbers) {
        // Adding 1.5 × 2^23 leaves the nearest whole number in the lowest bits.
        *byte = (number * inverse + 12_582_912.0).to_bits() as u8;
    }
    largest / 127.0
}
