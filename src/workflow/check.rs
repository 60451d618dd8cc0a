//! Validating operations files and batches.
