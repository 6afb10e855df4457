//! The order in which the blocks of a function run, which decides where divergent lanes reconverge.
//!
//! A wave always runs the first block for which any lane waits. So lanes meet again as early as they can if each block
//! comes after its predecessors, back edges aside, and if a loop is contiguous. Reverse postorder gives the first, but
//! may put the exit of a loop before a part of its body. Sorting by the nest of loops mends that.
//!
//! Lanes that take a back edge must also wait for those that are still in the same iteration. So each loop gets a
//! *latch* as its last node, to which all its back edges lead.
//!
//! ```text
//! 0 -> 1    1 -> 2, 3    2 -> 1, 4    3 -> 1        the order: 0, 1, 2, 3, latch of 1, 4
//! ```
//!
//! If the graph is reducible, every edge but those from a latch then leads forward.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Node {
    Block(usize),
    /// The end of the loop with this header.
    Latch(usize),
}

fn reverse_postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut postorder = Vec::new();
    let mut is_seen = vec![false; successors.len()];
    is_seen[0] = true;
    // Successors are visited from the last, so that the first comes first once the order is reversed.
    let mut stack = vec![(0, successors[0].iter().rev())];
    while let Some((block, unvisited)) = stack.last_mut() {
        match unvisited.next() {
            Some(&next) if is_seen[next] => {}
            Some(&next) => {
                is_seen[next] = true;
                stack.push((next, successors[next].iter().rev()));
            }
            None => {
                postorder.push(*block);
                stack.pop();
            }
        }
    }
    postorder.reverse();
    postorder
}

/// The blocks that block 0 can reach, and the latches of their loops.
pub fn block_order(successors: &[Vec<usize>]) -> Vec<Node> {
    let order = reverse_postorder(successors);
    let mut rank = vec![0; successors.len()];
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (index, &block) in order.iter().enumerate() {
        rank[block] = index;
        for &successor in &successors[block] {
            predecessors[successor].push(block);
        }
    }

    // A block sorts by the ranks of the headers of its loops, outermost first, and then by its own. Those headers come
    // before it in reverse postorder, so they have added their ranks to its key by the time it is visited.
    let mut keys = vec![Vec::new(); successors.len()];
    let mut keyed_nodes = Vec::new();
    for &block in &order {
        keys[block].push(rank[block]);
        keyed_nodes.push((keys[block].clone(), Node::Block(block)));

        let mut worklist: Vec<usize> =
            predecessors[block].iter().copied().filter(|&from| rank[from] >= rank[block]).collect();
        let is_header = !worklist.is_empty();
        if is_header {
            keyed_nodes.push(([&keys[block][..], &[usize::MAX]].concat(), Node::Latch(block)));
        }
        // The natural loop is all that reaches a back edge without passing the header.
        while let Some(member) = worklist.pop() {
            let is_known = keys[member].last() == Some(&rank[block]);
            if rank[member] > rank[block] && !is_known {
                keys[member].push(rank[block]);
                worklist.extend(&predecessors[member]);
            }
        }
    }
    keyed_nodes.sort_by(|(a, _), (b, _)| a.cmp(b));
    keyed_nodes.into_iter().map(|(_, node)| node).collect()
}

#[cfg(test)]
mod tests {
    use super::Node::{Block, Latch};
    use super::*;

    #[test]
    fn a_loop_is_whole_before_its_exit() {
        // Reverse postorder alone gives 0, 1, 2, 4, 3.
        let successors = [vec![1], vec![2, 3], vec![1, 4], vec![1], vec![]];
        assert_eq!(block_order(&successors), [Block(0), Block(1), Block(2), Block(3), Latch(1), Block(4)]);
    }

    #[test]
    fn an_inner_latch_comes_first_and_an_unreachable_block_not_at_all() {
        let successors = [vec![1], vec![4, 2], vec![2, 1], vec![2], vec![]];
        assert_eq!(block_order(&successors), [Block(0), Block(1), Block(2), Latch(2), Latch(1), Block(4)]);
    }

    /// Whether there is a path from block 0 to `target` that avoids `avoided`.
    fn is_reached(successors: &[Vec<usize>], target: usize, avoided: Option<usize>) -> bool {
        let mut reached = Vec::new();
        let mut worklist = vec![0];
        while let Some(block) = worklist.pop() {
            if Some(block) != avoided && !reached.contains(&block) {
                reached.push(block);
                worklist.extend(&successors[block]);
            }
        }
        reached.contains(&target)
    }

    #[test]
    fn every_edge_of_a_reducible_graph_leads_forward_or_to_a_later_latch() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(2..12);
            // A graph is reducible if it is acyclic but for edges to dominators.
            let mut successors = vec![Vec::new(); count];
            for (block, own) in successors.iter_mut().enumerate().take(count - 1) {
                own.extend([random.usize(block + 1..count), random.usize(block + 1..count)]);
            }
            for _ in 0..2 * count {
                let from = random.usize(..count);
                let to = random.usize(..=from);
                if !is_reached(&successors, from, Some(to)) {
                    successors[from].push(to);
                }
            }

            let order = block_order(&successors);
            let position = |node: Node| order.iter().position(|&it| it == node);
            for from in 0..count {
                assert_eq!(position(Block(from)).is_some(), is_reached(&successors, from, None));
                let Some(start) = position(Block(from)) else { continue };
                for &to in &successors[from] {
                    let target = if to <= from { Latch(to) } else { Block(to) };
                    assert!(position(target) > Some(start), "{from} -> {to} in {successors:?}: {order:?}");
                }
            }
        }
    }
}
