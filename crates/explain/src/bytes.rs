//! Sizes in bytes, as people write them.

/// The sum of `sizes`, or the largest number if that does not fit.
pub fn sum(sizes: impl IntoIterator<Item = u64>) -> u64 {
    sizes.into_iter().fold(0, u64::saturating_add)
}

/// Reads a size such as `4096`, `80GB` or `1.5GiB`. Without the `i`, a unit is a power of 1000.
#[doc(hidden)]
pub fn parse_bytes(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').filter(|it| !it.is_empty()).map_or((unit, 1000u64), |it| (it, 1024));
    let scale = base.pow(["", "k", "m", "g", "t", "p"].iter().position(|&it| it == prefix)? as u32);
    match number.parse::<u64>() {
        Ok(whole) => whole.checked_mul(scale),
        Err(_) => {
            Some(number.parse::<f64>().ok()? * scale as f64).filter(|&it| it < u64::MAX as f64).map(|it| it as u64)
        }
    }
}

/// `1.50 MiB`
#[doc(hidden)]
pub fn readable(bytes: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.checked_ilog(1024).unwrap_or(0) {
        0 => format!("{bytes} B"),
        power => format!("{:.2} {}", bytes as f64 / 1024f64.powi(power as i32), UNITS[power as usize]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_with_their_units() {
        let sizes = ["12", "12B", "2kb", "2KiB", "1.5 GiB", "80G"].map(|text| parse_bytes(text).unwrap());
        assert_eq!(sizes, [12, 12, 2000, 2048, 3 << 29, 80_000_000_000]);
        assert_eq!(["", "GiB", "-1", "1iB", "1.2.3", "3 apples", "99999PiB"].map(parse_bytes), [None; 7]);
    }

    #[test]
    fn units_are_powers_of_1024() {
        assert_eq!([0, 1023, 1536, 3 << 30].map(readable), ["0 B", "1023 B", "1.50 KiB", "3.00 GiB"]);
    }
}
