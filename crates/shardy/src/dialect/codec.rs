//! The binary forms of the attributes. Those that record propagation travel as text.

use smalti_bytecode::Wire::{Implied, ImpliedInt, Natural, Signed};
use smalti_bytecode::{Codec, Decoder, Encoder, Encoding, Params};
use smalti_ir::{Attr, Context, Result};

use super::{
    AllToAllParamAttr, AllToAllParamListAttr, AxisRefAttr, AxisRefListAttr, DimMappingAttr, DimensionShardingAttr,
    ListOfAxisRefListsAttr, ManualAxesAttr, MeshAttr, MeshAxisAttr, OpShardingRuleAttr, Reduction,
    ShardingPerValueAttr, SubAxisInfoAttr, TensorMappingAttr, TensorShardingAttr,
};

const SUM: i64 = Reduction::Sum as i64;

/// A sharding takes the oldest form that can express it, so that older readers take most programs.
pub(super) static CODEC: Codec = Codec {
    attrs: &[
        Encoding::new(0, ManualAxesAttr::def).custom(read_manual_axes, write_manual_axes).only_if(has_whole_axes),
        Encoding::new(18, ManualAxesAttr::def),
        Encoding::new(1, MeshAxisAttr::def),
        Encoding::new(2, MeshAttr::def),
        Encoding::new(3, SubAxisInfoAttr::def),
        Encoding::new(4, AxisRefAttr::def),
        Encoding::new(5, DimensionShardingAttr::def),
        Encoding::new(6, TensorShardingAttr::def).wires(&[
            Natural,
            Natural,
            Natural,
            Implied(Some(Attr::EMPTY_ARRAY)),
            ImpliedInt(SUM),
        ]),
        Encoding::new(15, TensorShardingAttr::def).wires(&[Natural, Natural, Natural, Natural, ImpliedInt(SUM)]),
        Encoding::new(17, TensorShardingAttr::def).wires(&[Natural, Natural, Natural, Natural, Signed]),
        Encoding::new(7, ShardingPerValueAttr::def).only_if(has_no_unreduced_axes),
        Encoding::new(16, ShardingPerValueAttr::def),
        Encoding::new(8, DimMappingAttr::def),
        Encoding::new(9, TensorMappingAttr::def),
        Encoding::new(10, OpShardingRuleAttr::def),
        Encoding::new(11, AxisRefListAttr::def),
        Encoding::new(12, ListOfAxisRefListsAttr::def),
        Encoding::new(13, AllToAllParamAttr::def),
        Encoding::new(14, AllToAllParamListAttr::def),
    ],
    types: &[],
};

fn only_list<'c>(cx: &'c Context, params: &[Option<Attr>]) -> &'c [Attr] {
    params[0].and_then(|list| list.as_array(cx)).unwrap_or_default()
}

fn has_no_unreduced_axes(cx: &Context, params: &[Option<Attr>]) -> bool {
    let mut shardings = only_list(cx, params).iter().filter_map(|&sharding| TensorShardingAttr::cast(cx, sharding));
    shardings.all(|sharding| sharding.unreduced_axes(cx).is_empty())
}

fn has_whole_axes(cx: &Context, params: &[Option<Attr>]) -> bool {
    let mut axes = only_list(cx, params).iter().filter_map(|&axis| AxisRefAttr::cast(cx, axis));
    axes.all(|axis| axis.sub_axis_info(cx).is_none())
}

/// Of whole axes, the file has only the names.
fn read_manual_axes(decoder: &mut Decoder<'_, '_>) -> Result<Params> {
    let cx = decoder.cx();
    let axes: Vec<Attr> =
        decoder.list(|decoder| AxisRefAttr::def().make_attr(cx, &mut [Some(decoder.name()?.into()), None]))?;
    Ok(Params::from_slice(&[Some(cx.array(&axes))]))
}

fn write_manual_axes(encoder: &mut Encoder<'_>, params: &[Option<Attr>]) -> Result<()> {
    let cx = encoder.cx();
    let names = only_list(cx, params).iter().filter_map(|&axis| Some(AxisRefAttr::cast(cx, axis)?.name(cx)));
    encoder.list(names.collect::<Vec<_>>(), Encoder::attr);
    Ok(())
}
