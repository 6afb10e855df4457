//! The hooks of ops that allocate, address, read and write memory.

use smallvec::SmallVec;
use smalti_ir::effects::{Effect, EffectKind, Effects};
use smalti_ir::interfaces::{Access, SlotUse, StackSlot};
use smalti_ir::text::{Delimiter, ParseArgs, Parser, PrintArgs, Printer, Tok};
use smalti_ir::{Attr, Builder, Ir, Op, OpState, Result, Type, Value, bail, ensure, error};
use smalti_passes::rewrite::constant_value;

use super::symbols::print_attrs;
use super::types::part_type;
use super::{
    AllocaOp, ArrayType, AtomicBinOp, AtomicOrdering, AtomicrmwOp, CmpxchgOp, FenceOp, GetelementptrOp, InlineAsmOp,
    NoWrap, PointerType, StoreOp, StructType,
};

/// Stands among the constant indices of an address for one that is an operand.
pub const DYNAMIC: i64 = i32::MIN as i64;

pub fn parse_alloca(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let cx = parser.cx();
    if parser.eat_keyword("inalloca") {
        state.set_attr(cx, "inalloca", Attr::UNIT);
    }
    let count = parser.operand()?;
    parser.expect_keyword("x")?;
    state.set_attr(cx, "elem_type", cx.type_attr(parser.ty()?));
    parser.attr_dict(state)?;
    state.attributes.retain(|entry| entry.name.as_str(cx) != "alignment" || entry.value.as_int(cx) != Some(0));
    parser.expect(Tok::Colon)?;
    let inputs;
    (inputs, state.result_types) = parser.function_type_parts()?;
    parser.resolve_all(&[count], &inputs, &mut state.operands)
}

/// The parser drops it.
pub fn has_zero_alignment(ir: &Ir, op: AllocaOp) -> bool {
    op.alignment(ir) == Some(0)
}

pub fn print_alloca(printer: &mut Printer<'_>, op: AllocaOp) {
    let ir = printer.ir();
    printer.write(if op.inalloca(ir) { " inalloca " } else { " " });
    printer.value(op.array_size(ir));
    printer.write(" x ");
    printer.ty(op.elem_type(ir));
    print_attrs(printer, *op, " {", |name| name == "alignment");
    printer.write(" : ");
    printer.function_type(op.operand_types(ir), op.result_types(ir));
}

pub fn parse_indices(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let indices: Vec<i64> = parser.collect(Delimiter::None, |parser| {
        if parser.peek() == Tok::Value {
            return parser.operand().map(|operand| args.push_operand(0, operand)).map(|()| DYNAMIC);
        }
        let index = parser.integer()?;
        ensure!((DYNAMIC + 1..-DYNAMIC).contains(&index), "the index {index} does not fit in an i32");
        Ok(index)
    })?;
    args.set_attr(1, parser.int_array(Type::I32, &indices));
    Ok(())
}

/// The text needs at least one.
pub fn lacks_indices(ir: &Ir, op: GetelementptrOp) -> bool {
    op.raw_constant_indices(ir).is_empty()
}

pub fn print_indices(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    let indices = args.attr(1).and_then(|indices| indices.as_int_array(printer.cx(), Type::I32)).unwrap_or_default();
    let mut operands = args.operands(0).iter();
    printer.list(indices, |printer, &index| match (index == DYNAMIC).then(|| operands.next()).flatten() {
        Some(&operand) => printer.value(operand),
        None => printer.int(index),
    });
}

pub fn verify_address(ir: &Ir, op: GetelementptrOp) -> Result<()> {
    let indices = op.raw_constant_indices(ir);
    let given = op.dynamic_indices(ir).len();
    let wanted = indices.iter().filter(|&&index| index == DYNAMIC).count();
    ensure!(wanted == given, "'rawConstantIndices' leaves {wanted} indices to operands, but there are {given}");
    let flags = op.no_wrap_flags(ir);
    ensure!(
        !flags.contains(NoWrap::INBOUNDS_FLAG) || flags.contains(NoWrap::NUSW),
        "'inbounds_flag' is only a part of 'inbounds'"
    );
    let mut ty = op.elem_type(ir);
    for (position, &index) in indices.iter().enumerate().skip(1) {
        ty = match ArrayType::cast(ir, ty) {
            Some(array) => array.element(ir),
            None if ty.is_shaped(ir) => ty.element(ir),
            None if index == DYNAMIC && StructType::cast(ir, ty).is_some() => {
                bail!("index #{position} is into a struct, so it must be a constant")
            }
            None => part_type(ir, ty, index)
                .ok_or_else(|| error!("index #{position} names no part of {}", ty.display(ir)))?,
        };
    }
    Ok(())
}

fn ordering(ir: &Ir, op: Op) -> AtomicOrdering {
    let value = op.attr(ir, "ordering").and_then(|value| value.as_int(ir));
    value.and_then(AtomicOrdering::from_value).unwrap_or(AtomicOrdering::NotAtomic)
}

fn check_atomic_type(ir: &Ir, ty: Type) -> Result<()> {
    let width =
        ty.element(ir).bit_width(ir).map(|width| i64::from(width).saturating_mul(ty.element_count(ir).unwrap_or(1)));
    let fits =
        width.map_or(PointerType::cast(ir, ty.element(ir)).is_some(), |width| width >= 8 && width.count_ones() == 1);
    ensure!(fits, "{} cannot be accessed atomically", ty.display(ir));
    Ok(())
}

