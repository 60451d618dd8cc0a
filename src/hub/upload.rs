//! Commits to a dataset repository.
