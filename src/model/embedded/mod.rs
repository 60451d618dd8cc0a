//! llama.cpp inside the process.
