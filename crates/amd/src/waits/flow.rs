//! A forward data-flow analysis of the accesses that may be outstanding.
//!
//! The instructions of a counter complete in order, so a wait for "at most N" completes an access that N others have
//! followed. For each kind it is thus enough to know the newest access, and how few may have followed it.
//!
//! ```text
//! ds_write_b32           LDS: followed by 0
//! ds_swizzle_b32         LDS: followed by 1
//! s_waitcnt lgkmcnt(1)   LDS: none
//! ```
//!
//! Where paths join, the smaller number counts. States only ever get worse, so a finding stands as soon as it is made.

use super::effects::{Counter, Effect, Kind};

/// No wait has a larger count, so counting further changes nothing.
const MOST_FOLLOWERS: u32 = 64;

/// The instruction at `point` may run while the one at `access` is outstanding.
pub struct Overtaking {
    pub point: usize,
    pub access: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
struct Outstanding {
    access: usize,
    counter: Counter,
    followers: u32,
}

/// The newest access of each [`Kind`].
#[derive(Clone, Copy, Default)]
struct State([Option<Outstanding>; Kind::ALL.len()]);

impl State {
    /// Takes in the state of another path, and tells whether that changes anything.
    fn join(&mut self, other: &Self) -> bool {
        let mut is_changed = false;
        for (own, other) in self.0.iter_mut().zip(other.0) {
            let Some(other) = other else { continue };
            if own.is_none_or(|own| other.followers < own.followers) {
                *own = Some(other);
                is_changed = true;
            }
        }
        is_changed
    }

    fn step(&mut self, index: usize, effect: &Effect) {
        for slot in &mut self.0 {
            let Some(outstanding) = slot else { continue };
            if effect.waits[outstanding.counter as usize].is_some_and(|count| count <= outstanding.followers) {
                *slot = None;
            } else if effect.counter == Some(outstanding.counter) {
                outstanding.followers = MOST_FOLLOWERS.min(outstanding.followers + 1);
            }
        }
        if let (Some(kind), Some(counter)) = (effect.starts, effect.counter) {
            self.0[kind as usize] = Some(Outstanding { access: index, counter, followers: 0 });
        }
    }
}

pub fn first_overtaking(effects: &[Effect]) -> Option<Overtaking> {
    // What the branches to each instruction bring. A label may also follow the last one.
    let mut arriving: Vec<Option<Box<State>>> = vec![None; effects.len() + 1];
    let mut must_repeat = true;
    while std::mem::take(&mut must_repeat) {
        let mut state = State::default();
        for (index, effect) in effects.iter().enumerate() {
            if let Some(other) = &arriving[index] {
                state.join(other);
            }
            for &kind in effect.orders {
                if let Some(outstanding) = state.0[kind as usize] {
                    return Some(Overtaking { point: index, access: outstanding.access, kind });
                }
            }
            state.step(index, effect);
            if let Some(target) = effect.target {
                let is_changed = arriving[target].get_or_insert_default().join(&state);
                must_repeat |= is_changed && target <= index;
            }
            if effect.ends_block {
                state = State::default();
            }
        }
    }
    None
}
