//! Evaluates Triton IR element by element, from the ops' names. It knows nothing of threads or layouts.

use std::collections::HashMap;

use smalti::ir::FloatFormat;
use smalti::{Ir, Op, Region, Type, Value, arith, tt};

use crate::generator::Given;

/// The elements in row-major order: bits without sign extension, or for a pointer its argument and then its byte.
type Tensor = Vec<u64>;

struct Evaluator<'a> {
    ir: &'a Ir,
    memory: Vec<Given>,
    values: HashMap<Value, Tensor>,
    program: u64,
    has_nan: bool,
}

/// The arguments after the kernel has run, unless it makes a NaN, whose bits are not defined.
pub fn evaluate(ir: &Ir, module: Op, memory: Vec<Given>, programs: u32) -> Option<Vec<Given>> {
    let kernel = module.regions(ir)[0].ops(ir).next()?;
    let argument =
        |(index, given): (u64, &Given)| vec![if let Given::Int(value) = given { *value as u64 } else { index << 32 }];
    let arguments: Vec<Tensor> = (0..).zip(&memory).map(argument).collect();
    let mut evaluator = Evaluator { ir, memory, values: HashMap::new(), program: 0, has_nan: false };
    for program in 0..programs {
        evaluator.program = program.into();
        evaluator.region(kernel.regions(ir)[0], arguments.clone());
    }
    (!evaluator.has_nan).then_some(evaluator.memory)
}

/// The type of elements.
#[derive(Clone, Copy)]
struct Scalar {
    bits: u32,
    format: Option<FloatFormat>,
}

impl Scalar {
    fn of(ir: &Ir, ty: Type) -> Self {
        Self { bits: ty.element(ir).bit_width(ir).unwrap_or(64), format: ty.element(ir).as_float(ir) }
    }

    fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    fn wrap(self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.bits)
    }

    fn number(self, bits: u64) -> f64 {
        match self.format {
            Some(_) if self.bits == 32 => f32::from_bits(bits as u32).into(),
            Some(format) => format.to_f64(bits.into()),
            None => self.signed(bits) as f64,
        }
    }

    fn round(self, value: f64) -> u64 {
        match self.format {
            Some(_) if self.bits == 32 => (value as f32).to_bits().into(),
            Some(format) => format.from_f64(value) as u64,
            None => self.wrap(value as i64 as u64),
        }
    }

    /// An op of arith, or the kind of an atomic, on two elements.
    fn combine(self, name: &str, a: u64, b: u64) -> u64 {
        let (x, y) = (self.signed(a), self.signed(b));
        let float = |compute: fn(f64, f64) -> f64| self.round(compute(self.number(a), self.number(b)));
        self.wrap(match name {
            "addi" | "add" => a.wrapping_add(b),
            "subi" => a.wrapping_sub(b),
            "muli" => a.wrapping_mul(b),
            "andi" | "and" => a & b,
            "ori" | "or" => a | b,
            "xori" | "xor" => a ^ b,
            "maxsi" | "max" => x.max(y) as u64,
            "minsi" | "min" => x.min(y) as u64,
            "maxui" | "umax" => a.max(b),
            "minui" | "umin" => a.min(b),
            "shli" => a << b,
            "shrui" => a >> b,
            "shrsi" => (x >> b) as u64,
            "divui" => a / b,
            "remui" => a % b,
            "divsi" => (x / y) as u64,
            "remsi" => (x % y) as u64,
            "addf" | "fadd" => float(|a, b| a + b),
            "subf" => float(|a, b| a - b),
            "mulf" => float(|a, b| a * b),
            "maximumf" => float(|a, b| std::cmp::max_by(a, b, f64::total_cmp)),
            "minimumf" => float(|a, b| std::cmp::min_by(a, b, f64::total_cmp)),
            "eq" => (a == b).into(),
            "ne" => (a != b).into(),
            "uge" => (a >= b).into(),
            "slt" => (x < y).into(),
            "sgt" => (x > y).into(),
            "olt" => (self.number(a) < self.number(b)).into(),
            "oge" => (self.number(a) >= self.number(b)).into(),
            "une" => (self.number(a) != self.number(b)).into(),
            _ => panic!("the evaluator lacks {name}"),
        })
    }

    fn convert(self, name: &str, bits: u64, to: Self) -> u64 {
        match (name, to.format) {
            ("extsi", _) => to.wrap(self.signed(bits) as u64),
            ("extui" | "trunci", _) => to.wrap(bits),
            ("sitofp", Some(format)) => {
                format.from_integer(self.signed(bits) < 0, self.signed(bits).unsigned_abs().into()) as u64
            }
            ("uitofp", Some(format)) => format.from_integer(false, bits.into()) as u64,
            _ => to.round(self.number(bits)),
        }
    }
}

