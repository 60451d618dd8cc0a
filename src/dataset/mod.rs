//! Batches as a dataset: Parquet, the card and publishing.
