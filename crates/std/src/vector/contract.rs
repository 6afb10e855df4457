//! The syntax and the rules of `vector.contract`.

use smalti_ir::text::{Delimiter, Parser, Printer};
use smalti_ir::{Attr, Context, Ir, Op, OpState, Result, Type, bail, ensure, error};

use super::arithmetic::parse_two_types;
use super::shapes::{Dim, dims_of, element_of, is_vector, vector_type};
use super::{ContractOp, IteratorType, IteratorTypeAttr};
use crate::arith::no_fastmath;

const INHERENT: [&str; 4] = ["fastmath", "indexing_maps", "iterator_types", "kind"];

/// The custom form writes each iterator type as a string.
fn iterator_types_from_strings(cx: &Context, written: Attr) -> Result<Attr> {
    let convert = |&item: &Attr| match item.as_str(cx) {
        Some(word) => {
            let kind = IteratorType::from_keyword(word).ok_or_else(|| error!("\"{word}\" is no iterator type"))?;
            Ok(IteratorTypeAttr::new_unchecked(cx, kind).into())
        }
        None => Ok(item),
    };
    let items = written.as_array(cx).ok_or_else(|| error!("`iterator_types` must be an array"))?;
    Ok(cx.array(&items.iter().map(convert).collect::<Result<Vec<_>>>()?))
}

pub fn parse_contract(p: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = p.cx();
    let start = p.offset();
    let traits = p.attr()?.as_dict(cx).ok_or_else(|| p.error_at(start, "expected a dictionary"))?;
    state.attributes.extend(traits.entries(cx).iter().copied());
    if let Some(entry) = state.attributes.iter_mut().find(|entry| entry.name.as_str(cx) == "iterator_types") {
        entry.value = iterator_types_from_strings(cx, entry.value)?;
    }
    let operands = p.operands(Delimiter::None)?;
    p.attr_dict(state)?;
    let [lhs, rhs] = parse_two_types(p)?;
    p.expect_keyword("into")?;
    let result = p.ty()?;
    state.result_types.push(result);
    p.resolve_all(&operands, &[lhs, rhs, result], &mut state.operands)
}

pub fn print_contract(p: &mut Printer<'_>, op: Op) {
    let ir = p.ir();
    let Some(contract) = op.cast::<ContractOp>(ir) else { return };
    let words: Vec<Attr> = contract.iterator_types(ir).iter().map(|kind| ir.string(kind.keyword())).collect();
    p.write(" {");
    p.list(op.inherent_attrs(ir).filter(|&(_, value)| value != no_fastmath(ir)), |p, (name, value)| {
        p.dict_entry(name, if name == "iterator_types" { ir.array(&words) } else { value });
    });
    p.write("} ");
    p.values(op.operands(ir));
    p.attr_dict(op, &INHERENT);
    p.write(" : ");
    p.types(op.operand_types(ir).take(2));
    p.write(" into ");
    p.types(op.result_types(ir));
}

type LoopsOfOperands = Vec<Vec<u32>>;

/// The extent of each loop, and for each operand the loops that index it.
fn loops(ir: &Ir, op: ContractOp) -> Result<(Vec<Option<Dim>>, LoopsOfOperands)> {
    let maps = op.indexing_maps(ir).attrs();
    let count = op.iterator_types(ir).attrs().len();
    ensure!(maps.len() == 3, "the number of indexing maps must be 3, but is {}", maps.len());
    let mut extents = vec![None; count];
    let mut indexed_by = Vec::new();
    for (index, (map, &operand)) in maps.iter().filter_map(|map| map.as_affine_map(ir)).zip(op.operands(ir)).enumerate()
    {
        let is_plain = map.dim_count() as usize == count && map.is_projected_permutation(false);
        let Some(loops) = map.dim_positions().filter(|_| is_plain && map.symbol_count() == 0) else {
            bail!("indexing map #{index} must choose distinct ones of the {count} loops");
        };
        let dims = dims_of(ir, operand);
        ensure!(loops.len() == dims.len(), "indexing map #{index} must have {} results", dims.len());
        for (&level, dim) in loops.iter().zip(dims) {
            let extent = &mut extents[level as usize];
            ensure!(index < 2 || extent.is_some(), "loop {level} indexes the accumulator, but neither factor");
            ensure!(extent.get_or_insert(dim).size == dim.size, "the operands disagree on the extent of loop {level}");
        }
        indexed_by.push(loops);
    }
    Ok((extents, indexed_by))
}

pub fn verify_contract(ir: &Ir, op: ContractOp) -> Result<()> {
    let element = element_of(ir, op.lhs(ir));
    ensure!(element == element_of(ir, op.rhs(ir)), "the factors must have one element type");
    let is_signless = element.as_integer(ir).is_none_or(|(width, _)| element == ir.int_type(width));
    ensure!(is_signless, "integer factors must be signless");
    let (extents, indexed_by) = loops(ir, op)?;
    let mut contracts = false;
    for (level, kind) in (0..).zip(op.iterator_types(ir)) {
        let [in_lhs, in_rhs, in_result] = [0, 1, 2].map(|operand| indexed_by[operand].contains(&level));
        ensure!(extents[level as usize].is_some(), "loop {level} indexes no operand");
        let is_contracted = kind == IteratorType::Reduction && in_lhs && in_rhs;
        ensure!(in_result != is_contracted, "loop {level} must be a reduction of both factors, or index the result");
        contracts |= is_contracted;
    }
    ensure!(contracts, "at least one loop must be a reduction");
    let result = op.result(ir).ty(ir);
    ensure!(!is_vector(ir, result) || result.rank(ir) != Some(0), "a result without dimensions must be a scalar");
    Ok(())
}

/// A mask has an element for each iteration of the loops.
pub fn mask_type(ir: &Ir, op: ContractOp) -> Result<Type> {
    vector_type(ir, &loops(ir, op)?.0.into_iter().flatten().collect::<Vec<_>>(), Type::I1)
}
