//! Names for bytes, by FNV-1a. Files are named with them, so they must be the same in every release. They are easy to forge.

/// 16 hexadecimal digits.
pub fn short(bytes: &[u8]) -> String {
    format!("{:016x}", fnv(bytes, 0xcbf2_9ce4_8422_2325, 0x100_0000_01b3) as u64)
}

/// 32 hexadecimal digits.
pub fn long(bytes: &[u8]) -> String {
    format!("{:032x}", fnv(bytes, 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, 1 << 88 | 0x13b))
}

fn fnv(bytes: &[u8], basis: u128, prime: u128) -> u128 {
    bytes.iter().fold(basis, |hash, byte| (hash ^ u128::from(*byte)).wrapping_mul(prime))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_never_change() {
        assert_eq!(short(b"a"), "af63dc4c8601ec8c");
        assert_eq!(long(b"a"), "d228cb696f1a8caf78912b704e4a8964");
    }
}
