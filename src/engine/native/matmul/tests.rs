//! Every kernel that this processor has, on every format, against what llama.cpp unpacks.

use llama_cpp_sys_2 as sys;

use super::pass::Form;
use super::span::Span;
use super::tile::{Column, ROWS};
use super::vector::{Unpacker, Vector};
use super::{Format, Kernel, Matmul, Product};

/// One word at a time, as the traits describe it, and in the manner of VNNI, which not every machine has.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Word(u32);

impl Word {
    fn add_products(self, weights: [i32; 4], token: Self) -> Self {
        let products = weights.iter().zip(token.0.to_le_bytes()).map(|(a, b)| a * i32::from(b as i8));
        Self((self.0 as i32 + products.sum::<i32>()) as u32)
    }
}

impl Vector for Word {
    type Unpacker = Self;

    const SUMS_IN_HALVES: bool = false;
    const SHIFTS_SIGNED: bool = true;

    unsafe fn enable(work: impl FnOnce()) {
        work();
    }

    unsafe fn splat(word: u32) -> Self {
        Self(word)
    }

    unsafe fn add(self, other: Self) -> Self {
        Self((self.0 as i32).strict_add(other.0 as i32) as u32)
    }

    unsafe fn scale(self, scale: Self) -> Self {
        Self((self.0 as i32).strict_mul(scale.0 as i32 >> 16) as u32)
    }

    unsafe fn dot_halves(self, other: Self) -> Self {
        let product = |shift: u32| i32::from((self.0 >> shift) as i16) * i32::from((other.0 >> shift) as i16);
        Self((product(0) + product(16)) as u32)
    }

    unsafe fn add_dots(self, weights: Self, token: Self) -> Self {
        self.add_products(weights.0.to_le_bytes().map(i32::from), token)
    }

    unsafe fn add_signed_dots(self, weights: Self, token: Self) -> Self {
        self.add_products(weights.0.to_le_bytes().map(|weight| i32::from(weight as i8) + 128), token)
    }

    unsafe fn to_floats(self) -> Self {
        Self((self.0 as i32 as f32).to_bits())
    }

    unsafe fn mul_floats(self, other: Self) -> Self {
        Self((f32::from_bits(self.0) * f32::from_bits(other.0)).to_bits())
    }

    unsafe fn add_product(self, a: Self, b: Self) -> Self {
        Self(f32::from_bits(a.0).mul_add(f32::from_bits(b.0), f32::from_bits(self.0)).to_bits())
    }
}

impl Unpacker for Word {
    unsafe fn enable(work: impl FnOnce()) {
        work();
    }

    unsafe fn transposed(first: *const u8, stride: usize) -> [Column; 4] {
        // SAFETY: the caller has 16 bytes in each row.
        let word = |at: usize, row: usize| unsafe {
            first.add(row * stride + 4 * at).cast::<u32>().read_unaligned()
        };
        std::array::from_fn(|at| Column(std::array::from_fn(|row| word(at, row))))
    }

    unsafe fn looked_up(indexes: Column, table: [i8; 16]) -> Column {
        indexes
            .map(|word| u32::from_le_bytes(word.to_le_bytes().map(|index| table[usize::from(index)] as u8)))
    }
}

fn kernels() -> Vec<Kernel> {
    // SAFETY: it needs no instructions.
    [vec![unsafe { Kernel::new::<Word, ROWS, 8>("plain words") }], Kernel::available()].concat()
}

/// Random weights, as they are stored and as llama.cpp unpacks them. The blocks of the first row have
/// nearly all bits set, for the largest sums.
fn weights(format: Format, rows: usize, width: usize, random: &mut fastrand::Rng) -> (Vec<u8>, Vec<f32>) {
    let (kind, length) = format.kind_and_block();
    let (mut stored, mut unpacked) = (Vec::new(), Vec::new());
    while unpacked.len() < rows * width {
        let is_extreme = unpacked.len() < width && format.form != Form::Floats;
        let mut word = |_| if is_extreme && random.u8(..4) > 0 { u32::MAX } else { random.u32(..) };
        let (block, mut values) = (Vec::from_iter((0..64).map(&mut word)), vec![0.0_f32; length]);
        // SAFETY: `block` is larger than any type's, and `values` has room for one. F32 has no function.
        match unsafe { (*sys::ggml_get_type_traits(kind)).to_float } {
            Some(unpack) => unsafe { unpack(block.as_ptr().cast(), values.as_mut_ptr(), length as i64) },
            None => values = block[..length].iter().map(|word| f32::from_bits(*word)).collect(),
        }
        if values.iter().all(|value| value.abs() < 100.0) && values.iter().any(|value| value.abs() > 0.001) {
            stored.extend(block.iter().flat_map(|word| word.to_le_bytes()).take(format.bytes(length)));
            unpacked.extend(values);
        }
    }
    (stored, unpacked)
}

