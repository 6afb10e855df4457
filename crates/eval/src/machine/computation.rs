//! A region as a function of scalars: the body of a reduction, the comparator of a sort, and their like.
//!
//! Such a region runs once for each element. Nearly always it is a few elementwise ops, which become a list of kernels
//! over registers. Any other is run as a block, with a tensor for every value, which is far slower.

use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Block, Ir, Region, Result, Value, ensure};
use smalti_stablehlo::stablehlo::{ConstantOp, OpKind};

use super::{Datum, Device, Machine};
use crate::element::{Bits, Element};
use crate::quantized::is_quantized;
use crate::scalar::{self, Kernel};
use crate::tensor::Tensor;

/// One element of each of several tensors.
pub(crate) type Scalars = SmallVec<[Bits; 2]>;

pub(crate) struct Computation<'m, 'a> {
    machine: &'m mut Machine<'a>,
    device: &'m mut Device,
    region: Region,
    registers: Option<Registers>,
}

impl<'m, 'a> Computation<'m, 'a> {
    pub fn new(machine: &'m mut Machine<'a>, device: &'m mut Device, region: Region) -> Result<Self> {
        let ir = machine.ir;
        let block = machine.schedule(region)?.block;
        let returned = block.last_op(ir).map_or(&[][..], |terminator| terminator.operands(ir));
        let is_scalar = |value: &Value| value.ty(ir).rank(ir).unwrap_or(0) == 0;
        ensure!(block.arguments(ir).iter().chain(returned).all(is_scalar), "only a region of scalars can be evaluated");
        let registers = Registers::compile(ir, device, block);
        Ok(Self { machine, device, region, registers })
    }

    #[inline]
    pub fn apply(&mut self, arguments: impl IntoIterator<Item = Bits>) -> Result<Scalars> {
        match &mut self.registers {
            Some(registers) => Ok(registers.apply(arguments)),
            None => self.run_as_block(arguments.into_iter().collect()),
        }
    }

    /// Whether a predicate holds.
    pub fn holds(&mut self, arguments: impl IntoIterator<Item = Bits>) -> Result<bool> {
        Ok(self.apply(arguments)?[0] != 0)
    }

    fn run_as_block(&mut self, arguments: Vec<Bits>) -> Result<Scalars> {
        let ir = self.machine.ir;
        let wrap = |(value, bits): (&Value, Bits)| {
            Tensor::filled(Element::of(ir, value.ty(ir))?, &[], bits).map(Datum::Tensor)
        };
        let arguments = self.region.arguments(ir).iter().zip(arguments).map(wrap).collect::<Result<_>>()?;
        let results = self.machine.run(self.region, &mut [self.device], vec![arguments])?;
        results[0].iter().map(|result| Ok(result.tensor()?.bits(0))).collect()
    }
}

/// A block of elementwise ops on scalars. Its arguments are in the first registers.
#[derive(Default)]
struct Registers {
    values: Vec<Bits>,
    steps: Vec<Step>,
    results: Vec<usize>,
}

struct Step {
    kernel: Kernel,
    operands: [usize; 3],
    result: usize,
}

impl Registers {
    /// `None` if the block has anything but constants and elementwise ops on plain scalars.
    fn compile(ir: &Ir, device: &Device, block: Block) -> Option<Self> {
        let mut registers = Self::default();
        let mut numbers: HashMap<Value, usize> = HashMap::new();
        for &argument in block.arguments(ir) {
            numbers.insert(argument, registers.allocate(Element::ZERO));
        }
        let is_plain_scalar = |ty: smalti_ir::Type| ty.rank(ir) == Some(0) && !is_quantized(ir, ty);
        for op in block.ops(ir) {
            if !op.operand_types(ir).chain(op.result_types(ir)).all(is_plain_scalar) {
                return None;
            }
            let mut operands = Vec::new();
            for operand in op.operands(ir) {
                // A value from outside the block is a constant here.
                let number = match numbers.get(operand) {
                    Some(&number) => number,
                    None => registers.allocate(device.values.get(operand)?.tensor().ok()?.bits(0)),
                };
                operands.push(number);
            }
            if Some(op) == block.last_op(ir) {
                registers.results = operands;
            } else if let Some(constant) = op.cast::<ConstantOp>(ir) {
                let value = Tensor::from_attr(ir, constant.value(ir)).ok()?;
                numbers.insert(constant.output(ir), registers.allocate(value.bits(0)));
            } else {
                let kind = OpKind::of(ir, op).filter(|&kind| scalar::is_elementwise(kind))?;
                let kernel = scalar::kernel(ir, op, kind).ok()?;
                let result = registers.allocate(Element::ZERO);
                operands.resize(3, 0);
                registers.steps.push(Step { kernel, operands: operands.try_into().ok()?, result });
                numbers.insert(op.results(ir)[0], result);
            }
        }
        Some(registers)
    }

    fn allocate(&mut self, bits: Bits) -> usize {
        self.values.push(bits);
        self.values.len() - 1
    }

    #[inline]
    fn apply(&mut self, arguments: impl IntoIterator<Item = Bits>) -> Scalars {
        for (register, argument) in self.values.iter_mut().zip(arguments) {
            *register = argument;
        }
        for step in &self.steps {
            self.values[step.result] = (step.kernel)(step.operands.map(|number| self.values[number]));
        }
        self.results.iter().map(|&number| self.values[number]).collect()
    }
}
