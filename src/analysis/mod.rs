//! Scoring, provenance and statistics: records in, a summary out.
