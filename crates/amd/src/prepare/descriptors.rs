//! Turning tensor descriptors and block pointers into tensors of pointers with masks.
//!
//! Either stands for a few scalars, a [`Window`], which take its place in control flow and among the kernel's
//! arguments. An access to a block at `origin` becomes one to `base + sum((origin[axis] + range) * strides[axis])`,
//! masked along each checked axis by `origin[axis] + range < sizes[axis]`.

use hashbrown::HashMap;
use smalti_ir::{Builder, Dict, Function, Ir, Op, Result, Type, Value, error, limits};
use smalti_std::arith::{self, IntPredicate};
use smalti_triton::tt::{self, DescriptorReduceKind, RmwKind};

use super::prune;
use crate::analysis::links;
use crate::edit::{after, before, resize, splat_like};
use crate::kind::Kind;
use crate::tensors::{self, element, functions, int_attr, operand, result};

/// The scalars that stand for a descriptor or a block pointer.
#[derive(Clone)]
struct Window {
    base: Value,
    /// All three are of `i64`.
    sizes: Vec<Value>,
    strides: Vec<Value>,
    /// Empty for a descriptor, whose accesses bring their own.
    origin: Vec<Value>,
    pads_with_nan: Value,
}

impl Window {
    fn parts(&self) -> Vec<Value> {
        [&[self.base][..], &self.sizes, &self.strides, &self.origin, &[self.pads_with_nan]].concat()
    }

    fn from_parts(parts: &[Value], rank: usize) -> Self {
        let [sizes, strides] = [1, 1 + rank].map(|start| parts[start..start + rank].to_vec());
        let origin = parts[1 + 2 * rank..parts.len() - 1].to_vec();
        let pads_with_nan = parts[parts.len() - 1];
        Self { base: parts[0], sizes, strides, origin, pads_with_nan }
    }
}

/// What the type of a descriptor or of a block pointer says.
struct WindowType {
    /// The shape of the blocks that it reaches.
    shape: Vec<i64>,
    /// The types of [`Window::parts`].
    parts: Vec<Type>,
}

impl WindowType {
    fn of(ir: &Ir, ty: Type) -> Option<Self> {
        let (shape, element, numbers_per_axis) = match tt::TensorDescType::cast(ir, ty) {
            Some(descriptor) => (descriptor.shape(ir), descriptor.element(ir), 2),
            None => {
                let block = tt::pointee(ir, ty)?;
                (block.shape(ir)?, block.element(ir), 3)
            }
        };
        // The elements of a descriptor may have a sign, but those of tensors have none.
        let element = element.as_integer(ir).map_or(element, |(bits, _)| ir.int_type(bits));
        let mut parts = vec![tt::pointer_to(ir, element).ok()?];
        parts.extend(vec![Type::I64; numbers_per_axis * shape.len()]);
        parts.push(Type::I1);
        Some(Self { shape: shape.to_vec(), parts })
    }
}

fn widen_all(b: &mut Builder<'_>, values: &[Value]) -> Result<Vec<Value>> {
    values.iter().map(|&value| resize(b, value, Type::I64)).collect()
}

fn is_nan_padded(ir: &Ir, op: Op) -> bool {
    int_attr(ir, op, "padding") == Some(tt::Padding::Nan.value())
}

#[derive(Default)]
struct Windows(HashMap<Value, Window>);

