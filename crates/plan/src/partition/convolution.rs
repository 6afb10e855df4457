//! How XLA cuts a convolution: as a product, with halos along its spatial dimensions.

use smalti_shardy::pure::axis;

use super::halo;
use super::product::{self, OUT, Role};
use super::strategy::{Situation, Strategy};
use crate::program::{Convolution, Window};

/// A spatial dimension is a free one of the input, with halos. In the gradient of a kernel it is contracted instead.
pub fn choose(situation: &Situation<'_>, convolution: &Convolution) -> Strategy {
    let Convolution { batch, input_feature, output_feature, feature_groups, batch_groups, .. } = *convolution;
    let size = |tensor: usize, dim: usize| situation.shapes[tensor].dims[dim];
    let mut factors = if feature_groups > 1 {
        if size(1, input_feature[1]) > 1 {
            return situation.replicated();
        }
        vec![
            (Role::Free(0), [Some(batch[0]), None, Some(batch[1])]),
            (Role::Batch, [Some(input_feature[0]), Some(output_feature[0]), Some(output_feature[1])]),
        ]
    } else if batch_groups > 1 {
        vec![
            (Role::Batch, [Some(batch[0]), Some(output_feature[0]), Some(output_feature[1])]),
            (Role::Contracted, [Some(input_feature[0]), Some(input_feature[1]), None]),
        ]
    } else {
        vec![
            (Role::Free(0), [Some(batch[0]), None, Some(batch[1])]),
            (Role::Free(1), [None, Some(output_feature[0]), Some(output_feature[1])]),
            (Role::Contracted, [Some(input_feature[0]), Some(input_feature[1]), None]),
        ]
    };
    for &(dims @ [input, kernel, out], window) in &convolution.spatial {
        let sweep = Sweep::new(situation, dims, window);
        let pieces = axis::piece_count(&situation.shardings[0].dims[input]);
        let can_exchange = pieces == 1 || sweep.halo_widths(pieces).is_some();
        let places = if sweep.role == Role::Contracted {
            [Some(input), Some(kernel), None]
        } else {
            [Some(input), None, Some(out)]
        };
        factors.push((if can_exchange { sweep.role } else { Role::Whole }, places));
    }
    let mut strategy = product::choose(situation, factors);
    let input = strategy.operands[0].last().map_or(situation.shardings[0], |reshard| &reshard.sharding);
    let mut widths = Vec::new();
    for &(dims @ [dim, ..], window) in &convolution.spatial {
        if !input.dims[dim].is_empty() {
            let pieces = axis::piece_count(&input.dims[dim]);
            widths.push((dim, Sweep::new(situation, dims, window).halo_widths(pieces).unwrap_or_default()));
        }
    }
    strategy.halos = halo::of_widths(situation.shapes[0], input, widths);
    strategy
}

/// How a window moves along one spatial dimension of the input.
struct Sweep {
    window: Window,
    input_size: i64,
    positions: i64,
    role: Role,
}

impl Sweep {
    fn new(situation: &Situation<'_>, [input, kernel, out]: [usize; 3], window: Window) -> Self {
        let input_size = situation.shapes[0].dims[input];
        let taps = situation.shapes[1].dims[kernel];
        let outputs = situation.shapes[OUT].dims[out];
        if taps > outputs {
            // As in the gradient of a kernel. The taps are what is cut, and the few outputs are the window.
            Self {
                window: Window { span: outputs, stride: 1, ..window },
                input_size,
                positions: taps,
                role: Role::Contracted,
            }
        } else {
            Self { window, input_size, positions: outputs, role: Role::Free(0) }
        }
    }

    fn halo_widths(&self, pieces: i64) -> Option<Vec<i64>> {
        halo::sliding(self.window, self.input_size, self.positions, pieces)
    }
}
