//! Numbers in English words, in both directions.
