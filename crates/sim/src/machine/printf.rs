//! C's `printf`, on a message from a kernel: the format and then the arguments, each padded to whole words.

/// A field wider than this is taken for a mistake.
const MAX_WIDTH: usize = 1000;

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    is_long: bool,
    letter: char,
}

fn take_string(words: &mut std::slice::Iter<'_, u64>) -> String {
    let bytes: Vec<u8> = words.flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn format(message: &[u64]) -> String {
    let mut words = message.iter();
    let format = take_string(&mut words);
    let mut text = String::new();
    let mut rest = format.as_str();
    while let Some((before, after)) = rest.split_once('%') {
        let Some((conversion, after)) = Conversion::parse(after) else { break };
        let body = match conversion.letter {
            '%' => "%".to_owned(),
            's' => take_string(&mut words),
            _ => conversion.number(words.next().copied().unwrap_or(0)),
        };
        text.extend([before, &conversion.pad(&body)]);
        rest = after;
    }
    text + rest
}

impl<'a> Conversion<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let split = |text: &'a str, set: &str| text.split_at(text.find(|c| !set.contains(c)).unwrap_or(text.len()));
        let (flags, rest) = split(text, "-+ #0");
        let (sizes, rest) = split(rest, "0123456789.");
        let (length, rest) = split(rest, "hljzt");
        let mut sizes = sizes.split('.').map(|digits| digits.parse().unwrap_or(0).min(MAX_WIDTH));
        let width = sizes.next().unwrap_or(0);
        let precision = sizes.next();
        let letter = rest.chars().next()?;
        let is_long = !length.is_empty() && !length.starts_with('h');
        Some((Self { flags, width, precision, is_long, letter }, &rest[letter.len_utf8()..]))
    }

    fn number(&self, word: u64) -> String {
        let unsigned = if self.is_long { word } else { word & 0xFFFF_FFFF };
        let signed = if self.is_long { word as i64 } else { (word as i32).into() };
        let text = match self.letter.to_ascii_lowercase() {
            'd' | 'i' => signed.to_string(),
            'x' if self.flags.contains('#') => format!("{unsigned:#x}"),
            'x' => format!("{unsigned:x}"),
            'o' => format!("{unsigned:o}"),
            'p' => format!("{word:#x}"),
            'c' => char::from(word as u8).to_string(),
            letter @ ('f' | 'e' | 'g') => float(f64::from_bits(word), letter, self.precision.unwrap_or(6)),
            _ => unsigned.to_string(),
        };
        let text = if self.flags.contains('+') && !text.starts_with('-') { format!("+{text}") } else { text };
        if self.letter.is_ascii_uppercase() { text.to_uppercase() } else { text }
    }

    fn pad(&self, body: &str) -> String {
        let width = self.width;
        let sign = usize::from(body.starts_with(['-', '+']));
        if self.flags.contains('-') {
            format!("{body:width$}")
        } else if self.flags.contains('0') {
            format!("{}{:0>digits$}", &body[..sign], &body[sign..], digits = width.saturating_sub(sign))
        } else {
            format!("{body:>width$}")
        }
    }
}

fn float(value: f64, letter: char, precision: usize) -> String {
    let digits = if letter == 'g' { precision.max(1) - 1 } else { precision };
    let scientific = format!("{value:.digits$e}");
    let Some((mantissa, power)) = scientific.split_once('e') else {
        // Infinity or NaN.
        return scientific.to_lowercase();
    };
    let power: i32 = power.parse().expect("Rust should write an exponent as an integer");
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_owned()
    };
    match letter {
        'f' => format!("{value:.precision$}"),
        'e' => format!("{mantissa}e{power:+03}"),
        // `%g` writes numbers of a middling size without an exponent, and drops trailing zeros.
        _ if (-4..=digits as i32).contains(&power) => trimmed(&format!("{value:.*}", (digits as i32 - power) as usize)),
        _ => format!("{}e{power:+03}", trimmed(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    fn words(text: &str) -> Vec<u64> {
        let bytes = [text.as_bytes(), &[0]].concat();
        bytes.chunks(8).map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))).collect()
    }

    #[test]
    fn conversions_follow_c() {
        let floats = [-1.5, 12345.678, 0.0001, 1e10, f64::NAN].map(f64::to_bits).to_vec();
        let format = words("%3u|%-3d|%lli|0x%08x|%s|%07.2f %e %g %g %f 100%%");
        let message = [format, vec![7, u64::from(u32::MAX), 1 << 40, 0xBEEF], words("eight ch"), floats].concat();
        assert_eq!(
            super::format(&message),
            "  7|-1 |1099511627776|0x0000beef|eight ch|-001.50 1.234568e+04 0.0001 1e+10 nan 100%"
        );
    }
}
