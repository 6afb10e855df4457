//! The order in which blocks run: each after those that lead to it, and a loop whole before what follows it.

/// A place in that order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Block(usize),
    /// The end of the loop with this header. Lanes gather here, so that they start the next round together.
    Latch(usize),
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen, mut stack) = (Vec::new(), vec![false; successors.len()], vec![(0, 0)]);
    is_seen[0] = true;
    while let Some((block, done)) = stack.pop() {
        match successors[block].iter().rev().nth(done) {
            Some(&next) => {
                stack.push((block, done + 1));
                stack.extend((!std::mem::replace(&mut is_seen[next], true)).then_some((next, 0)));
            }
            None => order.push(block),
        }
    }
    order.reverse();
    order
}

/// The blocks that the first can reach, and the latches of their loops.
pub fn schedule(successors: &[Vec<usize>]) -> Vec<Place> {
    let order = reverse_postorder(successors);
    let (mut rank, mut predecessors) = (vec![0; successors.len()], vec![Vec::new(); successors.len()]);
    for (index, &block) in order.iter().enumerate() {
        rank[block] = index;
        successors[block].iter().for_each(|&next| predecessors[next].push(block));
    }
    // A block sorts by the ranks of the headers of its loops, outermost first, and then by its own.
    let (mut keys, mut places) = (vec![Vec::new(); successors.len()], Vec::new());
    for &header in &order {
        keys[header].push(rank[header]);
        let mut members: Vec<usize> =
            predecessors[header].iter().copied().filter(|&from| rank[from] >= rank[header]).collect();
        if !members.is_empty() {
            places.push(([&keys[header][..], &[usize::MAX]].concat(), Place::Latch(header)));
        }
        while let Some(member) = members.pop() {
            if rank[member] > rank[header] && keys[member].last() != Some(&rank[header]) {
                keys[member].push(rank[header]);
                members.extend(&predecessors[member]);
            }
        }
        places.push((keys[header].clone(), Place::Block(header)));
    }
    places.sort_by(|a, b| a.0.cmp(&b.0));
    places.into_iter().map(|(_, place)| place).collect()
}
