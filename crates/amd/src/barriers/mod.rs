//! Putting a barrier between any two accesses that could race.
//!
//! Each kind of race has a forward data-flow analysis, whose state is the set of accesses that may have happened since
//! the last barrier. An access that races with one of those gets a barrier before it, which empties the set:
//!
//! ```text
//! local_store a         {write a}
//! local_load b          {write a, read b}
//! barrier               {}                     added
//! local_load a          {read a}
//! ```
//!
//! Where paths join the sets are united, and a loop is visited until its set grows no more. A barrier that is added
//! only makes later sets smaller, so what was decided before stays right.

mod global;
mod shared;
mod widen;

use std::collections::BTreeSet;

pub use shared::{local_barrier, touches_lds};
use smalti_ir::{Block, Ir, Op, Result, limits};
pub use widen::ORDERS_GLOBAL;

use crate::analysis::writes::Provenance;
use crate::kind::Kind;
use crate::target::Workgroup;

/// Needs the offsets of [`allocate`](crate::lds::allocate).
pub fn insert_barriers(ir: &mut Ir, function: Op) -> Result<()> {
    let Some(body) = function.regions(ir)[0].entry(ir) else { return Ok(()) };
    let has_other_warps = Workgroup::around(ir, function)?.warps > 1;
    // A barrier for global memory also serves shared memory, so those come first.
    if has_other_warps {
        let mut provenance = Provenance::new();
        let mut step = |pending: &mut _, ir: &mut Ir, op| global::step(pending, ir, op, &mut provenance);
        through_block(&mut BTreeSet::new(), ir, body, &mut step)?;
    }
    through_block(&mut BTreeSet::new(), ir, body, &mut shared::step)?;
    if has_other_warps {
        through_block(&mut BTreeSet::new(), ir, body, &mut widen::step)?;
    }
    Ok(())
}

/// Takes the accesses since the last barrier past one op that is no loop or conditional, and adds a barrier if needed.
type Step<'a, T> = dyn FnMut(&mut BTreeSet<T>, &mut Ir, Op) -> Result<()> + 'a;

fn through_block<T: Ord + Copy>(
    pending: &mut BTreeSet<T>,
    ir: &mut Ir,
    block: Block,
    step: &mut Step<'_, T>,
) -> Result<()> {
    let ops: Vec<Op> = block.ops(ir).collect();
    for op in ops {
        limits::with_stack(|| through_op(pending, ir, op, step))?;
    }
    Ok(())
}

fn through_op<T: Ord + Copy>(pending: &mut BTreeSet<T>, ir: &mut Ir, op: Op, step: &mut Step<'_, T>) -> Result<()> {
    let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
    match Kind::of(ir, op) {
        Kind::If => {
            // Without an `else`, control may pass by with the set as it is.
            let before = if blocks.len() == 2 { std::mem::take(pending) } else { pending.clone() };
            for block in blocks {
                let mut inside = before.clone();
                through_block(&mut inside, ir, block, step)?;
                pending.extend(inside);
            }
            Ok(())
        }
        // `pending` collects the sets at the start of the loop and at the end of each block, wherever it may be left.
        Kind::For | Kind::While => loop {
            let old_size = pending.len();
            let mut inside = pending.clone();
            for &block in &blocks {
                through_block(&mut inside, ir, block, step)?;
                pending.extend(&inside);
            }
            if pending.len() == old_size {
                return Ok(());
            }
        },
        _ => step(pending, ir, op),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::parse;

    /// Takes a program of the words `read_a`, `write_a`, `read_b`, `write_b`, `barrier`, `for`, `if`, `else` and `end`,
    /// and gives its accesses with a `|` for each barrier.
    fn with_barriers(program: &str) -> String {
        let tensor = "tensor<256xf32, #blocked>";
        let buffer = "!ttg.memdesc<256xf32, #shared, #ttg.shared_memory, mutable>";
        let op = |(index, word): (usize, &str)| match word.split_once('_') {
            Some(("read", name)) => format!("%x{index} = ttg.local_load %{name} : {buffer} -> {tensor}\n"),
            Some((_, name)) => format!("ttg.local_store %zeros, %{name} : {tensor} -> {buffer}\n"),
            None if word == "for" => format!("scf.for %i{index} = %n to %n step %n : i32 {{\n"),
            None if word == "if" => "scf.if %c {\n".to_owned(),
            None if word == "else" => "} else {\n".to_owned(),
            None if word == "end" => "}\n".to_owned(),
            None => "ttg.barrier local\n".to_owned(),
        };
        let body: String = program.split(' ').enumerate().map(op).collect();
        let (mut ir, module) = parse(&format!(
            r#"#blocked = #ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}}>
            #shared = #ttg.swizzled_shared<{{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}}>
            module attributes {{"ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 64 : i32}} {{
              tt.func @f(%n: i32, %c: i1) {{
                %zeros = arith.constant dense<0.0> : {tensor}
                %a = ttg.local_alloc : () -> {buffer}
                %b = ttg.local_alloc : () -> {buffer}
                {body}
                ttg.local_dealloc %a : {buffer}
                ttg.local_dealloc %b : {buffer}
                tt.return
              }}
            }}"#
        ));
        crate::lds::allocate(&mut ir, module).unwrap();
        let function = module.children(&ir).next().unwrap();
        insert_barriers(&mut ir, function).unwrap();
        let letter = |op: Op| match Kind::of(&ir, op) {
            Kind::LocalLoad => Some('r'),
            Kind::LocalStore => Some('w'),
            Kind::Barrier => Some('|'),
            _ => None,
        };
        module.walk(&ir).filter_map(letter).collect()
    }

    #[test]
    fn only_accesses_to_one_buffer_with_a_write_among_them_race() {
        assert_eq!(with_barriers("write_a write_b read_a read_b read_a write_b"), "ww|rrr|w");
        assert_eq!(with_barriers("write_a barrier read_a"), "w|r");
    }

    #[test]
    fn a_race_is_found_around_a_loop_and_past_one_that_may_not_run() {
        assert_eq!(with_barriers("for write_a read_a end"), "|w|r");
        assert_eq!(with_barriers("write_a for barrier end read_a"), "w||r");
    }

    #[test]
    fn a_barrier_in_a_conditional_counts_only_if_both_arms_have_one() {
        // The second barrier is added here, and in the next line it is the one of the `else`.
        assert_eq!(with_barriers("write_a if barrier end read_a"), "w||r");
        assert_eq!(with_barriers("write_a if barrier else barrier end read_a"), "w||r");
        assert_eq!(with_barriers("if write_a else read_a end"), "wr");
    }
}
