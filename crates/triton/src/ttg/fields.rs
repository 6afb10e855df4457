//! The text of layouts: `<{name = value}>`, with the fields in any order and under their older names too.

use smalti_ir::def::{AttrSlot, Form, ParamDef};
use smalti_ir::text::{Parser, Printer, Tok};
use smalti_ir::{Attr, Context, Dict, Result, Type, bail, ensure, error};

use super::{
    BlockedAttr, DotOperandAttr, LinearAttr, MfmaAttr, NvidiaMmaAttr, NvmmaSharedAttr, PartitionedSharedAttr,
    SharedLinearAttr, SliceAttr, SwizzledSharedAttr, WmmaAttr,
};
use crate::types::is_permutation;

/// The coordinates that each bit of an index stands for.
pub type Bases = Vec<Vec<i64>>;

/// More axes than a tensor of Triton can have.
pub const MAX_RANK: i64 = 64;
const CLUSTER: &str = "CGALayout";

/// The fields of a layout that are yet to be understood.
pub struct Fields<'a> {
    cx: &'a Context,
    dict: Dict,
}

pub fn bases_attr(cx: &Context, bases: &[Vec<i64>]) -> Attr {
    cx.array(&bases.iter().map(|basis| cx.int_array(Type::I64, basis)).collect::<Vec<_>>())
}

pub fn bases_of(cx: &Context, attr: Option<Attr>) -> Vec<&[i64]> {
    let items = attr.and_then(|attr| attr.as_array(cx)).unwrap_or_default();
    items.iter().filter_map(|basis| basis.as_int_array(cx, Type::I64)).collect()
}

/// The bases that count `count` steps of `step` along `axis`.
pub fn steps(rank: usize, axis: usize, step: i64, count: i64) -> Result<Bases> {
    ensure!(count > 0 && count.count_ones() == 1, "{count} is not a power of two");
    ensure!(step.checked_mul(count).is_some(), "{count} steps of {step} are too many");
    let basis = |bit| (0..rank).map(|other| if other == axis { step << bit } else { 0 }).collect();
    Ok((0..count.ilog2()).map(basis).collect())
}

fn ints(cx: &Context, attr: Attr) -> Option<Vec<i64>> {
    attr.as_array(cx)?.iter().map(|item| item.as_int(cx)).collect()
}

impl<'a> Fields<'a> {
    pub fn parse(parser: &mut Parser<'a>) -> Result<Self> {
        Ok(Self { cx: parser.cx(), dict: parser.dict()? })
    }

    fn take(&mut self, name: &str) -> Option<Attr> {
        let value = self.dict.get(self.cx, name)?;
        self.dict = self.dict.with(self.cx, name, None);
        Some(value)
    }

    pub fn ints(&mut self, name: &str) -> Result<Option<Vec<i64>>> {
        let read = |value| ints(self.cx, value).filter(|list| list.len() <= MAX_RANK as usize);
        let value = self.dict.get(self.cx, name).map(read);
        self.take(name);
        value
            .map(|list| list.ok_or_else(|| error!("'{name}' must be a list with an integer for each axis")))
            .transpose()
    }

    pub fn bases(&mut self, name: &str) -> Result<Option<Bases>> {
        let cx = self.cx;
        let value = self.take(name);
        let read = |value: Attr| value.as_array(cx)?.iter().map(|&basis| ints(cx, basis)).collect::<Option<Bases>>();
        value.map(|value| read(value).ok_or_else(|| error!("'{name}' must be a list of lists of integers"))).transpose()
    }

    /// `CGALayout`, or what the three lists that it replaced come to.
    fn cluster(&mut self) -> Result<Option<Bases>> {
        let (Some(blocks), Some(splits), Some(order)) =
            (self.ints("CTAsPerCGA")?, self.ints("CTASplitNum")?, self.ints("CTAOrder")?)
        else {
            return self.bases(CLUSTER);
        };
        let rank = order.len();
        ensure!(
            blocks.len() == rank && splits.len() == rank && is_permutation(&order),
            "'CTAOrder' must name each axis once"
        );
        let mut bases = Bases::new();
        for axis in order.into_iter().map(|axis| axis as usize) {
            bases.extend(steps(rank, axis, 1, splits[axis])?);
            bases.extend(steps(rank, axis, 0, blocks[axis] / splits[axis])?);
        }
        Ok(Some(bases))
    }

