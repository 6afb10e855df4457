//! Tensors on their way between the host and a device, or from one device to another.

use std::collections::VecDeque;

use hashbrown::HashMap;
use smalti_ir::{Attr, Ir, Op, Result, Type, ensure, error};
use smalti_stablehlo::stablehlo::{ChannelHandleAttr, OpKind};

use super::Grid;
use super::collectives::{Numbering, rows};
use crate::element::Element;
use crate::machine::Datum;
use crate::tensor::Tensor;

#[derive(Default)]
pub(crate) struct Transfers {
    /// What the host has yet to give. Devices take from it in the order of their ids.
    pub infeed: VecDeque<Tensor>,
    /// What the host has been given.
    pub outfeed: Vec<Tensor>,
    /// What has been sent and not yet received, by the channel and the receiver.
    under_way: HashMap<(i64, usize), VecDeque<Tensor>>,
}

impl Transfers {
    /// The results of `op` on the device `id`.
    pub fn run(
        &mut self,
        ir: &Ir,
        grid: Grid,
        op: Op,
        kind: OpKind,
        id: usize,
        operands: Vec<Datum>,
    ) -> Result<Vec<Datum>> {
        let with_host =
            matches!(kind, OpKind::Infeed | OpKind::Outfeed) || op.attr(ir, "is_host_transfer") == Some(Attr::TRUE);
        let channel = op.attr(ir, "channel_handle").and_then(|attr| ChannelHandleAttr::cast(ir, attr));
        let channel = channel.map_or(0, |channel| channel.handle(ir));
        let pairs = if with_host { Vec::new() } else { pairs(ir, grid, op, kind)? };

        if matches!(kind, OpKind::Outfeed | OpKind::Send) {
            let mut sent = Vec::new();
            Datum::Tuple(operands).flatten_into(&mut sent);
            for [_, target] in pairs.into_iter().filter(|&[source, _]| source == id) {
                self.under_way.entry((channel, target)).or_default().extend(sent.iter().cloned());
            }
            if with_host {
                self.outfeed.extend(sent);
            }
            return Ok(vec![Datum::TOKEN]);
        }

        let source = pairs.into_iter().find(|&[_, target]| target == id).map(|[source, _]| source);
        let mut receive = |ty: Type| match source {
            _ if with_host => {
                self.infeed.pop_front().ok_or_else(|| error!("the infeed has no {} left", ty.display(ir)))
            }
            Some(source) => {
                let sent = self.under_way.get_mut(&(channel, id)).and_then(VecDeque::pop_front);
                sent.ok_or_else(|| error!("device {id} receives on channel {channel} before device {source} has sent"))
            }
            // A device that nobody sends to gets zeros, as from a collective permute.
            None => {
                let shape = crate::offsets::unsigned(ty.shape(ir).unwrap_or_default());
                Tensor::filled(Element::of(ir, ty)?, &shape, Element::ZERO)
            }
        };
        op.result_types(ir).map(|ty| Datum::assemble(ir, ty, &mut receive)).collect()
    }
}

/// The sender and the receiver of each transfer between devices.
fn pairs(ir: &Ir, grid: Grid, op: Op, kind: OpKind) -> Result<Vec<[usize; 2]>> {
    let table = op.attr(ir, "source_target_pairs").ok_or_else(|| error!("needs source_target_pairs"))?;
    // Here the channel only tells transfers apart, so a grid with one partition numbers its replicas.
    let numbering = if grid.partitions == 1 { Numbering::Replicas } else { Numbering::of(ir, op, kind) };
    let rows = rows(ir, op, table)?;
    ensure!(rows.iter().all(|row| row.len() == 2), "source_target_pairs must have two columns of ids");
    Ok(numbering.expand(grid, &rows)?.into_iter().map(|pair| [pair[0], pair[1]]).collect())
}