pub fn verify_access(ir: &Ir, op: Op) -> Result<()> {
    let order = ordering(ir, op);
    let is_store = op.is::<StoreOp>(ir);
    if order == AtomicOrdering::NotAtomic {
        ensure!(op.attr(ir, "syncscope").is_none(), "only an atomic access has a 'syncscope'");
        return Ok(());
    }
    let other_side = if is_store { AtomicOrdering::Acquire } else { AtomicOrdering::Release };
    ensure!(order != other_side && order != AtomicOrdering::AcqRel, "cannot have the ordering '{}'", order.keyword());
    ensure!(op.attr(ir, "alignment").is_some(), "an atomic access needs an 'alignment'");
    check_atomic_type(ir, if is_store { op.operands(ir) } else { op.results(ir) }[0].ty(ir))
}

fn check_monotonic(order: AtomicOrdering) -> Result<()> {
    ensure!(order.value() >= AtomicOrdering::Monotonic.value(), "the ordering must be at least 'monotonic'");
    Ok(())
}

pub fn verify_update(ir: &Ir, op: AtomicrmwOp) -> Result<()> {
    let ty = op.val(ir).ty(ir);
    let operation = op.bin_op(ir);
    match operation.keyword().starts_with('f') {
        _ if operation == AtomicBinOp::Xchg => check_atomic_type(ir, ty)?,
        true => ensure!(ty.element(ir).as_float(ir).is_some(), "'{}' needs floats", operation.keyword()),
        false => ensure!(
            matches!(ty.element(ir).as_integer(ir), Some((8 | 16 | 32 | 64, _))),
            "'{}' needs integers of 8, 16, 32 or 64 bits",
            operation.keyword()
        ),
    }
    check_monotonic(op.ordering(ir))
}

pub fn verify_exchange(ir: &Ir, op: CmpxchgOp) -> Result<()> {
    let failure = op.failure_ordering(ir);
    ensure!(!matches!(failure, AtomicOrdering::Release | AtomicOrdering::AcqRel), "a failed exchange cannot release");
    check_atomic_type(ir, op.val(ir).ty(ir))?;
    check_monotonic(op.success_ordering(ir)).and(check_monotonic(failure))
}

pub fn verify_fence(ir: &Ir, op: FenceOp) -> Result<()> {
    ensure!(op.ordering(ir).value() >= AtomicOrdering::Acquire.value(), "must acquire, release or both");
    Ok(())
}

const ANYTHING: [Effect; 2] =
    [Effect { kind: EffectKind::Read, on: None }, Effect { kind: EffectKind::Write, on: None }];

pub static ALLOCATES: Effects =
    Effects(|ir, op, list| list.push(Effect { kind: EffectKind::Allocate, on: op.results(ir).first().copied() }));

pub static ASSEMBLY_EFFECTS: Effects = Effects(|ir, op, list| {
    if op.cast(ir).is_some_and(|op: InlineAsmOp| op.has_side_effects(ir)) {
        list.extend(ANYTHING);
    }
});

pub static ACCESS_EFFECTS: Effects = Effects(|ir, op, list| {
    let kind = if op.is::<StoreOp>(ir) { EffectKind::Write } else { EffectKind::Read };
    list.push(Effect { kind, on: op.operands(ir).last().copied() });
    if op.attr(ir, "volatile_").is_some() || ordering(ir, op).value() > AtomicOrdering::Unordered.value() {
        list.extend(ANYTHING);
    }
});

pub static STACK_SLOT: StackSlot = StackSlot {
    scalar: |ir, op| {
        op.cast(ir)
            .filter(|_| op.parent_block(ir).is_some_and(|block| block.is_entry(ir)))
            .map(|op: AllocaOp| op.elem_type(ir))
    },
    undefined: |b, ty| super::mlir_undef(b, ty),
    element: element_slot,
};

fn element_slot(b: &mut Builder<'_>, op: Op, path: &[i64]) -> Option<Value> {
    let op: AllocaOp = op.cast(b)?;
    let count = op.array_size(b);
    let pointer = op.res(b).ty(b);
    constant_value(b, count)?.as_int(b).filter(|&count| count == 1)?;
    let ty = path.iter().try_fold(op.elem_type(b), |ty, &index| part_type(b, ty, index))?;
    super::alloca(b, pointer, count, ty).ok()
}

pub static ACCESS: SlotUse = SlotUse {
    access: |ir, op, pointer| {
        let stored = op.cast(ir).map(|op: StoreOp| op.value(ir));
        let is_plain = op.operands(ir).last() == Some(&pointer) && op.attr(ir, "volatile_").is_none();
        // Through the address of a part, anything but that part's own type could reach its neighbours.
        let accessed = stored.or(op.results(ir).first().copied())?.ty(ir);
        let fits = pointer.producer(ir).is_none_or(|address| part_at(ir, address) == Some(accessed));
        (is_plain && fits).then(|| Access { stored, is_address: false, path: SmallVec::new() })
    },
    redirect: |ir, op, pointer| {
        ir.set_operand(op, op.operands(ir).len() - 1, pointer);
        Ok(())
    },
};

/// The type of the part that an address with constant indices points to, within the first value.
fn part_at(ir: &Ir, op: GetelementptrOp) -> Option<Type> {
    let [0, path @ ..] = op.raw_constant_indices(ir) else { return None };
    path.iter().try_fold(op.elem_type(ir), |ty, &index| part_type(ir, ty, index))
}

pub static ADDRESS: SlotUse = SlotUse {
    access: |ir, op, pointer| {
        let op: GetelementptrOp = op.cast(ir)?;
        let slot: AllocaOp = pointer.producer(ir)?;
        part_at(ir, op).filter(|_| slot.elem_type(ir) == op.elem_type(ir))?;
        Some(Access { stored: None, is_address: true, path: op.raw_constant_indices(ir)[1..].into() })
    },
    redirect: |_, _, _| Ok(()),
};
