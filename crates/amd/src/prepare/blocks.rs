//! Turning tensor descriptors and block pointers into tensors of pointers with masks.

use hashbrown::HashMap;
use smalti_ir::{Builder, Dict, Function, Ir, Op, Result, Type, Value, error, limits};
use smalti_std::arith::{self, IntPredicate};
use smalti_triton::tt::{self, DescriptorReduceKind, RmwKind};

use super::prune;
use crate::analysis::links;
use crate::tensors::{self, after, all, before, element, int_attr, operand, resize, result, splat_like};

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
        let (origin, pads_with_nan) = (parts[1 + 2 * rank..parts.len() - 1].to_vec(), parts[parts.len() - 1]);
        Self { base: parts[0], sizes, strides, origin, pads_with_nan }
    }
}

/// The shape of the blocks that a value of `ty` reaches, and the types of its parts.
fn anatomy(ir: &Ir, ty: Type) -> Option<(Vec<i64>, Vec<Type>)> {
    let (shape, element, lists) = match tt::TensorDescType::cast(ir, ty) {
        Some(descriptor) => (descriptor.shape(ir), descriptor.element(ir), 2),
        None => tt::pointee(ir, ty).and_then(|block| Some((block.shape(ir)?, block.element(ir), 3)))?,
    };
    let element = element.as_integer(ir).map_or(element, |(bits, _)| ir.int_type(bits));
    let parts = [vec![tt::pointer_to(ir, element).ok()?], vec![Type::I64; lists * shape.len()], vec![Type::I1]];
    Some((shape.to_vec(), parts.concat()))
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
        let (shape, types) = anatomy(ir, value.ty(ir)).ok_or_else(|| error!("this is no descriptor"))?;
        if let Some(link) = links::behind(ir, value) {
            let added: Vec<_> = types.iter().filter_map(|&ty| links::add_beside(ir, value, ty)).collect();
            for (index, &output) in link.outputs.iter().enumerate() {
                let parts: Vec<Value> = added.iter().map(|link| link.outputs[index]).collect();
                self.0.insert(output, Window::from_parts(&parts, shape.len()));
            }
            for (index, source) in link.sources(ir).collect::<Vec<_>>().into_iter().enumerate() {
                let parts = limits::with_stack(|| self.of(ir, source))?.parts();
                added.iter().zip(parts).for_each(|(link, part)| links::set_input(ir, link.inputs[index], part));
            }
            return Ok(self.0[&value].clone());
        }
        let op = value.defining_op(ir).ok_or_else(|| error!("a block pointer cannot be an argument of a kernel"))?;
        let parts = limits::with_stack(|| self.parts_from(ir, op, shape.len(), &types))?;
        Ok(self.0.entry(value).or_insert(Window::from_parts(&parts, shape.len())).clone())
    }

    fn parts_from(&mut self, ir: &mut Ir, op: Op, rank: usize, types: &[Type]) -> Result<Vec<Value>> {
        let operands = op.operands(ir).to_vec();
        match op.name(ir) {
            "tt.make_tensor_descriptor" | "tt.make_tensor_ptr" if operands.len() + 1 == types.len() => {
                let pads_with_nan = is_nan_padded(ir, op);
                let b = &mut after(ir, op);
                let flag = arith::constant_of(b, pads_with_nan, Type::I1)?;
                Ok([vec![operands[0]], widen_all(b, &operands[1..])?, vec![flag]].concat())
            }
            "tt.advance" if operands.len() == rank + 1 => {
                let mut window = self.of(ir, operands[0])?;
                let b = &mut after(ir, op);
                for (start, step) in window.origin.iter_mut().zip(widen_all(b, &operands[1..])?) {
                    *start = arith::addi(b, *start, step)?;
                }
                Ok(window.parts())
            }
            "arith.select" => {
                let pairs = self.of(ir, operands[1])?.parts().into_iter().zip(self.of(ir, operands[2])?.parts());
                let b = &mut after(ir, op);
                pairs.map(|(taken, otherwise)| arith::select(b, operands[0], taken, otherwise)).collect()
            }
            "ub.poison" => types.iter().map(|&ty| smalti_std::ub::poison(&mut after(ir, op), ty)).collect(),
            _ => Err(op.error(ir, "is not supported as the source of a descriptor or a block pointer")),
        }
    }

    /// Replaces each descriptor that the host passes by the arguments that Triton's launcher passes for it.
    fn expand_arguments(&mut self, ir: &mut Ir, function: Function) -> Result<Vec<Value>> {
        let Some(entry) = function.body(ir).entry(ir) else { return Ok(Vec::new()) };
        let (mut attributes, mut replaced) = (Vec::new(), Vec::new());
        for (index, argument) in entry.arguments(ir).to_vec().into_iter().enumerate() {
            let descriptor = tt::TensorDescType::cast(ir, argument.ty(ir)).and_then(|_| anatomy(ir, argument.ty(ir)));
            let Some((shape, mut types)) = descriptor else {
                attributes.push(function.argument_attrs(ir, index));
                continue;
            };
            // The last flag asks for rounding to tf32, which no AMD GPU does while it loads.
            types.push(Type::I1);
            let (first, loc) = (argument.position(ir) + 1, argument.loc(ir));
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
    let (mut value, element) = (line, element(b, line));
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
    let (mut pointers, mut mask) = (splat_like(b, window.base, like)?, None);
    for (axis, &start) in origin.iter().enumerate() {
        let (narrow, line) = (b.tensor(&shape[axis..=axis], Type::I32), b.tensor(&shape[axis..=axis], Type::I64));
        let mut coordinates = start;
        if !tensors::is_tensor(b, start) {
            let steps = tt::make_range(b, narrow, 0, shape[axis])?;
            let (steps, start) = (resize(b, steps, Type::I64)?, splat_like(b, start, line)?);
            coordinates = arith::addi(b, start, steps)?;
        }
        let (stride, size) = (splat_like(b, window.strides[axis], line)?, splat_like(b, window.sizes[axis], line)?);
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
        (DescriptorReduceKind::Min, false) => {
            if is_unsigned {
                RmwKind::Umin
            } else {
                RmwKind::Min
            }
        }
        (DescriptorReduceKind::Max, false) => {
            if is_unsigned {
                RmwKind::Umax
            } else {
                RmwKind::Max
            }
        }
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
    let (origin, checked, pads_with_nan) = match window.origin.is_empty() {
        true => (widen_all(b, &indices)?, (0..shape.len() as i64).collect(), window.pads_with_nan),
        false => {
            let checked = op
                .attr(b, "boundaryCheck")
                .and_then(|axes| axes.as_int_array(b, Type::I32))
                .unwrap_or_default()
                .to_vec();
            let is_nan_padded = is_nan_padded(b, op);
            (window.origin.clone(), checked, arith::constant_of(b, is_nan_padded, Type::I1)?)
        }
    };
    if operand(b, op, "x_offsets").is_some() {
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
    match reduction {
        Some(kind) => drop(
            tt::AtomicRmwOp::builder(b, kind, pointers, written, mask, tt::MemSemantic::Release, tt::MemScope::Gpu)
                .build()?,
        ),
        None => drop(tt::StoreOp::builder(b, pointers, written, mask).build()?),
    }
    b.erase(op)
}

pub fn rewrite_to_pointers(ir: &mut Ir, module: Op) -> Result<()> {
    for function in all::<tt::FuncOp>(ir, module).into_iter().filter_map(|op| Function::of(ir, op)).collect::<Vec<_>>()
    {
        let (mut windows, body) = (Windows::default(), function.body(ir));
        let replaced = windows.expand_arguments(ir, function)?;
        for op in body.walk(ir).collect::<Vec<_>>() {
            let is_access = op.name(ir).starts_with("tt.descriptor_") || matches!(op.name(ir), "tt.load" | "tt.store");
            let Some(&target) = op.operands(ir).first().filter(|_| is_access) else { continue };
            let Some((shape, _)) = anatomy(ir, target.ty(ir)) else { continue };
            if op.operand_types(ir).chain(op.result_types(ir)).any(|ty| ty.encoding(ir).is_some()) {
                return Err(
                    op.error(ir, "descriptors and block pointers are supported in Triton IR, but not in TritonGPU IR")
                );
            }
            windows
                .of(ir, target)
                .and_then(|window| rewrite_access(ir, op, &window, shape))
                .map_err(|error| op.blame(ir, error))?;
        }
        if let Some(entry) = body.entry(ir).filter(|_| !windows.0.is_empty()) {
            prune(ir, function.into())?;
            let positions: Vec<usize> = replaced.iter().map(|argument| argument.position(ir)).collect();
            ir.erase_arguments(entry, |index| positions.contains(&index))?;
        }
    }
    Ok(())
}
