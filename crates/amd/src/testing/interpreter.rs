//! Runs a kernel of integers and pointers on concrete numbers. It shares no logic with the compiler.
//!
//! Memory is never written: a load gives a hash of its address, and a store is only noted.

use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::HashMap;
use smalti_ir::{Block, Ir, Op, Value};
use smalti_std::arith::{self, IntPredicate, OpKind as Arith};
use smalti_std::{cf, scf, ub};
use smalti_triton::tt::{self, OpKind as Tt};
use smalti_triton::ttg;

/// The elements in row-major order, read with their sign. `None` if any of them is poison.
pub type Tensor = Option<Rc<[i128]>>;

/// Whether an op promises that its exact result fits its type, and that a divisor is positive. It gives poison
/// otherwise.
pub type Promise = fn(&Ir, Op) -> bool;

/// What a kernel has done.
#[derive(Default)]
pub struct Trace {
    /// Each value, each time that it is defined.
    pub definitions: Vec<(Value, Tensor)>,
    /// Each operand, each time that its op runs.
    pub uses: Vec<(Op, Value, Tensor)>,
    pub loaded_addresses: BTreeSet<i128>,
    pub stored: Vec<Tensor>,
}

/// `None` if the kernel branches on poison, breaks an assumption or overflows the counter of a loop.
pub fn run(ir: &Ir, module: Op, arguments: &[i128], program_id: i128, promise: Promise) -> Option<Trace> {
    let function = module.children(ir).next().unwrap();
    let body = function.regions(ir)[0].entry(ir).unwrap();
    let numbers = arguments.iter().copied().chain(std::iter::repeat(0));
    let scalar = |(&value, number)| Some([wrap(number, bits(ir, value))].into());
    let arguments: Vec<Tensor> = body.arguments(ir).iter().zip(numbers).map(scalar).collect();
    let mut interpreter = Interpreter { ir, program_id, promise, values: HashMap::new(), trace: Trace::default() };
    interpreter.function_body(body, arguments)?;
    Some(interpreter.trace)
}

/// The width of the elements of `value`.
pub fn bits(ir: &Ir, value: Value) -> u32 {
    value.ty(ir).element(ir).bit_width(ir).unwrap_or(64)
}

/// The bytes of the pointee of `value`, or 1 for integers.
pub fn pointee_bytes(ir: &Ir, value: Value) -> i128 {
    tt::pointee(ir, value.ty(ir)).map_or(1, |pointee| (pointee.bit_width(ir).unwrap() / 8).into())
}

pub fn sizes(ir: &Ir, value: Value) -> Vec<usize> {
    value.ty(ir).shape(ir).unwrap_or(&[1]).iter().map(|&size| size as usize).collect()
}

/// The low `bits` of `number`, with a sign.
pub fn wrap(number: i128, bits: u32) -> i128 {
    number << (128 - bits) >> (128 - bits)
}

pub fn unsigned(number: i128, bits: u32) -> i128 {
    number & ((1 << bits) - 1)
}

struct Interpreter<'a> {
    ir: &'a Ir,
    program_id: i128,
    promise: Promise,
    values: HashMap<Value, Tensor>,
    trace: Trace,
}

fn scalar(tensor: &Tensor) -> Option<i128> {
    Some(tensor.as_ref()?[0])
}

