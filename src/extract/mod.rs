//! Numbers out of answers.
