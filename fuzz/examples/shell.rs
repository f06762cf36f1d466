//! The shell reader and the masking of secrets. Neither runs anything.

#![no_main]

use std::path::Path;

use oops_hook::{Dialect, Place, classify, mask};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (text, place) =
        (String::from_utf8_lossy(bytes), Place::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")));
    for dialect in [Dialect::Posix, Dialect::PowerShell] {
        assert!(classify(&text, dialect, &place).paths.iter().all(|path| path.is_absolute()));
    }
    mask(&text);
});
