//! Changes to an input. Those to text work on whole words, and often on every copy of one, so that they get past the
//! parser to the verifiers and passes.

use fastrand::Rng;

use crate::seeds::tasks_for;

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "2", "3", "4", "5", "7", "8", "16", "31", "64", "-1", "-2", "?", "1000", "65537", "2147483647", "2147483648",
    "-2147483648", "4294967296", "1099511627776", "4611686018427387904", "9223372036854775807", "-9223372036854775807",
    "-9223372036854775808", "18446744073709551615",
];

#[rustfmt::skip]
const ELEMENTS: &[&str] = &[
    "i0", "i1", "i4", "i8", "i16", "i32", "i64", "i65", "i128", "ui8", "ui32", "ui64", "si32", "index", "f16", "bf16", "f32",
    "f64", "f80", "f8E4M3FN", "f8E5M2", "f4E2M1FN", "complex<f32>", "!quant.uniform<i8:f32, 0.5>",
];

#[rustfmt::skip]
const TYPES: &[&str] = &[
    "tensor<f32>", "tensor<*xf32>", "tensor<0xf32>", "tensor<?xi32>", "tensor<?x?xf32>", "vector<f32>", "vector<[4]xf32>",
    "memref<f32>", "memref<*xf32>", "tuple<>", "tuple<tensor<4xf32>>", "!stablehlo.token", "none", "index", "f32", "i32",
];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    rng.choice(choices).copied().unwrap_or_default()
}

/// `text` cut into names, numbers, strings and single characters. The `x` in a shape stands alone.
fn words(mut text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    while let Some(first) = text.chars().next() {
        let follows_size = words.last().is_some_and(|last| last.starts_with(|c: char| c.is_ascii_digit() || c == '?'));
        let rest = &text[first.len_utf8()..];
        let run = |is_part: fn(char) -> bool| rest.find(|c| !is_part(c)).unwrap_or(rest.len());
        let more = match first {
            'x' if follows_size => 0,
            '"' => rest.find('"').map_or(0, |end| end + 1),
            '0'..='9' => run(|c| c.is_ascii_digit()),
            'a'..='z' | 'A'..='Z' | '%' | '@' | '^' | '#' | '!' | '$' => {
                run(|c| c.is_alphanumeric() || "_.".contains(c))
            }
            _ => 0,
        };
        let (word, after) = text.split_at(first.len_utf8() + more);
        words.push(word);
        text = after;
    }
    words
}

/// Words of one class can stand for each other.
fn class(word: &str) -> char {
    match word.chars().next().unwrap_or(' ') {
        _ if ELEMENTS.contains(&word) => 'T',
        '0'..='9' | '?' => '0',
        first if first.is_alphabetic() && word.contains('.') => '.',
        first if first.is_alphabetic() => 'a',
        first => first,
    }
}

/// The index of the bracket that closes the one at `open`, and those of the commas directly inside.
fn group(words: &[&str], open: usize) -> Option<(usize, Vec<usize>)> {
    let (mut depth, mut commas) = (0, Vec::new());
    for (index, &word) in words.iter().enumerate().skip(open) {
        match word {
            "(" | "[" | "{" | "<" => depth += 1,
            ">" if index > 0 && words[index - 1] == "-" => {}
            ")" | "]" | "}" | ">" if depth == 1 => return Some((index, commas)),
            ")" | "]" | "}" | ">" => depth -= 1,
            "," if depth == 1 => commas.push(index),
            _ => {}
        }
    }
    None
}

fn place(rng: &mut Rng, words: &[&str], fits: impl Fn(&str) -> bool) -> Option<usize> {
    rng.choice((0..words.len()).filter(|&index| fits(words[index])).collect::<Vec<_>>())
}

