//! A record of the stat cache, past its checksum.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    oops_snap::scan::decodes_as_cache_record(bytes);
});
