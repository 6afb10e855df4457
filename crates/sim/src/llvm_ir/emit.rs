//! Values, and the making of steps from functions on single lanes.

use smalti_ir::{Result, ensure, error};

use super::program::Move;
use super::{Action, Decoder, Step};
use crate::llvm_ir::text::Type;
use crate::llvm_ir::wave::{Register, Wave};
use crate::machine::{Lanes, Machine};

/// One leaf of a value, in every lane. Bits beyond its width are zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Leaf {
    Constant(u64),
    Register(Register),
}

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub leaves: Vec<Leaf>,
}

/// Registers that steps write, one for each leaf of `ty`.
#[derive(Clone)]
pub struct Variable {
    pub ty: Type,
    pub registers: Vec<Register>,
}

impl Variable {
    pub fn value(&self) -> Value {
        Value { ty: self.ty.clone(), leaves: self.registers.iter().copied().map(Leaf::Register).collect() }
    }
}

impl Value {
    pub const VOID: Self = Self { ty: Type::Void, leaves: Vec::new() };

    pub fn scalar(ty: Type, leaf: Leaf) -> Self {
        Self { ty, leaves: vec![leaf] }
    }

    /// The only leaf of a scalar.
    pub fn leaf(&self) -> Result<Leaf> {
        if let [leaf] = self.leaves[..] { Ok(leaf) } else { Err(error!("expected a scalar of up to 64 bits")) }
    }

    pub fn constant(&self) -> Result<u64> {
        if let Leaf::Constant(value) = self.leaf()? { Ok(value) } else { Err(error!("expected a constant")) }
    }

    pub fn check_type(&self, wanted: &Type) -> Result<()> {
        ensure!(self.ty == *wanted, "the types of this instruction do not agree");
        Ok(())
    }
}

impl Decoder<'_> {
    pub fn new_register(&mut self) -> Register {
        self.program.registers = self.program.registers.saturating_add(1);
        self.program.registers - 1
    }

    /// Allocates the registers for a value of `ty`.
    pub fn new_variable(&mut self, ty: &Type) -> Result<Variable> {
        let registers = ty.leaf_layouts()?.iter().map(|_| self.new_register()).collect();
        Ok(Variable { ty: ty.clone(), registers })
    }

    /// The register that holds a leaf. Each constant has one.
    pub fn register(&mut self, leaf: Leaf) -> Register {
        match leaf {
            Leaf::Register(register) => register,
            Leaf::Constant(value) => self.constant_registers.get(&value).copied().unwrap_or_else(|| {
                let register = self.new_register();
                self.program.constants.push((register, value));
                self.constant_registers.insert(value, register);
                register
            }),
        }
    }

    pub fn registers(&mut self, leaves: &[Leaf]) -> Vec<Register> {
        leaves.iter().map(|&leaf| self.register(leaf)).collect()
    }

    pub fn emit_action(&mut self, action: Action) {
        self.steps.push(Step { line: self.line, action });
    }

    /// Appends a step to the present block.
    pub fn emit(&mut self, run: impl Fn(&mut Wave, &mut Machine<'_>) -> Result<()> + Send + Sync + 'static) {
        self.emit_action(Action::Run(Box::new(run)));
    }

    /// A leaf that `compute` fills for all lanes at once.
    pub fn emit_wave_op(&mut self, compute: impl Fn(&Wave, &mut Lanes) + Send + Sync + 'static) -> Leaf {
        let result = self.new_register();
        self.emit(move |wave, _| {
            let mut lanes = [0; 64];
            compute(wave, &mut lanes);
            wave.write(result, &lanes);
            Ok(())
        });
        Leaf::Register(result)
    }

    /// A row that is `compute` of these leaves, lane by lane.
    pub fn lanewise<const N: usize>(
        &mut self,
        leaves: [Leaf; N],
        compute: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Leaf {
        let constants = leaves.map(|leaf| if let Leaf::Constant(value) = leaf { Some(value) } else { None });
        if !constants.contains(&None) {
            return Leaf::Constant(compute(constants.map(Option::unwrap_or_default)));
        }
        let registers = leaves.map(|leaf| self.register(leaf));
        self.emit_wave_op(move |wave, lanes| {
            let operands = registers.map(|register| wave.lanes(register));
            for (lane, result) in lanes[..wave.size].iter_mut().enumerate() {
                *result = compute(std::array::from_fn(|operand| operands[operand][lane]));
            }
        })
    }

    /// [`lanewise`](Self::lanewise) on each leaf of values that have as many, and as the result has.
    pub fn elementwise<const N: usize>(
        &mut self,
        ty: &Type,
        values: [&Value; N],
        compute: impl Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static,
    ) -> Result<Value> {
        let count = ty.leaf_count() as usize;
        ensure!(values.iter().all(|value| value.leaves.len() == count), "the types of this instruction do not agree");
        let leaves = (0..count).map(|index| self.lanewise(values.map(|value| value.leaves[index]), compute));
        Ok(Value { leaves: leaves.collect(), ty: ty.clone() })
    }

    /// The moves that give `variable` this value.
    pub fn moves(&mut self, variable: &Variable, value: &Value) -> Vec<Move> {
        let sources = self.registers(&value.leaves);
        variable.registers.iter().zip(sources).map(|(&to, from)| Move { to, from }).collect()
    }

    /// Appends a step that gives `variable` this value.
    pub fn assign(&mut self, variable: &Variable, value: &Value) -> Result<()> {
        value.check_type(&variable.ty)?;
        let moves = self.moves(variable, value);
        self.emit(move |wave, _| {
            wave.copy(&moves);
            Ok(())
        });
        Ok(())
    }
}
