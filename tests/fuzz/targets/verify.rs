#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| llmcalc_fuzz::verify(&String::from_utf8_lossy(bytes)));
