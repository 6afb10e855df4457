//! A few patterns that give every argument and result its sharding.
//!
//! The first pattern that matches a name counts. So the exceptions are taken first, and each name gets the most general
//! pattern that is right for all the names that are still left.

use hashbrown::HashMap;
use smalti_plan::Problem;

use crate::names::{distinct, group, matches, parts_of_path, without_layers};
use crate::{Pattern, ShardReport};

/// A name, and its spec and its kind of memory unless it is left to propagation.
type Named<'a> = (&'a str, Option<(&'a str, Option<&'a str>)>);

pub fn of(problem: &Problem, report: &ShardReport) -> Vec<Pattern> {
    let ports = |is_result: bool| problem.ports().map(|(_, port)| port).filter(move |port| port.is_result == is_result);
    let tensors = ports(false).zip(&report.arguments).chain(ports(true).zip(&report.results));
    let named = tensors.map(|(port, tensor)| {
        let memory_kind = tensor.memory_kind.as_deref().filter(|&kind| kind != "device");
        let is_pinned = problem.spec(port.node).is_some() || memory_kind.is_some();
        (&tensor.name[..], is_pinned.then_some((&tensor.spec[..], memory_kind)))
    });
    covering(&named.collect::<Vec<_>>())
}

fn covering(names: &[Named<'_>]) -> Vec<Pattern> {
    let starred = without_layers(names.iter().map(|&(name, _)| (name, false)));
    let mut merged: Vec<Named<'_>> = Vec::new();
    for layers in group(names.iter().map(|&named| (&starred[named.0], named))) {
        match distinct(layers.iter().map(|&(_, spec)| spec))[..] {
            [spec] => merged.push((&starred[layers[0].0], spec)),
            _ => merged.extend(layers),
        }
    }

    let leaf = |name| parts_of_path(name).pop();
    let mut counts: HashMap<_, usize> = HashMap::new();
    for &(name, spec) in &merged {
        *counts.entry((leaf(name), spec)).or_default() += 1;
    }
    let first_of_leaf: HashMap<_, usize> =
        merged.iter().enumerate().rev().map(|(position, named)| (leaf(named.0), position)).collect();
    merged.sort_by_key(|&(name, spec)| (first_of_leaf[&leaf(name)], counts[&(leaf(name), spec)]));

    let mut patterns = Vec::new();
    while let Some((name, spec)) = merged.iter().find_map(|&(name, spec)| Some((name, spec?))) {
        let parts = parts_of_path(name);
        let endings = (1..parts.len()).rev().map(|start| format!("*{}", parts[start..].concat()));
        let is_right = |pattern: &String| {
            let specs: Vec<_> =
                merged.iter().filter(|(other, _)| matches(pattern, other)).map(|&(_, spec)| spec).collect();
            specs.len() > 1 && specs.iter().all(|&other| other == Some(spec))
        };
        // A bare number, as in `*[0]`, says nothing to a reader.
        let pattern = endings
            .filter(|ending| ending.contains(char::is_alphabetic))
            .find(is_right)
            .unwrap_or_else(|| name.to_owned());
        merged.retain(|(other, _)| !matches(&pattern, other));
        let (spec, memory_kind) = spec;
        patterns.push(Pattern { pattern, spec: spec.to_owned(), memory_kind: memory_kind.map(str::to_owned) });
    }
    patterns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_come_first_and_free_names_match_nothing() {
        let mut names = vec![("x", Some("P('a')")), ("count['w']", None)];
        let layers: Vec<String> =
            ["p", "m", "v"].iter().flat_map(|tree| (0..5).map(move |it| format!("{tree}[{it}]['up']"))).collect();
        names.extend(layers.iter().map(|name| (&name[..], Some(if name.starts_with('p') { "P()" } else { "P('a')" }))));
        names.extend([("p['w']", Some("P()")), ("m['w']", Some("P()"))]);
        let names: Vec<_> = names.into_iter().map(|(name, spec)| (name, spec.map(|spec| (spec, None)))).collect();
        let found: Vec<String> = covering(&names).iter().map(|it| format!("{}={}", it.pattern, it.spec)).collect();
        assert_eq!(found, ["x=P('a')", "p['w']=P()", "m['w']=P()", "p[*]['up']=P()", "*['up']=P('a')"]);
    }
}