impl Windows {
    fn of(&mut self, ir: &mut Ir, value: Value) -> Result<Window> {
        if let Some(window) = self.0.get(&value) {
            return Ok(window.clone());
        }
        let WindowType { shape, parts: types } =
            WindowType::of(ir, value.ty(ir)).ok_or_else(|| error!("this is no descriptor"))?;
        if let Some(link) = links::behind(ir, value) {
            let added: Vec<_> = types.iter().filter_map(|&ty| links::add_beside(ir, value, ty)).collect();
            for (index, &output) in link.outputs.iter().enumerate() {
                let parts: Vec<Value> = added.iter().map(|link| link.outputs[index]).collect();
                self.0.insert(output, Window::from_parts(&parts, shape.len()));
            }
            for (index, source) in link.sources(ir).collect::<Vec<_>>().into_iter().enumerate() {
                let parts = limits::with_stack(|| self.of(ir, source))?.parts();
                for (link, part) in added.iter().zip(parts) {
                    links::set_input(ir, link.inputs[index], part);
                }
            }
            return Ok(self.0[&value].clone());
        }
        let op = value.defining_op(ir).ok_or_else(|| error!("a block pointer cannot be an argument of a kernel"))?;
        let parts = limits::with_stack(|| self.parts_from(ir, op, shape.len(), &types))?;
        Ok(self.0.entry(value).or_insert(Window::from_parts(&parts, shape.len())).clone())
    }

    fn parts_from(&mut self, ir: &mut Ir, op: Op, rank: usize, types: &[Type]) -> Result<Vec<Value>> {
        let operands = op.operands(ir).to_vec();
        match Kind::of(ir, op) {
            Kind::MakeTensorDescriptor | Kind::MakeTensorPtr if operands.len() + 1 == types.len() => {
                let pads_with_nan = is_nan_padded(ir, op);
                let b = &mut after(ir, op);
                let flag = arith::constant_of(b, pads_with_nan, Type::I1)?;
                Ok([vec![operands[0]], widen_all(b, &operands[1..])?, vec![flag]].concat())
            }
            Kind::Advance if operands.len() == rank + 1 => {
                let mut window = self.of(ir, operands[0])?;
                let b = &mut after(ir, op);
                for (start, step) in window.origin.iter_mut().zip(widen_all(b, &operands[1..])?) {
                    *start = arith::addi(b, *start, step)?;
                }
                Ok(window.parts())
            }
            Kind::Select => {
                let pairs = self.of(ir, operands[1])?.parts().into_iter().zip(self.of(ir, operands[2])?.parts());
                let b = &mut after(ir, op);
                pairs.map(|(taken, otherwise)| arith::select(b, operands[0], taken, otherwise)).collect()
            }
            Kind::Poison => types.iter().map(|&ty| smalti_std::ub::poison(&mut after(ir, op), ty)).collect(),
            _ => Err(op.error(ir, "is not supported as the source of a descriptor or a block pointer")),
        }
    }

    /// Replaces each descriptor that the host passes by the arguments that Triton's launcher passes for it.
    fn expand_arguments(&mut self, ir: &mut Ir, function: Function) -> Result<Vec<Value>> {
        let Some(entry) = function.body(ir).entry(ir) else { return Ok(Vec::new()) };
        let mut attributes = Vec::new();
        let mut replaced = Vec::new();
        for (index, argument) in entry.arguments(ir).to_vec().into_iter().enumerate() {
            let is_descriptor = tt::TensorDescType::cast(ir, argument.ty(ir)).is_some();
            let (true, Some(WindowType { shape, parts: mut types })) =
                (is_descriptor, WindowType::of(ir, argument.ty(ir)))
            else {
                attributes.push(function.argument_attrs(ir, index));
                continue;
            };
            // The last flag asks for rounding to tf32, which no AMD GPU does while it loads.
            types.push(Type::I1);
            let first = argument.position(ir) + 1;
            let loc = argument.loc(ir);
            let mut parts: Vec<Value> =
                (first..).zip(&types).map(|(at, &ty)| ir.insert_argument(entry, at, ty, loc)).collect();
            attributes.extend(types.iter().map(|_| Dict::EMPTY));
            parts.pop();
            self.0.insert(argument, Window::from_parts(&parts, shape.len()));
            replaced.push(argument);
        }
        if !replaced.is_empty() {
            let kept: Vec<Type> = entry
                .arguments(ir)
                .iter()
                .filter(|value| !replaced.contains(value))
                .map(|value| value.ty(ir))
                .collect();
            function.set_type(ir, ir.function_type(&kept, function.outputs(ir)));
            function.set_argument_attrs(ir, &attributes);
        }
        Ok(replaced)
    }
}

