//! Attention over the cells that one token can see, in the order of their positions.
//!
//! llama.cpp's own sums them in the order in which they lie in the cache, which depends on the other
//! calls, and looks at every cell of every call.

use half::f16;

use super::native::widen;

/// The sizes of keys and values are multiples of this.
pub(super) const LANES: usize = 8;

/// One head's keys or values in the cache.
#[derive(Clone, Copy)]
pub(super) struct HeadCache<'a> {
    pub(super) numbers: &'a [f16],
    /// From one cell to the next.
    pub(super) stride: usize,
    pub(super) width: usize,
}

/// How a layer turns dot products into weights.
#[derive(Clone, Copy)]
pub(super) struct Softmax {
    pub(super) scale: f32,
    /// The bound that scores are bent towards, or 0.
    pub(super) cap: f32,
    /// A score that takes weight and has no value.
    pub(super) sink: Option<f32>,
}

/// The keys and values of some cells, in single precision. Tokens in a row mostly share their first cells.
#[derive(Default)]
pub(super) struct Gathered {
    cells: Vec<u32>,
    keys: Vec<f32>,
    values: Vec<f32>,
    weights: Vec<f32>,
}

impl Gathered {
    /// To be called before it moves to another head or layer.
    pub(super) fn forget(&mut self) {
        self.cells.clear();
    }

    #[inline(always)]
    pub(super) fn move_to(&mut self, cells: &[u32], keys: HeadCache<'_>, values: HeadCache<'_>) {
        let kept = self.cells.iter().zip(cells).take_while(|(old, new)| old == new).count();
        self.cells.truncate(kept);
        self.cells.extend(&cells[kept..]);
        for (from, to) in [(keys, &mut self.keys), (values, &mut self.values)] {
            to.resize(to.len().max(cells.len() * from.width), 0.0);
            for (cell, row) in cells.iter().zip(to.chunks_exact_mut(from.width)).skip(kept) {
                widen(&from.numbers[*cell as usize * from.stride..][..from.width], row);
            }
        }
    }

    #[inline(always)]
    pub(super) fn attend(&mut self, query: &[f32], softmax: Softmax, out: &mut [f32]) {
        // The usual sizes get loops whose lengths are known.
        match (query.len(), out.len()) {
            (64, 64) => self.attend_by::<64>(&query[..64], softmax, &mut out[..64]),
            (128, 128) => self.attend_by::<64>(&query[..128], softmax, &mut out[..128]),
            (a, b) if (a | b) % 64 == 0 => self.attend_by::<64>(query, softmax, out),
            _ => self.attend_by::<LANES>(query, softmax, out),
        }
    }

    #[inline(always)]
    fn attend_by<const N: usize>(
        &mut self,
        query: &[f32],
        Softmax { scale, cap, sink }: Softmax,
        out: &mut [f32],
    ) {
        let (count, width, weights) = (self.cells.len(), out.len(), &mut self.weights);
        weights.clear();
        weights.resize(count.next_multiple_of(LANES), f32::NEG_INFINITY);
        for (weight, key) in weights[..count].iter_mut().zip(self.keys.chunks_exact(query.len())) {
            *weight = dot(query, key) * scale;
        }
        if cap != 0.0 {
            weights[..count].iter_mut().for_each(|weight| *weight = cap * (*weight / cap).tanh());
        }
        let (weights, larger) =
            (weights.as_chunks_mut::<LANES>().0, |a: f32, b: f32| if b > a { b } else { a });
        let mut tops = [sink.unwrap_or(f32::MIN); LANES];
        for chunk in &*weights {
            tops = std::array::from_fn(|lane| larger(tops[lane], chunk[lane]));
        }
        let (top, mut totals) = (tops.into_iter().fold(f32::MIN, larger), [0.0; LANES]);
        weights.as_flattened_mut().iter_mut().for_each(|weight| *weight = exp(*weight - top));
        for chunk in &*weights {
            totals = std::array::from_fn(|lane| totals[lane] + chunk[lane]);
        }
        let total = sum(totals) + sink.map_or(0.0, |sink| exp(sink - top));
        let share = if total == 0.0 { 0.0 } else { 1.0 / total };
        for (at, part) in out.as_chunks_mut::<N>().0.iter_mut().enumerate() {
            let mut sums = [0.0; N];
            for (weight, value) in weights.as_flattened()[..count].iter().zip(self.values.chunks_exact(width))
            {
                let value = &value.as_chunks::<N>().0[at];
                for lane in 0..N {
                    sums[lane] += weight * value[lane];
                }
            }
            *part = sums.map(|sum| sum * share);
        }
    }
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b[..a.len()].as_chunks::<LANES>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sum(sums)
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

    #[test]
    fn it_is_the_weighted_mean_of_the_visible_values() {
        let (mut random, mut gathered) = (fastrand::Rng::with_seed(1), Gathered::default());
        for (key_width, width, cap, sink) in
            [(64, 64, 0.0, None), (128, 128, 2.0, None), (192, 64, 0.0, Some(3.0)), (80, 24, 0.0, None)]
        {
            let numbers: Vec<_> = (0..41 * 200).map(|_| f16::from_f32(4.0 * random.f32() - 2.0)).collect();
            let query: Vec<_> = (0..key_width).map(|_| random.f32() - 0.5).collect();
            let (keys, values) = (
                HeadCache { numbers: &numbers, stride: 200, width: key_width },
                HeadCache { numbers: &numbers[100..], stride: 200, width },
            );
            gathered.forget();
            for cells in [&[7, 3, 30, 1, 0, 22, 9, 8, 12, 39, 2][..], &[7, 3, 5], &[6]] {
                let mut out = vec![f32::NAN; width];
                gathered.move_to(cells, keys, values);
                gathered.attend(&query, Softmax { scale: 0.7, cap, sink }, &mut out);
                let at = |cell: u32, place: usize| numbers[cell as usize * 200 + place].to_f64();
                let weight = |cell: &u32| {
                    let (score, cap) = (
                        0.7 * (0..key_width).map(|k| f64::from(query[k]) * at(*cell, k)).sum::<f64>(),
                        f64::from(cap),
                    );
                    (if cap == 0.0 { score } else { cap * (score / cap).tanh() }).exp()
                };
                let total =
                    cells.iter().map(weight).sum::<f64>() + sink.map_or(0.0, |sink| f64::from(sink).exp());
                for (place, got) in out.iter().enumerate() {
                    let wanted =
                        cells.iter().map(|cell| weight(cell) * at(*cell, 100 + place)).sum::<f64>() / total;
                    assert!(
                        (f64::from(*got) - wanted).abs() < 1e-5,
                        "{key_width} {place}: {got}, not {wanted}"
                    );
                }
            }
        }
    }
}
