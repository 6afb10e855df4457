//! The names of arguments, results and scopes: finding them, merging those of layers, and shortening them.

use std::cmp::Reverse;
use std::hash::Hash;

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Result, error};

/// Up to this many numbers in one place of a name tell things apart, as in `w1`, `w2` and `w3`. More count layers.
const MAX_DISTINCT: usize = 3;

/// How many parts of a name are taken out one by one. This keeps the cost linear.
const MAX_PARTS: usize = 32;

/// The positions of the `names` that `pattern` matches, of which there must be one.
pub fn matching(names: &[&str], pattern: &str) -> Result<Vec<usize>> {
    let found: Vec<usize> = (0..names.len()).filter(|&index| matches(pattern, names[index])).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let shared = |name: &str| name.bytes().zip(pattern.bytes()).take_while(|(a, b)| a == b).count();
    let mut near = names.to_vec();
    near.sort_by_key(|name| (!name.contains(pattern), Reverse(shared(name))));
    let near: Vec<String> = near.into_iter().take(4).map(printable).collect();
    let error = error!("the program has no argument or result named {pattern}");
    Err(if near.is_empty() { error } else { error.with_note(error!("its names include {}", near.join(", "))) })
}

/// A `*` in `pattern` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// Text from the program loses the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Each name with a `*` for the number of its layer, as in `params[*]['w1']`.
///
/// A name comes with whether it stands for layers that were folded away, whose numbers are then missing.
pub fn without_layers<'a>(names: impl IntoIterator<Item = (&'a str, bool)>) -> HashMap<&'a str, String> {
    let keyed = names.into_iter().map(|(name, is_folded)| {
        let parts = runs_of_digits(name);
        let stem: Vec<&str> = parts.iter().map(|&part| if is_number(part) { "" } else { part }).collect();
        (stem, (name, parts, is_folded))
    });
    let mut patterns = HashMap::new();
    for alike in group(keyed) {
        let has_folded = alike.iter().any(|&(.., is_folded)| is_folded);
        let counts_layers = |position: usize| {
            let numbers: HashSet<&str> = alike.iter().map(|(_, parts, _)| parts[position]).collect();
            numbers.len() + usize::from(has_folded) > MAX_DISTINCT
        };
        let is_layer: Vec<bool> = (0..alike[0].1.len()).map(counts_layers).collect();
        for (name, parts, _) in &alike {
            patterns.insert(
                *name,
                parts.iter().zip(&is_layer).map(|(&part, &is_layer)| if is_layer { "*" } else { part }).collect(),
            );
        }
    }
    patterns
}

fn is_number(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_digit())
}

/// `name`, cut wherever digits begin or end.
fn runs_of_digits(mut name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while !name.is_empty() {
        let end = name.find(|next: char| next.is_ascii_digit() != is_number(name)).unwrap_or(name.len());
        parts.push(&name[..end]);
        name = &name[end..];
    }
    parts
}

/// Each of `names` in at most `width` characters, with a `*` for what is left out. So the name of an argument still
/// matches itself.
///
/// The parts that most names have say the least, so they go first: `state.params['mlp']['up']` beside
/// `state.params['mlp']['down']` becomes `*['up']`.
pub fn shortened(names: &[String], width: usize) -> Vec<String> {
    let mut frequencies: HashMap<&str, usize> = HashMap::new();
    for part in names.iter().flat_map(|name| distinct(parts_of_path(name))) {
        *frequencies.entry(part).or_default() += 1;
    }
    let shorten = |name: &String| {
        let parts = parts_of_path(name);
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by_key(|&position| Reverse(frequencies[parts[position]]));
        let mut kept: Vec<Option<&str>> = parts.iter().copied().map(Some).collect();
        let mut text = name.clone();
        for &position in order.iter().take(parts.len().saturating_sub(1).min(MAX_PARTS)) {
            if text.chars().count() <= width {
                break;
            }
            kept[position] = None;
            text = kept.chunk_by(|a, b| a.is_none() && b.is_none()).map(|run| run[0].unwrap_or("*")).collect();
        }
        tail(&text, width)
    };
    names.iter().map(shorten).collect()
}

/// The keys of a path in a pytree, or the folders and the name of a file.
pub fn parts_of_path(name: &str) -> Vec<&str> {
    let is_start =
        |&(index, separator): &(usize, &str)| index > 0 && !(separator == "." && name[index..].starts_with(".py:"));
    let starts = name.match_indices(['[', '.', '/']).filter(is_start).map(|(index, _)| index);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([name.len()]).collect();
    bounds.windows(2).map(|part| &name[part[0]..part[1]]).collect()
}

/// `text`, or a `*` and as much of its end as fits in `width`.
pub fn tail(text: &str, width: usize) -> String {
    match text.chars().count().checked_sub(width) {
        None | Some(0) => text.to_owned(),
        Some(excess) => ['*'].into_iter().chain(text.chars().skip(excess + 1)).collect(),
    }
}

/// Sorts `items` into groups by their keys, in the order in which the keys first come.
pub fn group<K: Eq + Hash, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let mut positions = HashMap::new();
    let mut groups = Vec::<Vec<T>>::new();
    for (key, item) in items {
        let position = *positions.entry(key).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push(item);
    }
    groups
}

/// `items` with each once, in the order in which they first come.
pub fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let matches = |pattern| matches(pattern, "p[0]['up']");
        assert_eq!(["*", "p*", "*['up']", "p[*]*up*", "p[0]['up']*"].map(matches), [true; 5]);
        assert_eq!(["p", "*down*", "*up*0*", "p[0]['up']*]"].map(matches), [false; 4]);
    }

    #[test]
    fn layers_are_merged_and_their_weights_are_not() {
        let names: Vec<String> = (0..12).map(|index| format!("p[{}].w{}", index / 3, index % 3)).collect();
        assert_eq!(without_layers(names.iter().map(|name| (&name[..], false)))["p[2].w1"], "p[*].w1");
        let scopes = |is_folded| without_layers([("layer_0", false), ("layer_1", is_folded), ("layer_9", false)]);
        assert_eq!([&scopes(false)["layer_9"], &scopes(true)["layer_9"]], ["layer_9", "layer_*"]);
    }

    #[test]
    fn a_shortened_name_fits_and_matches_the_whole() {
        let names =
            ["mlp']['up", "mlp']['down", "tête"].map(|path| format!("state.params['décodeur']['{path}'].value"));
        assert_eq!(shortened(&names, 24), ["*['mlp']['up'].value", "*['mlp']['down'].value", "*['tête'].value"]);
        assert_eq!(shortened(&names, 9), ["*['up']*", "*'down']*", "*'tête']*"]);
        for width in 1..70 {
            for (short, name) in shortened(&names, width).iter().zip(&names) {
                assert!(short.chars().count() <= width && matches(short, name), "{short}");
            }
        }
    }
}