    /// Takes the field for one parameter, as the parameter stores it.
    fn param(&mut self, slot: &AttrSlot) -> Result<Option<Attr>> {
        let cx = self.cx;
        let name = slot.name;
        Ok(match slot.rule.form {
            Form::List(_) if name == CLUSTER => {
                self.cluster()?.filter(|bases| !bases.is_empty()).map(|bases| bases_attr(cx, &bases))
            }
            Form::List(_) => self.bases(name)?.map(|bases| bases_attr(cx, &bases)),
            Form::DenseArray(_) => self.ints(name)?.map(|values| cx.int_array(Type::I64, &values)),
            Form::Int(Type::I64) => self.take(name).map(|value| value.as_int(cx).map_or(value, |int| cx.i64_attr(int))),
            _ => self.take(name),
        })
    }

    /// Fills in the parameters that have a field.
    fn store(&mut self, def: &ParamDef, params: &mut [Option<Attr>]) -> Result<()> {
        for (slot, param) in def.params.iter().zip(params) {
            *param = self.param(slot)?.or(*param);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.dict.entries(self.cx).first() {
            Some(entry) => bail!("this layout has no field '{}'", entry.name.as_str(self.cx)),
            None => Ok(()),
        }
    }
}

fn angled<'a>(parser: &mut Parser<'a>) -> Result<Fields<'a>> {
    parser.expect(Tok::Less)?;
    let fields = Fields::parse(parser)?;
    parser.expect(Tok::Greater).map(|()| fields)
}

fn parse_plain(def: &ParamDef, parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let mut fields = angled(parser)?;
    fields.store(def, params)?;
    fields.finish()
}

/// Writes `name = value, ...` for the parameters that are there and not their defaults.
pub fn print_fields(printer: &mut Printer<'_>, slots: &[AttrSlot], params: &[Option<Attr>]) {
    let cx = printer.cx();
    let shown = slots.iter().zip(params).filter(|(slot, value)| !slot.is_implied(cx, **value));
    printer.list(shown.filter_map(|(slot, &value)| Some((slot, value?))), |printer, (slot, value)| {
        let (open, close) = if matches!(slot.rule.form, Form::List(_)) { ("[", "]") } else { ("", "") };
        write!(printer, "{} = {open}", slot.name);
        printer.form(slot.rule.form, value);
        printer.write(close);
    });
}

fn print_plain(def: &ParamDef, printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    printer.write("<{");
    print_fields(printer, def.params, params);
    printer.write("}>");
}

macro_rules! plain {
    ($($view:ident: $($parse:ident,)? -> $print:ident;)*) => {$(
        $(pub fn $parse(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
            parse_plain($view::def(), parser, params)
        })?

        pub fn $print(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
            print_plain($view::def(), printer, params);
        }
    )*};
}

plain! {
    BlockedAttr: parse_blocked, -> print_blocked;
    SliceAttr: parse_slice, -> print_slice;
    DotOperandAttr: parse_dot_operand, -> print_dot_operand;
    SwizzledSharedAttr: parse_swizzled, -> print_swizzled;
    PartitionedSharedAttr: parse_partitioned, -> print_partitioned;
    NvmmaSharedAttr: parse_nvmma_shared, -> print_nvmma_shared;
    LinearAttr: -> print_linear;
    MfmaAttr: -> print_mfma;
    NvidiaMmaAttr: -> print_nvidia_mma;
}

/// Triton passes over fields of the linear and matrix layouts that it does not know, and so do these.
pub fn parse_linear(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    angled(parser)?.store(LinearAttr::def(), params)
}

pub fn parse_nvidia_mma(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    params[..2].fill(Some(parser.i64_attr(0)));
    angled(parser)?.store(NvidiaMmaAttr::def(), params)
}

