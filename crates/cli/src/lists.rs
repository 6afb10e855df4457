//! The items of a flag's list, which people also type with spaces, as in `--num-warps "4, 8"`.

use std::str::FromStr;

/// Parses one item. For clap's `value_parser`.
pub fn item<T: FromStr>(text: &str) -> Result<T, T::Err> {
    text.trim().parse()
}
