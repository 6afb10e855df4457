//! Sizes in bytes, as people write them.

use bytesize::ByteSize;

/// The sum of `sizes`, or the largest number if that does not fit.
pub fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}

/// Reads a size such as `4096`, `80GB` or `1.5GiB`. Without the `i`, a unit is a power of 1000.
#[doc(hidden)]
pub fn parse_bytes(text: &str) -> Option<u64> {
    // The library would also take a sign, and exabytes, which are more likely a slip.
    if !text.starts_with(|it: char| it.is_ascii_digit() || it == '.') || text.contains(['e', 'E']) {
        return None;
    }
    let ByteSize(bytes) = text.parse().ok()?;
    // A size that does not fit comes back as the largest number.
    (bytes < u64::MAX).then_some(bytes)
}

/// `1.50 MiB`
#[doc(hidden)]
pub fn readable(bytes: u64) -> String {
    format!("{:.2}", ByteSize(bytes).display().iec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_with_their_units() {
        let sizes = ["12", "12B", "2kb", "2KiB", "1.5 GiB", "80G"].map(|text| parse_bytes(text).unwrap());
        assert_eq!(sizes, [12, 12, 2000, 2048, 3 << 29, 80_000_000_000]);
        assert_eq!(["2ki", "2 gi", ".5k", "3.K"].map(parse_bytes), [2048, 2 << 30, 500, 3000].map(Some));
        assert_eq!(["", "GiB", "-1", "1iB", "1.2.3", "3 apples", "99999PiB", "+5", "1EB"].map(parse_bytes), [None; 9]);
    }

    #[test]
    fn units_are_powers_of_1024() {
        assert_eq!([0, 1023, 1536, 3 << 30].map(readable), ["0 B", "1023 B", "1.50 KiB", "3.00 GiB"]);
    }

    #[test]
    fn a_size_that_rounds_to_1024_takes_the_next_unit() {
        assert_eq!(readable((1 << 30) - 1), "1.00 GiB");
    }
}
