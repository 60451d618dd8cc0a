//! The ready-made studies.
