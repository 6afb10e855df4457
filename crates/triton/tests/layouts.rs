//! The layouts of shared memory that the compiler chooses, for seeded pairs of layouts of registers.

use smalti_ir::Context;
use smalti_triton::layout::{Banks, Direction, Distributed, Shared};
use smalti_triton::ttg;

/// Any assignment of the bits of a 128 by 64 tensor to registers, 64 lanes and 4 warps.
fn random_layout(cx: &Context, random: &mut fastrand::Rng) -> Distributed {
    let blocked = ttg::BlockedAttr::new(cx, &[1, 1], &[8, 8], &[4, 1], &[1, 0], None).unwrap();
    let mut layout = Distributed::new(cx, blocked.into(), &[128, 64]).unwrap();
    let mut bits: Vec<u32> = (0..layout.extents.bits()).map(|bit| 1 << bit).collect();
    random.shuffle(&mut bits);
    (layout.lane, layout.warp, layout.register) = (bits[..6].into(), bits[6..8].into(), bits[8..].into());
    layout
}

#[test]
fn a_chosen_layout_is_wide_and_free_of_conflicts() {
    let cx = Context::new();
    let mut random = fastrand::Rng::with_seed(7);
    cx.register(&ttg::DIALECT).unwrap();
    for _ in 0..300 {
        let writer = random_layout(&cx, &mut random);
        let reader = random_layout(&cx, &mut random);
        let bytes = 1 << random.u32(0..4);
        let banks = random.choice([Banks::Plain, Banks::Amd]).unwrap();
        let shared = Shared::between(banks, &writer, &reader, bytes).unwrap();
        assert_eq!(Shared::new(&cx, shared.to_attr(&cx), &[128, 64]).unwrap(), shared);
        assert_eq!(shared.size(), 128 * 64, "each element has a place of its own");

        let common = reader.register.iter().filter(|basis| writer.register.contains(basis)).count();
        let widths = [&writer, &reader].map(|side| shared.vector_bases(side, bytes).len());
        assert!(widths.iter().all(|&width| width >= common.min((16 / bytes).ilog2() as usize)));
        for ((side, direction), width) in
            [(&writer, Direction::Write), (&reader, Direction::Read)].into_iter().zip(widths)
        {
            if width == widths[0].max(widths[1]) && bytes << width >= 4 {
                assert_eq!(
                    shared.conflict_ways(banks, direction, side, bytes),
                    1,
                    "{banks:?}: {writer:?} to {reader:?}"
                );
            }
        }
    }
}
