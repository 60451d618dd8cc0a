//! One number for one question, with where it came from.
