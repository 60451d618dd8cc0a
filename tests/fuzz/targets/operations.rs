#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(
    // libFuzzer's own hook aborts on any panic, even one that the reader catches in a dependency.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| {
        let path = FOLDER.path().join("operations");
        std::fs::write(&path, bytes).unwrap();
        match llmcalc::read_operations(&path) {
            Ok(operations) => assert!(!operations.is_empty()),
            Err(error) => assert_eq!(error.kind(), llmcalc::ErrorKind::Input, "{error}"),
        }
    }
);
