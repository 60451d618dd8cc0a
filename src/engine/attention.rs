//! Attention over the cells that one token can see, in the order of their positions.
//!
//! llama.cpp's own sums them in the order in which they lie in the cache, which depends on the other
//! calls, and looks at every cell of every call.

use half::f16;

use super::native::{Instructions, prefetch};

/// The sizes of keys and values are multiples of this.
pub(super) const LANES: usize = 8;
/// The cells whose values are added at a time. So few stay in the nearest cache.
const BLOCK: usize = 16;

/// One head's keys or values in the cache.
#[derive(Clone, Copy)]
pub(super) struct HeadCache<'a> {
    pub(super) numbers: &'a [f16],
    /// From one cell to the next.
    pub(super) stride: usize,
    pub(super) width: usize,
}

impl<'a> HeadCache<'a> {
    #[inline(always)]
    fn cell(self, cell: u32) -> &'a [[f16; LANES]] {
        self.numbers[cell as usize * self.stride..][..self.width].as_chunks().0
    }

    /// Cells lie far apart, so the processor would not foresee the next.
    #[inline(always)]
    fn prefetch(self, cell: u32) {
        for line in self.cell(cell).chunks(4) {
            prefetch(line.as_ptr().cast());
        }
    }
}

/// One query of a token, and where its result goes.
pub(super) struct Head<'a> {
    pub(super) query: &'a [f32],
    /// A score that takes weight and has no value.
    pub(super) sink: Option<f32>,
    pub(super) out: &'a mut [f32],
}

/// What one token sees through one head of keys and values.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) cells: &'a [u32],
    pub(super) keys: HeadCache<'a>,
    pub(super) values: HeadCache<'a>,
    /// What multiplies a dot product to make a score.
    pub(super) scale: f32,
    /// The bound that scores are bent towards, or 0.
    pub(super) cap: f32,
    pub(super) instructions: Instructions,
}

#[allow(clippy::needless_range_loop, reason = "the indexes serve several arrays")]
impl View<'_> {
    /// Computes the `heads` that share these keys and values. Several at a time share each read of the
    /// cache, which changes no bit. `weights` is room to work in.
    #[inline(always)]
    pub(super) fn attend(self, heads: &mut [Head<'_>], weights: &mut Vec<f32>) {
        // The usual sizes get loops whose lengths are known.
        match (self.keys.width, self.values.width) {
            (64, 64) => self.of_width(64).attend_in_groups(heads, weights),
            (128, 128) => self.of_width(128).attend_in_groups(heads, weights),
            _ => self.attend_in_groups(heads, weights),
        }
    }

    #[inline(always)]
    fn of_width(self, width: usize) -> Self {
        Self { keys: HeadCache { width, ..self.keys }, values: HeadCache { width, ..self.values }, ..self }
    }

    #[inline(always)]
    fn attend_in_groups(self, heads: &mut [Head<'_>], weights: &mut Vec<f32>) {
        let (fours, rest) = heads.as_chunks_mut::<4>();
        for four in fours {
            self.attend_with::<4, 2>(four, weights);
        }
        if let Some(three) = rest.first_chunk_mut() {
            self.attend_with::<3, 4>(three, weights);
        } else if let Some(two) = rest.first_chunk_mut() {
            self.attend_with::<2, 4>(two, weights);
        } else if let Some(one) = rest.first_chunk_mut() {
            self.attend_with::<1, 8>(one, weights);
        }
    }

    /// The registers hold `PARTS` vectors of each head's result.
    #[inline(always)]
    fn attend_with<const HEADS: usize, const PARTS: usize>(
        self,
        heads: &mut [Head<'_>; HEADS],
        weights: &mut Vec<f32>,
    ) {
        let length = self.cells.len().next_multiple_of(LANES).max(LANES);
        weights.clear();
        weights.resize(HEADS * length, f32::NEG_INFINITY);
        let queries = heads.each_ref().map(|head| head.query[..self.keys.width].as_chunks::<LANES>().0);
        for (at, cell) in self.cells.iter().enumerate() {
            if let Some(later) = self.cells.get(at + BLOCK / 2) {
                self.keys.prefetch(*later);
            }
            let dots = self.dots(queries, self.keys.cell(*cell));
            for head in 0..HEADS {
                weights[head * length + at] = dots[head] * self.scale;
            }
        }
        let mut shares = [0.0; HEADS];
        for (at, scores) in weights.chunks_mut(length).enumerate() {
            if self.cap != 0.0 {
                scores[..self.cells.len()]
                    .iter_mut()
                    .for_each(|score| *score = self.cap * (*score / self.cap).tanh());
            }
            shares[at] = softmax(scores, heads[at].sink);
            heads[at].out.fill(0.0);
        }
        for (block, cells) in self.cells.chunks(BLOCK).enumerate() {
            for later in self.cells.iter().skip((block + 1) * BLOCK).take(BLOCK) {
                self.values.prefetch(*later);
            }
            let weights: [_; HEADS] =
                std::array::from_fn(|head| &weights[head * length + block * BLOCK..][..cells.len()]);
            let parts = self.values.width / LANES;
            for first in 0..parts / PARTS {
                self.add_values::<HEADS, PARTS>(cells, weights, first * PARTS, heads);
            }
            for first in parts / PARTS * PARTS..parts {
                self.add_values::<HEADS, 1>(cells, weights, first, heads);
            }
        }
        for (head, share) in heads.iter_mut().zip(shares) {
            head.out.iter_mut().for_each(|number| *number *= share);
        }
    }

    #[inline(always)]
    fn dots<const HEADS: usize>(
        self,
        queries: [&[[f32; LANES]]; HEADS],
        key: &[[f16; LANES]],
    ) -> [f32; HEADS] {
        let mut sums = [[0.0; LANES]; HEADS];
        for (at, halves) in key.iter().enumerate() {
            let key = self.instructions.widen(halves);
            for head in 0..HEADS {
                sums[head] = self.instructions.add_products(sums[head], queries[head][at], key);
            }
        }
        let mut dots = [0.0; HEADS];
        for head in 0..HEADS {
            dots[head] = sum(sums[head]);
        }
        dots
    }

    /// Adds the weighted values of `cells` to the `PARTS` vectors of each result from `first` on.
    #[inline(always)]
    fn add_values<const HEADS: usize, const PARTS: usize>(
        self,
        cells: &[u32],
        weights: [&[f32]; HEADS],
        first: usize,
        heads: &mut [Head<'_>; HEADS],
    ) {
        let mut sums = [[[0.0; LANES]; PARTS]; HEADS];
        for head in 0..HEADS {
            sums[head].as_flattened_mut().copy_from_slice(&heads[head].out[first * LANES..][..PARTS * LANES]);
        }
        for (at, cell) in cells.iter().enumerate() {
            let halves = &self.values.cell(*cell)[first..][..PARTS];
            for part in 0..PARTS {
                let value = self.instructions.widen(&halves[part]);
                for head in 0..HEADS {
                    let weight = [weights[head][at]; LANES];
                    sums[head][part] = self.instructions.add_products(sums[head][part], weight, value);
                }
            }
        }
        for head in 0..HEADS {
            heads[head].out[first * LANES..][..PARTS * LANES].copy_from_slice(sums[head].as_flattened());
        }
    }
}

/// Turns `scores` into weights, and returns what they must be multiplied by to add up to 1 with the sink's.
#[inline(always)]
fn softmax(scores: &mut [f32], sink: Option<f32>) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let mut tops = [sink.unwrap_or(f32::MIN); LANES];
    for chunk in scores.as_chunks::<LANES>().0 {
        tops = std::array::from_fn(|lane| larger(tops[lane], chunk[lane]));
    }
    let (top, mut totals) = (tops.into_iter().fold(f32::MIN, larger), [0.0; LANES]);
    scores.iter_mut().for_each(|score| *score = exp(*score - top));
    for chunk in scores.as_chunks::<LANES>().0 {
        totals = std::array::from_fn(|lane| totals[lane] + chunk[lane]);
    }
    let total = sum(totals) + sink.map_or(0.0, |sink| exp(sink - top));
    if total == 0.0 { 0.0 } else { 1.0 / total }
}

#[inline(always)]
fn sum(lanes: [f32; LANES]) -> f32 {
    let half: [f32; 4] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 4]);
    (half[0] + half[2]) + (half[1] + half[3])
}

