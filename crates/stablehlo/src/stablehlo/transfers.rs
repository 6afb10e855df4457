//! The rules of feeds and channels.

use smalti_ir::{Attr, Ir, Op, Result, Value, bail, ensure};

use super::{ChannelHandleAttr, InfeedOp, RecvOp, SendOp, TokenType};

const BETWEEN_DEVICES: i64 = 1;
const TO_HOST: i64 = 2;
const FROM_HOST: i64 = 3;

/// Checks that the results are tensors and then a token, and counts the tensors.
fn received_tensors(ir: &Ir, op: Op) -> Result<usize> {
    let is_token = |value: &Value| TokenType::cast(ir, value.ty(ir)).is_some();
    match op.results(ir).iter().position(is_token) {
        Some(tensors) if tensors + 1 == op.results(ir).len() => Ok(tensors),
        _ => bail!("its results must be tensors and then one token"),
    }
}

pub(super) fn verify_infeed(ir: &Ir, op: InfeedOp) -> Result<()> {
    let cx = ir.context();
    let tensors = received_tensors(ir, *op)?;
    let Some(layouts) = op.layout(ir) else { return Ok(()) };
    ensure!(layouts.len() == tensors, "layout has {} entries for {tensors} tensors", layouts.len());
    let is_int_list = |order: &[Attr]| order.iter().all(|axis| axis.as_int(cx).is_some());
    ensure!(
        layouts.iter().all(|layout| layout.as_array(cx).is_some_and(is_int_list)),
        "each entry of layout must be an array of integers"
    );
    Ok(())
}

fn verify_channel(ir: &Ir, channel: ChannelHandleAttr, is_host_transfer: bool, host_kind: i64) -> Result<()> {
    let expected = if is_host_transfer { host_kind } else { BETWEEN_DEVICES };
    let found = channel.type_(ir);
    ensure!(
        found == expected,
        "with is_host_transfer = {is_host_transfer} the channel must have type {expected}, not {found}"
    );
    Ok(())
}

pub(super) fn verify_send(ir: &Ir, op: SendOp) -> Result<()> {
    verify_channel(ir, op.channel_handle(ir), op.is_host_transfer(ir), TO_HOST)
}

pub(super) fn verify_recv(ir: &Ir, op: RecvOp) -> Result<()> {
    verify_channel(ir, op.channel_handle(ir), op.is_host_transfer(ir), FROM_HOST)?;
    received_tensors(ir, *op).map(drop)
}
