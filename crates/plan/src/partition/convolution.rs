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
    // The positions of the window and its taps change places if the taps are more.
    let slide = |[input, kernel, out]: [usize; 3], window: Window| match size(1, kernel) > size(OUT, out) {
        true => {
            (Window { span: size(OUT, out), stride: 1, ..window }, size(0, input), size(1, kernel), Role::Contracted)
        }
        false => (window, size(0, input), size(OUT, out), Role::Free(0)),
    };
    for &(dims @ [input, kernel, out], window) in &convolution.spatial {
        let (window, size, positions, role) = slide(dims, window);
        let pieces = axis::piece_count(&situation.shardings[0].dims[input]);
        let can_exchange = pieces == 1 || halo::sliding(window, size, positions, pieces).is_some();
        let places =
            if role == Role::Contracted { [Some(input), Some(kernel), None] } else { [Some(input), None, Some(out)] };
        factors.push((if can_exchange { role } else { Role::Whole }, places));
    }
    let mut strategy = product::choose(situation, factors);
    let input = strategy.operands[0].last().map_or(situation.shardings[0], |stop| &stop.sharding);
    let widths =
        convolution.spatial.iter().filter(|(dims, _)| !input.dims[dims[0]].is_empty()).map(|&(dims, window)| {
            let (window, size, positions, _) = slide(dims, window);
            (
                dims[0],
                halo::sliding(window, size, positions, axis::piece_count(&input.dims[dims[0]])).unwrap_or_default(),
            )
        });
    strategy.halos = halo::of_widths(situation.shapes[0], input, widths.collect());
    strategy
}
