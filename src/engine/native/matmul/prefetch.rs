//! Asking the memory for the next sixteen rows, a little at a time, while these are computed.
//!
//! With few tokens the memory is the limit, and it must never stand idle. So the requests are spread over
//! all the work on a tile: first its unpacking, and then each pass.

use super::tile::ROWS;
use crate::engine::native::prefetch;

/// The bytes that one request fetches.
const LINE: usize = 64;
/// A pass makes a request for every four of a tile's words.
const REQUESTS_OF_PASS: usize = 16;

/// A row of evenly spaced requests. Those that fall on one line cost next to nothing.
#[derive(Clone, Copy)]
pub(super) struct Prefetch {
    first: usize,
    step: usize,
}

impl Prefetch {
    /// The requests of a tile's unpacking, which makes one for every four of a row's `bytes`, and those of
    /// the first of its `passes`. Together they fetch as much as the tile holds, from address 0 on.
    pub(super) fn share(bytes: usize, passes: usize) -> (Self, Self) {
        let (all, requests) = (bytes * ROWS, passes * REQUESTS_OF_PASS);
        let step = LINE.min(all.div_ceil(requests));
        let rest = all.saturating_sub(requests * step);
        (Self { first: 0, step: (4 * rest).div_ceil(bytes) }, Self { first: rest, step })
    }

    /// The same, from `address` on.
    pub(super) fn moved_to(self, address: *const u8) -> Self {
        Self { first: self.first + address.addr(), ..self }
    }

    #[inline(always)]
    pub(super) fn request(self, index: usize) {
        prefetch(std::ptr::without_provenance(self.first + index * self.step));
    }

    /// Those that follow the first `count`.
    #[inline(always)]
    pub(super) fn after(self, count: usize) -> Self {
        Self { first: self.first + count * self.step, ..self }
    }

    pub(super) fn of_next_pass(self) -> Self {
        self.after(REQUESTS_OF_PASS)
    }
}