impl Interpreter<'_> {
    fn define(&mut self, values: &[Value], tensors: Vec<Tensor>) {
        for (&value, tensor) in values.iter().zip(tensors) {
            self.trace.definitions.push((value, tensor.clone()));
            self.values.insert(value, tensor);
        }
    }

    fn function_body(&mut self, mut block: Block, mut arguments: Vec<Tensor>) -> Option<()> {
        loop {
            arguments = self.block(block, arguments)?;
            let end = block.last_op(self.ir).unwrap();
            let mut successor = 0;
            if let Some(branch) = end.cast::<cf::CondBranchOp>(self.ir) {
                successor = usize::from(scalar(&arguments.remove(0))? == 0);
                let if_false = arguments.split_off(branch.true_dest_operands(self.ir).len());
                if successor == 1 {
                    arguments = if_false;
                }
            }
            let Some(&next) = end.successors(self.ir).get(successor) else { return Some(()) };
            block = next;
        }
    }

    /// Gives the operands of the terminator.
    fn block(&mut self, block: Block, arguments: Vec<Tensor>) -> Option<Vec<Tensor>> {
        let ir = self.ir;
        self.define(block.arguments(ir), arguments);
        for op in block.ops(ir) {
            let operands: Vec<Tensor> = op.operands(ir).iter().map(|value| self.values[value].clone()).collect();
            self.trace.uses.extend(op.operands(ir).iter().zip(&operands).map(|(&value, it)| (op, value, it.clone())));
            if op.next(ir).is_none() {
                return Some(operands);
            }
            let results = self.op(op, operands)?;
            self.define(op.results(ir), results);
        }
        unreachable!("a block has a terminator")
    }

    fn op(&mut self, op: Op, operands: Vec<Tensor>) -> Option<Vec<Tensor>> {
        let ir = self.ir;
        let blocks: Vec<Block> = op.regions(ir).iter().filter_map(|region| region.entry(ir)).collect();
        match scf::OpKind::of(ir, op) {
            Some(scf::OpKind::If) => match blocks.get(usize::from(scalar(&operands[0])? == 0)) {
                Some(&arm) => self.block(arm, Vec::new()),
                None => Some(Vec::new()),
            },
            Some(scf::OpKind::For) => self.for_loop(op.cast(ir).unwrap(), blocks[0], &operands),
            Some(scf::OpKind::While) => {
                let mut carried = operands;
                loop {
                    let mut tested = self.block(blocks[0], carried)?;
                    if scalar(&tested.remove(0))? == 0 {
                        return Some(tested);
                    }
                    carried = self.block(blocks[1], tested)?;
                }
            }
            _ if op.is::<smalti_gpu::llvm::IntrAssumeOp>(ir) => (scalar(&operands[0])? != 0).then(Vec::new),
            _ if op.is::<tt::StoreOp>(ir) => {
                self.trace.stored.push(operands[1].clone());
                Some(Vec::new())
            }
            _ if op.is::<arith::SelectOp>(ir) && !op.operands(ir)[0].ty(ir).is_tensor(ir) => {
                let chosen = scalar(&operands[0]).map(|condition| if condition != 0 { 1 } else { 2 });
                Some(vec![chosen.and_then(|index| operands[index].clone())])
            }
            _ => Some(vec![self.tensor(op, operands)]),
        }
    }

    fn for_loop(&mut self, op: scf::ForOp, body: Block, operands: &[Tensor]) -> Option<Vec<Tensor>> {
        let is_unsigned = op.unsigned_cmp(self.ir);
        let read = |number: i128| if is_unsigned { unsigned(number, 32) } else { number };
        let mut counter = read(scalar(&operands[0])?);
        let end = read(scalar(&operands[1])?);
        let mut carried = operands[3..].to_vec();
        while counter < end {
            let seen = wrap(counter, 32);
            if seen != counter && (self.promise)(self.ir, *op) {
                return None;
            }
            carried.insert(0, Some([seen].into()));
            carried = self.block(body, carried)?;
            counter += scalar(&operands[2])?;
            if read(wrap(counter, 32)) != counter {
                return None;
            }
        }
        Some(carried)
    }

    /// The only result of `op`.
    fn tensor(&mut self, op: Op, operands: Vec<Tensor>) -> Tensor {
        let ir = self.ir;
        if op.is::<ub::PoisonOp>(ir) {
            return None;
        }
        let operands: Vec<Rc<[i128]>> = operands.into_iter().collect::<Option<_>>()?;
        let result = op.results(ir)[0];
        let is_promised = (self.promise)(ir, op);
        let mut elements = Vec::new();
        for index in 0..sizes(ir, result).iter().product() {
            let exact = self.element(op, &operands, index)?;
            let wrapped = wrap(exact, bits(ir, result));
            let has_negative_divisor = op.is::<arith::DivsiOp>(ir) && operands[1][index] < 0;
            if is_promised && (wrapped != exact || has_negative_divisor) {
                return None;
            }
            elements.push(wrapped);
        }
        Some(elements.into())
    }

    /// The element at `index` of the result, before it wraps around.
    fn element(&mut self, op: Op, operands: &[Rc<[i128]>], index: usize) -> Option<i128> {
        let ir = self.ir;
        let operand = |position: usize| operands[position][index];
        if let Some(kind) = Arith::of(ir, op) {
            return arithmetic(ir, op, kind, operand);
        }
        if op.is::<ttg::ConvertLayoutOp>(ir) {
            return Some(operand(0));
        }
        let columns = *sizes(ir, op.results(ir)[0]).last().unwrap();
        let row = index / columns;
        let column = index % columns;
        Some(match Tt::of(ir, op).unwrap() {
            Tt::GetProgramId => self.program_id,
            Tt::MakeRange => i128::from(op.cast::<tt::MakeRangeOp>(ir).unwrap().start(ir)) + index as i128,
            Tt::Splat => operands[0][0],
            Tt::ExpandDims | Tt::Reshape | Tt::Bitcast | Tt::IntToPtr | Tt::PtrToInt => operand(0),
            Tt::Broadcast => {
                let from = sizes(ir, op.operands(ir)[0]);
                operands[0][row % from[0] * from[1] + column % from[1]]
            }
            Tt::Trans => operands[0][column * sizes(ir, op.operands(ir)[0])[1] + row],
            Tt::AddPtr => operand(0) + operand(1) * pointee_bytes(ir, op.results(ir)[0]),
            Tt::Load if operands.len() == 1 || operand(1) != 0 => {
                self.trace.loaded_addresses.insert(operand(0));
                fastrand::Rng::with_seed(operand(0) as u64).i128(-100..100)
            }
            Tt::Load => operands.get(2)?[index],
            kind => panic!("{kind:?} cannot be interpreted"),
        })
    }
}