/// e^x for x ≤ 0, within 3 parts in 10 million. Unlike the system's, it is vectorised and the same everywhere.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding 1.5 × 2^23 leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let twos = rounded - ROUNDER;
    // ln 2 in two parts, of which the first multiplies exactly.
    let r = x - twos * (355.0 / 512.0) + twos * 2.121_944_4e-4;
    let series = 1.0
        + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    let power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    // Smaller weights add nothing, and would lead to subnormal numbers, which are slow.
    if x < -60.0 { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::native::vectorised;

    #[test]
    fn it_is_the_weighted_mean_of_the_visible_values_however_many_heads_share_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for (key_width, width, cap, sink) in
            [(64, 64, 0.0, None), (128, 128, 2.0, None), (192, 64, 0.0, Some(3.0)), (80, 24, 0.0, None)]
        {
            let numbers: Vec<_> = (0..41 * 200).map(|_| f16::from_f32(4.0 * random.f32() - 2.0)).collect();
            let queries: Vec<Vec<_>> =
                (0..7).map(|_| (0..key_width).map(|_| random.f32() - 0.5).collect()).collect();
            let keys = HeadCache { numbers: &numbers, stride: 200, width: key_width };
            let values = HeadCache { numbers: &numbers[100..], stride: 200, width };
            for count in [37, 3, 1] {
                let cells: Vec<_> = (0..count).map(|at| at * 7 % 40).collect();
                let results = |count: usize| {
                    let mut outs = vec![vec![f32::NAN; width]; count];
                    let mut heads: Vec<_> =
                        queries.iter().zip(&mut outs).map(|(query, out)| Head { query, sink, out }).collect();
                    vectorised(|instructions| {
                        View { cells: &cells, keys, values, scale: 0.7, cap, instructions }
                            .attend(&mut heads, &mut Vec::new());
                    });
                    outs
                };
                let (all, cap) = (results(7), f64::from(cap));
                assert!((1..7).all(|count| results(count) == all[..count]));
                let at = |cell: u32, place: usize| numbers[cell as usize * 200 + place].to_f64();
                for (query, out) in queries.iter().zip(all) {
                    let weight = |cell: &u32| {
                        let score =
                            0.7 * (0..key_width).map(|k| f64::from(query[k]) * at(*cell, k)).sum::<f64>();
                        (if cap == 0.0 { score } else { cap * (score / cap).tanh() }).exp()
                    };
                    let total = cells.iter().map(weight).sum::<f64>()
                        + sink.map_or(0.0, |sink| f64::from(sink).exp());
                    for (place, got) in out.into_iter().enumerate() {
                        let wanted =
                            cells.iter().map(|cell| weight(cell) * at(*cell, 100 + place)).sum::<f64>()
                                / total;
                        assert!(
                            (f64::from(got) - wanted).abs() < 1e-5,
                            "{key_width} {place}: {got}, not {wanted}"
                        );
                    }
                }
            }
        }
    }
}
