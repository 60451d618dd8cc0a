//! The limits on an operations file, which `docs/operations.md` states.

/// Of a file, and of a workbook or Parquet file once unpacked.
pub(super) const FILE_BYTES: u64 = 1 << 30;
/// How many times its own size a workbook may unpack to, once past [`ALWAYS_UNPACKED`].
pub(super) const PACKING: u64 = 200;
pub(super) const ALWAYS_UNPACKED: u64 = 64 << 20;
/// How many sheets are searched for a header.
pub(super) const SHEETS: usize = 100;
pub(crate) const OPERATIONS: usize = 5_000_000;
/// Of one operation with all its fields.
pub(super) const ROW_BYTES: usize = 4 << 20;
pub(super) const FIELDS: usize = 1000;
/// Reading and printing a number takes time that grows faster than its length, so the digits of
/// the results longer than [`LONG_RESULT`] have a limit in all.
pub(super) const LONG_DIGITS: u64 = 10_000_000;
pub(super) const LONG_RESULT: u64 = 1000;

pub(super) const FILE_TOO_LARGE: &str = "it holds more than the limit of 1 GiB; split it into several files";
pub(super) const ROW_TOO_LARGE: &str =
    "this row is longer than the limit of 4 MiB; look for a quote or bracket that is never closed";
pub(super) const TOO_MANY: &str =
    "it holds more than the limit of 5,000,000 operations; split it into several files";