/// The results of the `wanted` among `tokens`, one after the other.
fn multiplied(
    kernel: Kernel,
    format: Format,
    weights: &[u8],
    tokens: &[Vec<f32>],
    wanted: &[usize],
) -> Vec<f32> {
    let (width, span_width) = (tokens[0].len(), format.form.span_width());
    let rows = weights.len() / format.bytes(width);
    let mut spans = vec![Span::default(); width.div_ceil(span_width) * tokens.len()];
    for (token, numbers) in tokens.iter().enumerate() {
        for (index, numbers) in numbers.chunks(span_width).enumerate() {
            spans[index * tokens.len() + token].set(format.form, numbers);
        }
    }
    let mut results = vec![f32::NAN; wanted.len() * rows];
    let outs = results.chunks_mut(rows).map(<[f32]>::as_mut_ptr);
    let products: Vec<_> =
        wanted.iter().zip(outs).map(|(token, out)| Product { token: *token, out }).collect();
    let matmul = Matmul { format, weights, width, rows, spans: &spans, products: &products };
    // SAFETY: each product has a number for each row.
    unsafe { (kernel.multiply)(&matmul, 0..rows.div_ceil(ROWS)) };
    results
}

/// Fifteen tokens that rounding leaves as they are. The first two are as large as can be throughout.
fn tokens(width: usize, random: &mut fastrand::Rng) -> Vec<Vec<f32>> {
    let mut number = |token: usize, at: usize| match (token, at % 32) {
        (0, _) | (2.., 0) => 127.0 / 64.0,
        (1, _) => -127.0 / 64.0,
        _ => f32::from(random.i8(-127..)) / 64.0,
    };
    (0..15).map(|token| (0..width).map(|at| number(token, at)).collect()).collect()
}

#[test]
fn each_kernel_multiplies_what_llama_cpp_unpacks_with_the_same_bits_alone_as_in_company() {
    let (rows, mut random, mut digest) = (37, fastrand::Rng::with_seed(1), 0_u64);
    for &format in Format::ALL {
        let (kind, length) = format.kind_and_block();
        // More than two tiles, of which the last is partial if the format allows.
        let width = 512 + length;
        let ((stored, unpacked), tokens) =
            (weights(format, rows, width, &mut random), tokens(width, &mut random));
        let all = Vec::from_iter(0..tokens.len());
        let plain = multiplied(kernels()[0], format, &stored, &tokens, &all);
        digest =
            plain.iter().fold(digest, |digest, x| digest.wrapping_mul(31).wrapping_add(x.to_bits().into()));
        for kernel in kernels() {
            let (results, name) = (multiplied(kernel, format, &stored, &tokens, &all), kernel.name);
            for (at, got) in results.iter().enumerate() {
                let pairs = unpacked[at % rows * width..].iter().zip(&tokens[at / rows]);
                let terms = pairs.map(|(weight, number)| f64::from(*weight) * f64::from(*number));
                let (wanted, size): (f64, f64) = (terms.clone().sum(), terms.map(f64::abs).sum());
                assert!(
                    (f64::from(*got) - wanted).abs() < 2e-6 * size,
                    "{name}, type {kind}: {got}, not {wanted}"
                );
            }
            assert!(results == plain || name == "SSSE3", "{name}, type {kind}");
            for (token, together) in results.chunks(rows).enumerate() {
                assert_eq!(
                    multiplied(kernel, format, &stored, &tokens, &[token]),
                    together,
                    "{name}, type {kind}"
                );
            }
        }
    }
    // The bits are the same on every processor. If they change, raise `KERNELS_VERSION`.
    assert_eq!(digest, 10_308_157_597_385_824_073);
}

#[test]
fn rounding_is_to_the_nearest_byte_and_keeps_what_is_no_number() {
    let mut random = fastrand::Rng::with_seed(2);
    for &format in Format::ALL {
        let (stored, unpacked) = weights(format, 1, 256, &mut random);
        let numbers: Vec<_> = (0..256).map(|_| 2.0 * random.f32() - 1.0).collect();
        let broken = [&numbers[1..], &[f32::NAN]].concat();
        let wanted: f32 = unpacked.iter().zip(&numbers).map(|(weight, number)| weight * number).sum();
        // Each number is off by at most 1/254, and the errors are independent.
        let tolerance = 3.0 / 254.0 * unpacked.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
        for kernel in kernels() {
            let tokens = [numbers.clone(), broken.clone(), vec![0.0; 256]];
            let results = multiplied(kernel, format, &stored, &tokens, &[0, 1, 2]);
            assert!((results[0] - wanted).abs() < tolerance && results[1].is_nan() && results[2] == 0.0);
        }
    }
}

#[test]
fn every_half_precision_float_is_widened_exactly() {
    for bits in 0..=u16::MAX {
        // SAFETY: it needs no instructions.
        let got =
            f32::from_bits(unsafe { Word::widened(Column([0xABCD_0000 | u32::from(bits); ROWS])) }.0[0]);
        let wanted = half::f16::from_bits(bits).to_f32();
        assert!(got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan(), "{bits}");
    }
}