/// `line` along `axis` of a tensor of `shape`.
fn spread(b: &mut Builder<'_>, line: Value, axis: usize, shape: &[i64]) -> Result<Value> {
    let mut value = line;
    let element = element(b, line);
    for new_axis in (0..shape.len()).filter(|&other| other != axis) {
        let mut sizes = tensors::shape(b, value).to_vec();
        sizes.insert(new_axis, 1);
        let ty = b.tensor(&sizes, element);
        value = tt::expand_dims(b, ty, value, new_axis as i64)?;
    }
    let ty = b.tensor(shape, element);
    tt::broadcast(b, ty, value)
}

/// The pointers to the block of `shape` at `origin`, and which of them lie inside along the `checked` axes. An entry
/// of `origin` may also be a tensor with all coordinates.
fn locate(
    b: &mut Builder<'_>,
    window: &Window,
    origin: &[Value],
    shape: &[i64],
    checked: &[i64],
) -> Result<(Value, Option<Value>)> {
    let like = b.tensor(shape, Type::I64);
    let mut pointers = splat_like(b, window.base, like)?;
    let mut mask = None;
    for (axis, &start) in origin.iter().enumerate() {
        let narrow = b.tensor(&shape[axis..=axis], Type::I32);
        let line = b.tensor(&shape[axis..=axis], Type::I64);
        let mut coordinates = start;
        if !tensors::is_tensor(b, start) {
            let steps = tt::make_range(b, narrow, 0, shape[axis])?;
            let steps = resize(b, steps, Type::I64)?;
            let start = splat_like(b, start, line)?;
            coordinates = arith::addi(b, start, steps)?;
        }
        let stride = splat_like(b, window.strides[axis], line)?;
        let size = splat_like(b, window.sizes[axis], line)?;
        let offsets = arith::muli(b, coordinates, stride)?;
        let offsets = spread(b, offsets, axis, shape)?;
        pointers = tt::addptr(b, pointers, offsets)?;
        if checked.contains(&(axis as i64)) {
            // A negative coordinate is a large one without its sign.
            let inside = arith::cmpi(b, IntPredicate::Ult, coordinates, size)?;
            let inside = spread(b, inside, axis, shape)?;
            mask = Some(mask.map_or(Ok(inside), |mask| arith::andi(b, mask, inside))?);
        }
    }
    Ok((pointers, mask))
}

fn reduction_kind(ir: &Ir, op: tt::DescriptorReduceOp) -> Result<RmwKind> {
    let element =
        tt::TensorDescType::cast(ir, op.desc(ir).ty(ir)).map_or(Type::I32, |descriptor| descriptor.element(ir));
    let is_unsigned = matches!(element.as_integer(ir), Some((_, smalti_ir::Signedness::Unsigned)));
    Ok(match (op.kind(ir), element.as_float(ir).is_some()) {
        (DescriptorReduceKind::Add, true) => RmwKind::Fadd,
        (DescriptorReduceKind::Add, false) => RmwKind::Add,
        (DescriptorReduceKind::Min, false) if is_unsigned => RmwKind::Umin,
        (DescriptorReduceKind::Min, false) => RmwKind::Min,
        (DescriptorReduceKind::Max, false) if is_unsigned => RmwKind::Umax,
        (DescriptorReduceKind::Max, false) => RmwKind::Max,
        (DescriptorReduceKind::And, false) => RmwKind::And,
        (DescriptorReduceKind::Or, false) => RmwKind::Or,
        (DescriptorReduceKind::Xor, false) => RmwKind::Xor,
        (kind, _) => {
            return Err(op.error(ir, format!("'{}' of {} is not supported", kind.keyword(), element.brief(ir))));
        }
    })
}

