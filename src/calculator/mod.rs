//! Text to an exact value. Nothing here does I/O or runs code.