fn coordinates(shape: &[usize], mut index: usize) -> Vec<usize> {
    let mut all = vec![0; shape.len()];
    for (coordinate, size) in all.iter_mut().zip(shape).rev() {
        (*coordinate, index) = (index % size, index / size);
    }
    all
}

/// The index of an element. An axis of size 1 takes any coordinate.
fn index_of(shape: &[usize], coordinates: &[usize]) -> usize {
    shape.iter().zip(coordinates).fold(0, |index, (size, coordinate)| index * size + coordinate % size)
}

impl Evaluator<'_> {
    fn shape(&self, value: Value) -> Vec<usize> {
        value.ty(self.ir).shape(self.ir).unwrap_or_default().iter().map(|&size| size as usize).collect()
    }

    fn scalar(&self, value: Value) -> Scalar {
        Scalar::of(self.ir, value.ty(self.ir))
    }

    fn int(&self, op: Op, name: &str) -> usize {
        op.attr(self.ir, name).and_then(|attr| attr.as_int(self.ir)).unwrap() as usize
    }

    /// The operands of the region's terminator.
    fn region(&mut self, region: Region, arguments: Vec<Tensor>) -> Vec<Tensor> {
        let ir = self.ir;
        self.values.extend(region.arguments(ir).iter().copied().zip(arguments));
        for op in region.ops(ir) {
            let operands: Vec<Tensor> = op.operands(ir).iter().map(|operand| self.values[operand].clone()).collect();
            if op.next(ir).is_none() {
                return operands;
            }
            let results = self.op(op, operands);
            self.values.extend(op.results(ir).iter().copied().zip(results));
        }
        Vec::new()
    }

    fn op(&mut self, op: Op, mut operands: Vec<Tensor>) -> Vec<Tensor> {
        let (ir, regions) = (self.ir, op.regions(self.ir));
        match op.name(ir) {
            "scf.if" => self.region(regions[1 - operands[0][0] as usize], Vec::new()),
            "scf.for" => {
                let starts = operands.split_off(3);
                (operands[0][0]..operands[1][0])
                    .fold(starts, |carried, counter| self.region(regions[0], [vec![vec![counter]], carried].concat()))
            }
            "tt.reduce" | "tt.scan" => self.combining(op, operands),
            "tt.split" => (0..2).map(|half| operands[0].iter().copied().skip(half).step_by(2).collect()).collect(),
            "tt.load" | "tt.store" | "tt.atomic_rmw" => vec![self.access(op, &operands)],
            "tt.dot" => vec![self.dot(op, &operands)],
            name => {
                let (result, name) = (op.results(ir)[0], name.split_once('.').unwrap().1);
                let tensor =
                    self.rearranged(op, name, &operands).unwrap_or_else(|| self.elementwise(op, name, &operands));
                let scalar = self.scalar(result);
                self.has_nan |=
                    matches!(name, "addf" | "subf" | "mulf") && tensor.iter().any(|&bits| scalar.number(bits).is_nan());
                vec![tensor]
            }
        }
    }

    fn rearranged(&self, op: Op, name: &str, operands: &[Tensor]) -> Option<Tensor> {
        let (ir, shape) = (self.ir, self.shape(op.results(self.ir)[0]));
        let count = shape.iter().product();
        let picked = |place: &dyn Fn(usize, Vec<usize>) -> Vec<usize>| {
            let source = self.shape(op.operands(ir)[0]);
            (0..count).map(|index| operands[0][index_of(&source, &place(index, coordinates(&shape, index)))]).collect()
        };
        Some(match name {
            "get_program_id" => vec![self.program],
            "make_range" => (0..count as u64).collect(),
            "constant" => {
                let value = op.attr(ir, "value")?;
                let bytes =
                    value.as_dense(ir).and_then(|dense| dense.splat_value(ir)).unwrap_or(value).number_bytes(ir)?;
                vec![bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)); count]
            }
            "splat" => vec![operands[0][0]; count],
            "reshape" | "expand_dims" | "bitcast" => operands[0].clone(),
            "join" => (0..count).map(|index| operands[index % 2][index / 2]).collect(),
            "histogram" => {
                let mut bins = vec![0; count];
                operands[0]
                    .iter()
                    .enumerate()
                    .for_each(|(index, &bin)| bins[bin as usize] += operands.get(1).map_or(1, |mask| mask[index]));
                bins
            }
            "broadcast" => picked(&|_, place| place),
            "trans" => {
                let order = op.cast::<tt::TransOp>(ir)?.order(ir);
                picked(&|_, place| {
                    (0..)
                        .take(place.len())
                        .map(|axis| place[order.iter().position(|&from| from == axis).unwrap()])
                        .collect()
                })
            }
            "gather" => picked(&|index, mut place| {
                place[self.int(op, "axis")] = operands[1][index] as usize;
                place
            }),
            _ => return None,
        })
    }

    fn elementwise(&self, op: Op, name: &str, operands: &[Tensor]) -> Tensor {
        let ir = self.ir;
        let (from, to) = (self.scalar(*op.operands(ir).last().unwrap()), self.scalar(op.results(ir)[0]));
        let of_integers = op.cast::<arith::CmpiOp>(ir).map(|compare| compare.predicate(ir).keyword());
        let name =
            of_integers.or(op.cast::<arith::CmpfOp>(ir).map(|compare| compare.predicate(ir).keyword())).unwrap_or(name);
        let size = tt::pointee(ir, op.operands(ir)[0].ty(ir)).map_or(0, |pointee| Scalar::of(ir, pointee).bits / 8);
        let element = |index: usize| match operands {
            [a] => from.convert(name, a[index], to),
            [pointers, offsets] if name == "addptr" => {
                pointers[index].wrapping_add_signed(from.signed(offsets[index]) * i64::from(size))
            }
            [a, b] => from.combine(name, a[index], b[index]),
            [condition, a, b] => [b, a][condition[index] as usize][index],
            _ => panic!("the evaluator lacks {name}"),
        };
        (0..operands[0].len()).map(element).collect()
    }

    fn access(&mut self, op: Op, operands: &[Tensor]) -> Tensor {
        let (ir, is_load) = (self.ir, op.is::<tt::LoadOp>(self.ir));
        let scalar = Scalar::of(ir, tt::pointee(ir, op.operands(ir)[0].ty(ir)).unwrap());
        let (mask, size) = (operands.get(if is_load { 1 } else { 2 }), scalar.bits as usize / 8);
        let kind = op.cast::<tt::AtomicRmwOp>(ir).map(|atomic| atomic.atomic_rmw_op(ir).keyword());
        let element = |(index, &pointer): (usize, &u64)| {
            if mask.is_some_and(|mask| mask[index] == 0) {
                return if is_load { operands[2][index] } else { 0 };
            }
            let Given::Buffer(buffer) = &mut self.memory[(pointer >> 32) as usize] else {
                panic!("this is no pointer")
            };
            let bytes = &mut buffer[pointer as u32 as usize..][..size];
            let old = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            if !is_load {
                let new = kind.map_or(operands[1][index], |kind| scalar.combine(kind, old, operands[1][index]));
                bytes.copy_from_slice(&new.to_le_bytes()[..size]);
            }
            old
        };
        operands[0].iter().enumerate().map(element).collect()
    }

    fn dot(&self, op: Op, operands: &[Tensor]) -> Tensor {
        let values = op.operands(self.ir);
        let [a, b, c] = [0, 1, 2].map(|which| {
            operands[which].iter().map(|&bits| self.scalar(values[which]).number(bits)).collect::<Vec<_>>()
        });
        let (&[.., rows, depth], &[.., columns]) = (&self.shape(values[0])[..], &self.shape(values[1])[..]) else {
            panic!("no matrices")
        };
        let element = |index: usize| {
            let (row, first) = (index / columns, index / (rows * columns) * depth * columns + index % columns);
            (0..depth).fold(c[index], |sum, k| sum + a[row * depth + k] * b[first + k * columns])
        };
        (0..c.len()).map(|index| self.scalar(values[2]).round(element(index))).collect()
    }

    /// Scans in order. A reduction is the last of each scan.
    fn combining(&mut self, op: Op, mut tensors: Vec<Tensor>) -> Vec<Tensor> {
        let (ir, axis, shape) = (self.ir, self.int(op, "axis"), self.shape(op.operands(self.ir)[0]));
        let (size, step) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let is_reversed = op.cast::<tt::ScanOp>(ir).is_some_and(|scan| scan.reverse(ir));
        let firsts: Vec<usize> = (0..tensors[0].len()).filter(|index| index / step % size == 0).collect();
        for &first in &firsts {
            let at = |position: usize| first + step * if is_reversed { size - 1 - position } else { position };
            for position in 1..size {
                let arguments = [position - 1, position]
                    .map(|position| tensors.iter().map(|tensor| vec![tensor[at(position)]]).collect::<Vec<_>>());
                let combined = self.region(op.regions(ir)[0], arguments.concat());
                tensors.iter_mut().zip(combined).for_each(|(tensor, element)| tensor[at(position)] = element[0]);
            }
        }
        if op.is::<tt::ScanOp>(ir) {
            return tensors;
        }
        tensors.iter().map(|tensor| firsts.iter().map(|first| tensor[first + step * (size - 1)]).collect()).collect()
    }
}