fn rewrite_access(ir: &mut Ir, op: Op, window: &Window, mut shape: Vec<i64>) -> Result<()> {
    let written = operand(ir, op, "src").or_else(|| operand(ir, op, "value"));
    let data_type = written.unwrap_or_else(|| result(ir, op)).ty(ir);
    let reduction = op.cast::<tt::DescriptorReduceOp>(ir).map(|reduce| reduction_kind(ir, reduce)).transpose()?;
    let indices: Vec<Value> = op.operands(ir)[1..].iter().copied().filter(|&value| Some(value) != written).collect();
    let b = &mut before(ir, op);
    // A descriptor checks all axes and knows its padding. With a block pointer, the access says both.
    let (origin, checked, pads_with_nan) = if window.origin.is_empty() {
        (widen_all(b, &indices)?, (0..shape.len() as i64).collect(), window.pads_with_nan)
    } else {
        let checked = op.attr(b, "boundaryCheck").and_then(|axes| axes.as_int_array(b, Type::I32));
        let checked = checked.unwrap_or_default().to_vec();
        let is_nan_padded = is_nan_padded(b, op);
        (window.origin.clone(), checked, arith::constant_of(b, is_nan_padded, Type::I1)?)
    };
    if matches!(Kind::of(b, op), Kind::DescriptorGather | Kind::DescriptorScatter) {
        shape = data_type.shape(b).unwrap_or_default().to_vec();
    }
    if origin.len() != shape.len() {
        return Err(op.error(b, format!("a block of rank {} cannot take {} indices", shape.len(), origin.len())));
    }
    let (pointers, mask) = locate(b, window, &origin, &shape, &checked)?;
    let block_type = data_type.with_shape(b, &shape);
    let Some(written) = written else {
        let mut other = arith::constant_of(b, 0, block_type)?;
        if block_type.element(b).as_float(b).is_some() {
            let nan = arith::constant_of(b, f64::NAN, block_type)?;
            other = arith::select(b, pads_with_nan, nan, other)?;
        }
        let loaded = tt::LoadOp::builder(b, pointers, mask, mask.map(|_| other)).value()?;
        let loaded = tt::reshape(b, data_type, loaded)?;
        return b.replace(op, &[loaded]);
    };
    let written = tt::reshape(b, block_type, written)?;
    if let Some(kind) = reduction {
        tt::AtomicRmwOp::builder(b, kind, pointers, written, mask, tt::MemSemantic::Release, tt::MemScope::Gpu)
            .build()?;
    } else {
        tt::StoreOp::builder(b, pointers, written, mask).build()?;
    }
    b.erase(op)
}

fn may_take_window(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Load
            | Kind::Store
            | Kind::DescriptorLoad
            | Kind::DescriptorStore
            | Kind::DescriptorReduce
            | Kind::DescriptorGather
            | Kind::DescriptorScatter
    )
}

pub fn rewrite_to_pointers(ir: &mut Ir, module: Op) -> Result<()> {
    for function in functions(ir, module) {
        let mut windows = Windows::default();
        let body = function.body(ir);
        let replaced = windows.expand_arguments(ir, function)?;
        for op in body.walk(ir).collect::<Vec<_>>() {
            if !may_take_window(Kind::of(ir, op)) {
                continue;
            }
            let target = op.operands(ir)[0];
            let Some(WindowType { shape, .. }) = WindowType::of(ir, target.ty(ir)) else { continue };
            if op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.encoding(ir).is_some()) {
                return Err(
                    op.error(ir, "descriptors and block pointers are supported in Triton IR, but not in TritonGPU IR")
                );
            }
            let window = windows.of(ir, target).map_err(|error| op.blame(ir, error))?;
            rewrite_access(ir, op, &window, shape).map_err(|error| op.blame(ir, error))?;
        }
        if !windows.0.is_empty()
            && let Some(entry) = body.entry(ir)
        {
            prune(ir, function.into())?;
            let positions: Vec<usize> = replaced.iter().map(|argument| argument.position(ir)).collect();
            ir.erase_arguments(entry, |index| positions.contains(&index))?;
        }
    }
    Ok(())
}
