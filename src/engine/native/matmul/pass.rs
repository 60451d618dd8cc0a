//! Multiplying a tile with tokens. Within a block all sums are of integers, so their order is free.

use super::Product;
use super::prefetch::Prefetch;
use super::span::Span;
use super::tile::{Column, Tile};
use super::vector::Vector;

/// How a tile holds its weights.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// One block of 256, in groups. A weight is `factor × scale × byte - min_factor × min`.
    Superblock(Bytes),
    /// Up to eight blocks of 32. A weight is `factor × byte - min_factor`.
    Blocks(Bytes),
    /// Up to 64 floats.
    Floats,
}

/// The range of a tile's bytes. Each number is how many words' products a 16-bit sum has room for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bytes {
    Below16 = 8,
    Below32 = 4,
    Below64 = 2,
    Below128 = 1,
    /// These have no minimums.
    Signed = 0,
}

const SIGNED: usize = Bytes::Signed as usize;

impl Form {
    /// The most weights of a row in one tile.
    pub(super) fn span_width(self) -> usize {
        if self == Self::Floats { 64 } else { 256 }
    }
}

impl Bytes {
    /// How many words of a superblock share a scale.
    pub(super) const fn group_words(self) -> usize {
        group_words(self as usize)
    }
}

const fn group_words(room: usize) -> usize {
    if room == 8 || room == SIGNED { 8 } else { 4 }
}

/// Adds the tile's share of each of `products` to its sums.
///
/// # Safety
/// The processor must have the instructions of `V`, of which `PARTS` must make a column.
pub(super) unsafe fn add_products<V: Vector, const PARTS: usize, const TOKENS: usize>(
    form: Form,
    tile: &Tile,
    spans: &[Span],
    products: &[Product],
    sums: &mut [Column],
    prefetch: Prefetch,
) {
    let mut passes = Passes { form, tile, spans, products, sums, prefetch };
    // SAFETY: as above.
    unsafe {
        passes.take::<V, PARTS, TOKENS>();
        if TOKENS > 4 {
            passes.take::<V, PARTS, 4>();
        }
        passes.take::<V, PARTS, 2>();
        passes.take::<V, PARTS, 1>();
    }
}

/// The products that a tile is yet to be added to.
struct Passes<'a> {
    form: Form,
    tile: &'a Tile,
    spans: &'a [Span],
    products: &'a [Product],
    sums: &'a mut [Column],
    prefetch: Prefetch,
}

impl Passes<'_> {
    /// Does `N` products at a time, while there are so many.
    #[inline(always)]
    unsafe fn take<V: Vector, const PARTS: usize, const N: usize>(&mut self) {
        let (products, other_products) = self.products.as_chunks::<N>();
        let (sums, other_sums) = std::mem::take(&mut self.sums).as_chunks_mut::<N>();
        (self.products, self.sums) = (other_products, other_sums);
        for (products, sums) in products.iter().zip(sums) {
            let spans = products.map(|product| &self.spans[product.token]);
            let pass = Pass { tile: self.tile, spans, prefetch: self.prefetch };
            self.prefetch = self.prefetch.of_next_pass();
            // SAFETY: see `add_products`. A column has the size and the alignment of its vectors.
            unsafe {
                let sums = &mut *sums.as_mut_ptr().cast::<[[V; PARTS]; N]>();
                macro_rules! run {
                ($($method:tt)*) => {
                    V::enable(#[inline(always)] || pass.$($method)*(sums))
                };
            }
                match self.form {
                    Form::Superblock(Bytes::Below16) => run!(superblock::<V, PARTS, 8>),
                    Form::Superblock(Bytes::Below32) => run!(superblock::<V, PARTS, 4>),
                    Form::Superblock(Bytes::Below64) => run!(superblock::<V, PARTS, 2>),
                    Form::Superblock(Bytes::Below128) => run!(superblock::<V, PARTS, 1>),
                    Form::Superblock(Bytes::Signed) => run!(superblock::<V, PARTS, SIGNED>),
                    Form::Blocks(Bytes::Below16) => run!(blocks::<V, PARTS, 8>),
                    Form::Blocks(Bytes::Below32) => run!(blocks::<V, PARTS, 4>),
                    Form::Blocks(Bytes::Below64 | Bytes::Below128) => run!(blocks::<V, PARTS, 1>),
                    Form::Blocks(Bytes::Signed) => run!(blocks::<V, PARTS, SIGNED>),
                    Form::Floats => run!(floats::<V, PARTS>),
                }
            }
        }
    }
}

/// A tile and `N` tokens. Its functions have the conditions of [`add_products`], and `ROOM` is the
/// number of a [`Bytes`].
struct Pass<'a, const N: usize> {
    tile: &'a Tile,
    spans: [&'a Span; N],
    prefetch: Prefetch,
}

/// Runs `$body` for each token and each part of a column. The compiler unrolls both loops.
macro_rules! each {
    (|$token:ident, $part:ident| $body:expr) => {
        for $token in 0..N {
            for $part in 0..PARTS {
                // SAFETY: see `Pass`.
                unsafe { $body };
            }
        }
    };
}