fn arithmetic(ir: &Ir, op: Op, kind: Arith, operand: impl Fn(usize) -> i128) -> Option<i128> {
    if let Some(constant) = op.cast::<arith::ConstantOp>(ir) {
        let literal = constant.value(ir);
        let number = literal.as_dense(ir).map_or(literal, |dense| dense.splat_value(ir).unwrap());
        return Some(number.as_bool().map_or_else(|| number.as_int(ir).unwrap().into(), |is_set| -i128::from(is_set)));
    }
    let bits = bits(ir, op.operands(ir)[0]);
    let a = operand(0);
    let unsigned_a = unsigned(a, bits);
    match kind {
        Arith::Extsi | Arith::Trunci => return Some(a),
        Arith::Extui => return Some(unsigned_a),
        Arith::Select => return Some(if a != 0 { operand(1) } else { operand(2) }),
        _ => {}
    }
    let b = operand(1);
    let unsigned_b = unsigned(b, bits);
    let shift = (unsigned_b < bits.into()).then_some(unsigned_b);
    Some(match kind {
        Arith::Addi => a + b,
        Arith::Subi => a - b,
        Arith::Muli => a * b,
        Arith::Divsi => a.checked_div(b).filter(|&quotient| wrap(quotient, bits) == quotient)?,
        Arith::Remsi => a.checked_rem(b)?,
        Arith::Divui => unsigned_a.checked_div(unsigned_b)?,
        Arith::Remui => unsigned_a.checked_rem(unsigned_b)?,
        Arith::Andi => a & b,
        Arith::Ori => a | b,
        Arith::Xori => a ^ b,
        Arith::Shli => a << shift?,
        Arith::Shrsi => a >> shift?,
        Arith::Shrui => unsigned_a >> shift?,
        Arith::Minsi => a.min(b),
        Arith::Maxsi => a.max(b),
        Arith::Minui => unsigned_a.min(unsigned_b),
        Arith::Maxui => unsigned_a.max(unsigned_b),
        Arith::Cmpi => i128::from(match op.cast::<arith::CmpiOp>(ir).unwrap().predicate(ir) {
            IntPredicate::Eq => a == b,
            IntPredicate::Ne => a != b,
            IntPredicate::Slt => a < b,
            IntPredicate::Sle => a <= b,
            IntPredicate::Sgt => a > b,
            IntPredicate::Sge => a >= b,
            IntPredicate::Ult => unsigned_a < unsigned_b,
            IntPredicate::Ule => unsigned_a <= unsigned_b,
            IntPredicate::Ugt => unsigned_a > unsigned_b,
            IntPredicate::Uge => unsigned_a >= unsigned_b,
            predicate => panic!("{predicate:?} cannot be interpreted"),
        }),
        _ => panic!("{kind:?} cannot be interpreted"),
    })
}
