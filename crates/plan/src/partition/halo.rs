//! What neighbours exchange when an op moves elements along a sharded dimension.
//!
//! All devices run one program, so every permute has the width that the neediest device asks for. Each function here
//! gives the widths of the permutes along one dimension, or `None` where XLA gathers that dimension instead.

use std::ops::Range;

use smalti_shardy::pure::axis::{self, Axes};

use crate::program::{Shape, Window, count};
use crate::sharding::{Sharding, ceil_div};

/// With more pieces than this, a far exchange is taken for a gather, so that the cost does not grow with the mesh.
const MAX_FOLLOWED: i64 = 1 << 14;

/// One permute.
#[derive(Clone, Debug)]
pub struct Halo {
    pub axes: Axes,
    pub bytes: u64,
}

/// The halo of a dimension is a part of what the later ones send.
pub fn of_widths(input: &Shape, sharding: &Sharding, widths: Vec<(usize, Vec<i64>)>) -> Vec<Halo> {
    let mut piece = sharding.local_dims(&input.dims);
    let mut halos = Vec::new();
    for (dim, widths) in widths {
        let own = piece[dim];
        for &width in &widths {
            piece[dim] = width;
            halos.push(Halo { axes: sharding.dims[dim].clone(), bytes: input.element.bytes(count(&piece)) });
        }
        piece[dim] = own.saturating_add(widths.iter().sum::<i64>().min(own));
    }
    halos
}

/// For `windows` positions of `window` over `size` elements, both cut into `pieces`.
pub fn sliding(window: Window, size: i64, windows: i64, pieces: i64) -> Option<Vec<i64>> {
    let piece = i128::from(ceil_div(size, pieces));
    let own_windows = i128::from(ceil_div(windows, pieces));
    let dilation = i128::from(window.input_dilation);
    // The elements that a device reads, as they are numbered in the whole input.
    let needed = |device: i64| {
        let first = i128::from(device) * own_windows * i128::from(window.stride) - i128::from(window.padding_low);
        let last = first + (own_windows - 1) * i128::from(window.stride) + i128::from(window.span) - 1;
        (first + dilation - 1).div_euclid(dilation)..last.div_euclid(dilation) + 1
    };
    if piece == 0 || own_windows == 0 {
        return Some(Vec::new());
    }
    // How far a device reaches into its neighbours changes steadily along the axis, so the ends have the extremes.
    let left = |device: i64| i128::from(device) * piece - needed(device).start;
    let right = |device: i64| needed(device).end - i128::from(device + 1) * piece;
    let widths = [left(1).max(left(pieces - 1)), right(0).max(right(pieces - 2))];
    let reach = needed(0).end - needed(0).start;
    if widths.iter().all(|&width| width <= piece.min(reach)) {
        return Some(widths.into_iter().filter(|&width| width > 0).map(|width| width as i64).collect());
    }
    if reach >= piece * i128::from(pieces.max(3) - 1) && window.span > 1 || pieces > MAX_FOLLOWED {
        return None;
    }
    Some(far_exchange(pieces, piece, |device| needed(device).start.max(0)..needed(device).end.min(size.into())))
}

/// Each device fetches what it needs from wherever that is. In one permute a device sends once and receives once, and
/// all send the same part of their piece.
///
/// So the transfers are the edges of a bipartite graph, and the permutes are its colours. Each transfer greedily takes
/// the first permute in which neither end is busy.
fn far_exchange(pieces: i64, piece: i128, needed: impl Fn(i64) -> Range<i128>) -> Vec<i64> {
    #[derive(Clone, Copy, Default)]
    struct Sender {
        /// A bit for each of the first 64 permutes in which it sends.
        busy: u64,
        /// In how many further ones it does.
        beyond: usize,
    }
    let mut senders = vec![Sender::default(); pieces as usize];
    // For each permute, the part of a piece that covers all its transfers.
    let mut permutes: Vec<Option<Range<i128>>> = Vec::new();
    for device in 0..pieces {
        let needed = needed(device);
        let mut receiving = 0u64;
        for source in needed.start / piece..(needed.end + piece - 1).div_euclid(piece) {
            let start = (needed.start - source * piece).max(0);
            let end = (needed.end - source * piece).min(piece);
            if source == device.into() || start >= end {
                continue;
            }
            let sender = &mut senders[source as usize];
            let mut permute = (receiving | sender.busy).trailing_ones() as usize;
            if permute < 64 {
                receiving |= 1 << permute;
                sender.busy |= 1 << permute;
            } else {
                permute += sender.beyond;
                sender.beyond += 1;
            }
            permutes.resize(permutes.len().max(permute + 1), None);
            let sent = permutes[permute].get_or_insert(start..end);
            *sent = sent.start.min(start)..sent.end.max(end);
        }
    }
    permutes.into_iter().flatten().map(|sent| (sent.end - sent.start) as i64).collect()
}

/// Devices swap their pieces. Padding then lies at the wrong end, and is shifted out.
pub fn reversal(is_reversed: bool, size: i64, axes: &Axes) -> Option<Vec<i64>> {
    if !is_reversed {
        return Some(Vec::new());
    }
    let pieces = axis::piece_count(axes);
    let piece = ceil_div(size, pieces);
    let padding = piece * pieces - size;
    Some([piece, padding.min(piece)].into_iter().filter(|&width| width > 0).collect())
}

/// A piece comes from two others, unless `amount` is a whole number of pieces. One of those may be the device's own.
pub fn rotation(amount: i64, size: i64, axes: &Axes) -> Option<Vec<i64>> {
    let pieces = axis::piece_count(axes);
    let piece = ceil_div(size, pieces).max(1);
    let parts = [(amount / piece, piece - amount % piece), (amount / piece + 1, amount % piece)];
    Some(parts.into_iter().filter(|&(distance, width)| distance % pieces != 0 && width > 0).map(|it| it.1).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(span: i64, padding_low: i64) -> Window {
        Window { span, stride: 1, padding_low, input_dilation: 1 }
    }

    #[test]
    fn a_window_needs_the_edges_of_the_neighbours_that_it_reaches() {
        assert_eq!(sliding(window(1, 0), 32, 32, 4), Some(vec![]));
        assert_eq!(sliding(window(3, 1), 32, 32, 4), Some(vec![1, 1]));
        // A causal window looks only back.
        assert_eq!(sliding(window(4, 3), 32, 32, 4), Some(vec![3]));
    }

    #[test]
    fn a_shift_past_the_neighbour_takes_a_permute_for_each_source() {
        // Each piece of 8 is made of 2 elements from two devices back, and 6 from the one before.
        let widths = far_exchange(4, 8, |device| (8 * i128::from(device) - 10).max(0)..8 * i128::from(device) - 2);
        assert_eq!(widths, [6, 2]);
    }

    #[test]
    fn a_window_over_nearly_all_is_a_gather() {
        assert_eq!(sliding(window(32, 31), 32, 32, 4), None);
    }
}