pub fn parse_mfma(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let cx = parser.cx();
    let mut fields = angled(parser)?;
    let [version, _, _, is_transposed, _, _, width] = params else { return Ok(()) };
    // Only Triton 3.4.0, whose shapes have no K, gives the version under this name.
    let is_old =
        fields.dict.get(cx, "instrShape").and_then(|shape| shape.as_array(cx)).is_some_and(|shape| shape.len() == 2);
    let major = fields.take("versionMajor").and_then(|major| major.as_int(cx));
    let major = if is_old { major } else { None };
    *version = Some(cx.i64_attr(major.unwrap_or(0)));
    *is_transposed = Some(false.into());
    *width =
        fields.take("elementType").and_then(|ty| ty.as_type(cx)?.bit_width(cx)).map(|bits| cx.i64_attr(bits.into()));
    fields.store(MfmaAttr::def(), params)?;
    let [.., tiles, _] = params else { return Ok(()) };
    tiles.take_if(|tiles| tiles.as_int_array(cx, Type::I64).is_some_and(|tiles| tiles.iter().all(|&count| count == 1)));
    Ok(())
}

/// The bases of registers and warps that `warpsPerCTA` and `tilesPerWarp` come to: along the last axis first.
fn tiles_and_warps(warps: &[i64], tiles: &[i64]) -> Result<(Bases, Bases)> {
    let rank = warps.len();
    let mut register = Bases::new();
    let mut warp = Bases::new();
    for axis in (0..rank).rev() {
        let tiles = tiles.get(axis).copied().unwrap_or(1);
        register.extend(steps(rank, axis, 1, tiles)?);
        warp.extend(steps(rank, axis, tiles, warps[axis])?);
    }
    Ok((register, warp))
}

pub fn parse_wmma(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let cx = parser.cx();
    let mut fields = angled(parser)?;
    let warps = fields.ints("warpsPerCTA")?;
    let tiles = fields.ints("tilesPerWarp")?;
    let (register, warp) = match (fields.take("ctaLayout").and_then(|layout| layout.as_dict(cx)), &warps) {
        (Some(dict), _) => {
            let mut layout = Fields { cx, dict };
            (layout.bases("register")?.unwrap_or_default(), layout.bases("warp")?.unwrap_or_default())
        }
        (None, Some(warps)) => tiles_and_warps(warps, &tiles.unwrap_or_default())?,
        (None, None) => bail!("this layout needs the field 'ctaLayout'"),
    };
    let axes = register.iter().chain(&warp).chain(&warps).next().map_or(2, Vec::len);
    let [_, is_transposed, register_param, warp_param, .., rank] = params else { return Ok(()) };
    *is_transposed = Some(fields.take("isTransposed").unwrap_or(false.into()));
    (*register_param, *warp_param) = (Some(bases_attr(cx, &register)), Some(bases_attr(cx, &warp)));
    *rank = Some(cx.i64_attr(axes as i64));
    fields.store(WmmaAttr::def(), params)
}

pub fn print_wmma(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    let cx = printer.cx();
    let slots = WmmaAttr::def().params;
    printer.write("<{");
    print_fields(printer, &slots[..2], params);
    printer.write(", ctaLayout = {");
    let tiles = [params[2], params[3]].map(|bases| bases.filter(|&bases| bases != Attr::EMPTY_ARRAY));
    print_fields(printer, &slots[2..], &tiles);
    printer.write("}");
    if (4..6).any(|index| !slots[index].is_implied(cx, params[index])) {
        printer.write(", ");
        print_fields(printer, &slots[4..6], &params[4..]);
    }
    printer.write("}>");
}

pub fn parse_shared_linear(parser: &mut Parser<'_>, params: &mut [Option<Attr>]) -> Result<()> {
    let mut fields = Fields::parse(parser)?;
    fields.store(SharedLinearAttr::def(), params)?;
    params[1].take_if(|block| *block == Attr::EMPTY_ARRAY);
    fields.finish()
}

pub fn print_shared_linear(printer: &mut Printer<'_>, params: &[Option<Attr>]) {
    printer.write("{");
    print_fields(printer, SharedLinearAttr::def().params, params);
    printer.write("}");
}
