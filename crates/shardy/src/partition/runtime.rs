//! What the per-device program asks of the runtime: the id of the running device, and messages to other devices.

use smalti_ir::{Attr, Builder, Context, Ir, Op, Result, Type, Value, error};
use smalti_stablehlo::stablehlo::{self as hlo, ChannelHandleAttr};

use super::devices::Devices;
use super::emit::{by_constant, look_up, scalar};
use crate::model::axis::Axis;

/// What the collectives of one program share: how a device learns its id, and the channels in use.
pub(crate) struct Runtime {
    /// Whether the devices are replicas, and not partitions.
    replicas: bool,
    last_channel: i64,
}

impl Runtime {
    pub fn new(ir: &Ir, root: Op, replicas: bool) -> Self {
        let channel = |op: Op| Some(ChannelHandleAttr::cast(ir, op.attr(ir, "channel_handle")?)?.handle(ir));
        Self { replicas, last_channel: root.walk(ir).filter_map(channel).fold(0, i64::max) }
    }

    pub(super) fn new_channel(&mut self, cx: &Context) -> Result<Attr> {
        self.last_channel = self.last_channel.checked_add(1).ok_or_else(|| error!("no channel id is left"))?;
        Ok(ChannelHandleAttr::new(cx, self.last_channel, 1)?.into())
    }

    /// Some collectives go between partitions if they have a channel, and else between replicas.
    pub(super) fn partition_channel(&mut self, cx: &Context) -> Result<Option<Attr>> {
        (!self.replicas).then(|| self.new_channel(cx)).transpose()
    }

    pub(super) fn device_id(&self, b: &mut Builder<'_>) -> Result<Value> {
        if self.replicas { hlo::replica_id(b) } else { hlo::partition_id(b) }
    }

    /// Which piece along `axes` the running device has.
    pub(super) fn own_piece(&self, b: &mut Builder<'_>, devices: &Devices, axes: &[Axis], ty: Type) -> Result<Value> {
        let id = self.device_id(b)?;
        if !devices.is_in_order() {
            return look_up(b, ty, &devices.pieces(axes), id);
        }
        // The id is a number with a digit for each axis, and the piece is made of some of those digits.
        let mut piece = None;
        for &axis in axes {
            let stride = devices.stride(axis);
            let mut digit = id;
            if stride > 1 {
                digit = by_constant(b, hlo::divide, digit, stride)?;
            }
            if stride * axis.size() < devices.count() {
                digit = by_constant(b, hlo::remainder, digit, axis.size())?;
            }
            if let Some(major) = piece {
                let shifted = by_constant(b, hlo::multiply, major, axis.size())?;
                digit = hlo::add(b, shifted, digit)?;
            }
            piece = Some(digit);
        }
        match piece {
            Some(piece) => hlo::convert(b, piece, ty),
            None => scalar(b, ty, 0),
        }
    }

    /// Sends `value` from the first to the second device of each pair. A device that gets nothing has zeros.
    pub(super) fn send(&mut self, b: &mut Builder<'_>, value: Value, pairs: &[[i64; 2]]) -> Result<Value> {
        let pairs = hlo::id_table(b, pairs);
        let channel = self.partition_channel(b)?;
        let mut permute = hlo::CollectivePermuteOp::builder(b, value, pairs);
        if let Some(channel) = channel {
            permute = permute.attr("channel_handle", channel);
        }
        permute.value()
    }
}
