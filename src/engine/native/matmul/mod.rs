//! The matmul of a model's weights with a step's tokens.
//!
//! Each number of the result is one chain of sums along its row, whatever else is in the step. So a
//! token's result does not depend on the others, and no step needs padding.
//!
//! Sixteen rows are taken at a time. A stretch of them is unpacked into a [`Tile`], side by side, so
//! that a vector holds a few weights of each row. All tokens then pass over the tile. Nothing is summed
//! across a vector, and so its width changes no bit.
//!
//! | File | Job |
//! |---|---|
//! | `formats`, `grids` | Unpacking each type of weights |
//! | `span` | Rounding a token's numbers to bytes |
//! | `pass` | Multiplying a tile with tokens |
//! | `prefetch` | Fetching the next rows meanwhile |
//! | `vector`, `x86`, `arm` | The instructions that these need, and each processor's |
//! | `node` | Finding the weights and tokens in a node of llama.cpp's graph |

#![allow(clippy::needless_range_loop, reason = "an index also places a word in a block or a tile")]

#[cfg(target_arch = "aarch64")]
mod arm;
mod formats;
mod grids;
pub(super) mod node;
mod pass;
mod prefetch;
mod span;
mod tile;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::RefCell;
use std::ops::Range;

pub(super) use self::formats::Format;
use self::prefetch::Prefetch;
use self::span::Span;
use self::tile::{Blocks, Column, ROWS, Tile};
use self::vector::Vector;

/// The matmul in one set of instructions. It exists only if this processor has them.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub(super) name: &'static str,
    multiply: unsafe fn(&Matmul<'_>, Range<usize>),
}

/// One matrix of weights, and the tokens that it multiplies.
struct Matmul<'a> {
    format: Format,
    weights: &'a [u8],
    /// The weights in a row.
    width: usize,
    rows: usize,
    /// The first span of every token in the step, then the second of every token, and so on.
    spans: &'a [Span],
    products: &'a [Product],
}

/// A token that a matrix multiplies.
#[derive(Clone, Copy)]
struct Product {
    token: usize,
    /// Where its result goes, with a number for each row.
    out: *mut f32,
}

impl Kernel {
    /// The fastest first.
    pub(super) fn available() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        return x86::kernels();
        #[cfg(target_arch = "aarch64")]
        return arm::kernels();
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        Vec::new()
    }

    /// `PARTS` vectors make a column, and `TOKENS` are as many as the registers hold sums for.
    ///
    /// # Safety
    /// The processor must have the instructions of `V`.
    unsafe fn new<V: Vector, const PARTS: usize, const TOKENS: usize>(name: &'static str) -> Self {
        const { assert!(size_of::<[V; PARTS]>() == size_of::<Column>()) };
        Self { name, multiply: multiply::<V, PARTS, TOKENS> }
    }
}

/// What a thread keeps between matmuls.
#[derive(Default)]
struct Scratch {
    tile: Box<Tile>,
    /// For each product, the sums of the rows under way.
    sums: Vec<Column>,
    /// The last rows of a matrix, filled up with zeros.
    last_rows: Vec<u8>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

/// Computes the rows in `bands`, of which each has sixteen, apart from a matrix's last.
///
/// # Safety
/// The processor must have the instructions of `V`. Each product's `out` must have room for all
/// rows, and no other thread may use those that are computed here.
unsafe fn multiply<V: Vector, const PARTS: usize, const TOKENS: usize>(
    matmul: &Matmul<'_>,
    bands: Range<usize>,
) {
    let Matmul { format, weights, width, rows, spans, products } = *matmul;
    let (row_bytes, span_width) = (weights.len() / rows, format.form.span_width());
    let tokens = spans.len() / width.div_ceil(span_width);
    let span_bytes = format.bytes(span_width);
    let (in_unpacking, in_passes) = Prefetch::share(span_bytes, products.len().div_ceil(TOKENS));
    SCRATCH.with_borrow_mut(|Scratch { tile, sums, last_rows }| {
        for band in bands {
            let (first, count) = (band * ROWS, ROWS.min(rows - band * ROWS));
            let mut bytes = &weights[first * row_bytes..][..count * row_bytes];
            if count < ROWS {
                bytes.clone_into(last_rows);
                last_rows.resize(ROWS * row_bytes, 0);
                bytes = last_rows;
            }
            sums.clear();
            sums.resize(products.len(), Column::default());
            for (index, spans) in spans.chunks_exact(tokens).enumerate() {
                tile.width = span_width.min(width - index * span_width);
                let start = index * span_bytes;
                let ahead = bytes.as_ptr_range().end.wrapping_add(start * ROWS);
                let (in_unpacking, in_passes) = (in_unpacking.moved_to(ahead), in_passes.moved_to(ahead));
                // SAFETY: the processor has the instructions.
                unsafe {
                    format.unpack(Blocks::<V::Unpacker>::new(bytes, start, in_unpacking), tile);
                    pass::add_products::<V, PARTS, TOKENS>(
                        format.form,
                        tile,
                        spans,
                        products,
                        sums,
                        in_passes,
                    );
                }
            }
            for (product, sums) in products.iter().zip(&*sums) {
                // SAFETY: these rows of `out` exist, and are this thread's.
                unsafe { product.out.add(first).copy_from_nonoverlapping(sums.0.as_ptr().cast(), count) };
            }
        }
    });
}

#[cfg(test)]
mod tests;