fn swap_word(rng: &mut Rng, mut words: Vec<&str>) -> Option<String> {
    let wanted = rng.choice(['0', '0', '0', '0', 'T', '%', '%', '.', 'a', '"', '@', '^', '#', '$'])?;
    let at = place(rng, &words, |word| class(word) == wanted)?;
    let new = match wanted {
        '0' if rng.u8(..4) > 0 => pick(rng, NUMBERS),
        'T' => pick(rng, ELEMENTS),
        _ => words[place(rng, &words, |word| class(word) == wanted)?],
    };
    let (old, is_everywhere) = (std::mem::replace(&mut words[at], new), rng.bool());
    words.iter_mut().filter(|word| is_everywhere && **word == old).for_each(|word| *word = new);
    Some(words.concat())
}

fn swap_type(rng: &mut Rng, words: Vec<&str>) -> Option<String> {
    let some_type = |rng: &mut Rng| {
        let at = place(rng, &words, |word| ["tensor", "vector", "memref"].contains(&word))?;
        Some(words[at..=group(&words, at)?.0].concat())
    };
    let old = some_type(rng)?;
    let new = match rng.u8(..3) {
        0 => some_type(rng)?,
        1 => old.replacen('<', &format!("<{}x", pick(rng, NUMBERS)), 1),
        _ => pick(rng, TYPES).to_owned(),
    };
    Some(words.concat().replace(&old, &new))
}

/// Drops, repeats or replaces an item of a list, or empties the list.
fn edit_list(rng: &mut Rng, words: Vec<&str>) -> Option<String> {
    let some_list = |rng: &mut Rng| {
        let open = place(rng, &words, |word| ["(", "[", "{", "<"].contains(&word))?;
        let (close, commas) = group(&words, open)?;
        let bounds = [vec![open], commas, vec![close]].concat();
        Some((open, close, bounds.windows(2).map(|ends| words[ends[0] + 1..ends[1]].concat()).collect::<Vec<_>>()))
    };
    let (open, close, mut items) = some_list(rng)?;
    let (at, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
    match rng.u8(..6) {
        0 => items.clear(),
        1 => items.insert(at, items[other].clone()),
        2 => items.swap(at, other),
        3 => items[at] = some_list(rng).and_then(|list| rng.choice(list.2))?,
        _ => drop(items.remove(at)),
    }
    let new = format!("{}{}{}", words[open], items.join(","), words[close]);
    Some(match rng.bool() {
        true => words.concat().replace(&words[open..=close].concat(), &new),
        false => words[..open].concat() + &new + &words[close + 1..].concat(),
    })
}

fn edit_lines(rng: &mut Rng, text: &str) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (at, other) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    match rng.u8(..4) {
        0 => lines.insert(at, lines[other]),
        1 => lines.swap(at, other),
        _ => _ = lines.remove(at),
    }
    Some(lines.concat())
}

pub fn text(rng: &mut Rng, input: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(input);
    let changed = match rng.u8(..18) {
        0..6 => swap_word(rng, words(&text)),
        6 | 7 => swap_type(rng, words(&text)),
        8..11 => edit_list(rng, words(&text)),
        11..17 => crate::edit::module(rng, input),
        _ => None,
    };
    changed.or_else(|| edit_lines(rng, &text)).map_or_else(Vec::new, String::into_bytes)
}

pub fn job(rng: &mut Rng, input: &[u8]) -> Vec<u8> {
    let whole = String::from_utf8_lossy(input);
    let (task, module) = whole.split_once('\n').unwrap_or_default();
    match rng.u8(..4) {
        0 => format!("{}\n{module}", pick(rng, &tasks_for(module))).into_bytes(),
        _ => [task.as_bytes(), b"\n", &text(rng, module.as_bytes())].concat(),
    }
}

/// Keeps the length, because each section of bytecode states its own.
pub fn bytes(rng: &mut Rng, input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    let (Some(at), Some(other)) = (rng.choice(0..input.len()), rng.choice(0..input.len())) else { return bytes };
    match rng.u8(..5) {
        0 => bytes[at] = rng.u8(..),
        1 => bytes[at] = input[other],
        2 => bytes[at] ^= 1 << rng.u8(..8),
        // A small varint has its lowest bit set.
        _ => bytes[at] = bytes[at].wrapping_add_signed(2 * rng.i8(-3..=3)),
    }
    bytes
}