impl<const N: usize> Pass<'_, N> {
    #[inline(always)]
    unsafe fn superblock<V: Vector, const PARTS: usize, const ROOM: usize>(
        &self,
        sums: &mut [[V; PARTS]; N],
    ) {
        let (Self { tile, spans, .. }, group) = (self, group_words(ROOM));
        let in_halves = V::SUMS_IN_HALVES && ROOM != SIGNED;
        let run = if in_halves { ROOM } else { group };
        // SAFETY: see the type.
        let zero = [[unsafe { V::splat(0) }; PARTS]; N];
        let mut totals = zero;
        for index in 0..64 / run {
            // SAFETY: see the type.
            let dots = unsafe { self.dots::<V, PARTS, ROOM>(index * run, run) };
            each!(|token, part| {
                let (dot, scale) = (dots[token][part], load::<V>(&tile.scales[index * run / group], part));
                let scaled = if in_halves { dot.dot_halves(scale) } else { dot.scale(scale) };
                totals[token][part] = totals[token][part].add(scaled);
            });
        }
        each!(|token, part| {
            let factor = load::<V>(&tile.factors[0], part).mul_floats(float(spans[token].factors[0]));
            sums[token][part] = sums[token][part].add_product(totals[token][part].to_floats(), factor);
        });
        if ROOM == SIGNED {
            return;
        }
        let mut mins = zero;
        for pair in 0..32 / group {
            each!(|token, part| {
                let product = load::<V>(&tile.mins[pair], part).dot_halves(V::splat(spans[token].sums[pair]));
                mins[token][part] = mins[token][part].add(product);
            });
        }
        each!(|token, part| {
            let factor = load::<V>(&tile.min_factors[0], part).mul_floats(float(spans[token].factors[0]));
            sums[token][part] = sums[token][part].add_product(mins[token][part].to_floats(), factor);
        });
    }

    #[inline(always)]
    unsafe fn blocks<V: Vector, const PARTS: usize, const ROOM: usize>(&self, sums: &mut [[V; PARTS]; N]) {
        let Self { tile, spans, .. } = self;
        let in_halves = V::SUMS_IN_HALVES && ROOM != SIGNED;
        let run = if in_halves { ROOM } else { 8 };
        for block in 0..(tile.width / 32).min(8) {
            // SAFETY: see the type.
            let mut totals = [[unsafe { V::splat(0) }; PARTS]; N];
            for index in 0..8 / run {
                // SAFETY: see the type.
                let dots = unsafe { self.dots::<V, PARTS, ROOM>(8 * block + index * run, run) };
                each!(|token, part| {
                    let dot = dots[token][part];
                    let whole = if in_halves { dot.dot_halves(V::splat(0x0001_0001)) } else { dot };
                    totals[token][part] = totals[token][part].add(whole);
                });
            }
            each!(|token, part| {
                let factor =
                    load::<V>(&tile.factors[block], part).mul_floats(float(spans[token].factors[block]));
                let mut sum = sums[token][part].add_product(totals[token][part].to_floats(), factor);
                if ROOM != SIGNED {
                    sum = sum.add_product(
                        load(&tile.min_factors[block], part),
                        V::splat(spans[token].sums[block]),
                    );
                }
                sums[token][part] = sum;
            });
        }
    }

    #[inline(always)]
    unsafe fn floats<V: Vector, const PARTS: usize>(&self, sums: &mut [[V; PARTS]; N]) {
        // Several short chains of sums overlap, where one long one would wait for each step.
        for chain in 0..4 {
            // SAFETY: see the type.
            let mut totals = [[unsafe { V::splat(0) }; PARTS]; N];
            for four in 4 * chain..4 * chain + 4 {
                if 4 * four >= self.tile.width {
                    break;
                }
                self.prefetch.request(four);
                for word in 4 * four..4 * four + 4 {
                    each!(|token, part| {
                        let (weights, number) =
                            (load(&self.tile.weights[word], part), self.spans[token].numbers[word]);
                        totals[token][part] = totals[token][part].add_product(weights, V::splat(number));
                    });
                }
            }
            each!(|token, part| {
                sums[token][part] = sums[token][part].add_product(totals[token][part], float(1.0));
            });
        }
    }

    /// The dot products of `count` words from `first` on. Signed bytes come eight words at a time.
    #[inline(always)]
    unsafe fn dots<V: Vector, const PARTS: usize, const ROOM: usize>(
        &self,
        first: usize,
        count: usize,
    ) -> [[V; PARTS]; N] {
        // SAFETY: see the type.
        let mut dots = [[unsafe { V::splat(0) }; PARTS]; N];
        if ROOM == SIGNED && V::SHIFTS_SIGNED {
            each!(|token, part| dots[token][part] = V::splat(self.spans[token].shifts[first / 8] as u32));
        }
        for request in 0..count.div_ceil(4) {
            self.prefetch.request(first / 4 + request);
        }
        for word in first..first + count {
            each!(|token, part| {
                let (weights, four) =
                    (load(&self.tile.weights[word], part), V::splat(self.spans[token].numbers[word]));
                let dot = dots[token][part];
                dots[token][part] = if ROOM == SIGNED {
                    dot.add_signed_dots(weights, four)
                } else {
                    dot.add_dots(weights, four)
                };
            });
        }
        dots
    }
}

/// # Safety
/// The column must have such a `part`.
#[inline(always)]
unsafe fn load<V: Vector>(column: &Column, part: usize) -> V {
    // SAFETY: as above, and any bits make a vector.
    unsafe { column.0.as_ptr().cast::<V>().add(part).read() }
}

#[inline(always)]
unsafe fn float<V: Vector>(number: f32) -> V {
    // SAFETY: see `Pass`.
    unsafe { V::splat(number.to_bits()) }
}
