//! Values, and the making of steps from functions on single lanes.

use smalti_ir::{Result, ensure, error};

use super::{Action, Decoder, Step};
use crate::decode::wave::{Register, Wave};
use crate::machine::{Lanes, Machine};
use crate::text::Type;

/// One leaf of a value, in every lane. Bits beyond its width are zero.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Row {
    Constant(u64),
    Register(Register),
}

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub rows: Vec<Row>,
}

impl Value {
    pub const VOID: Self = Self { ty: Type::Void, rows: Vec::new() };

    pub fn scalar(ty: Type, row: Row) -> Self {
        Self { ty, rows: vec![row] }
    }

    pub fn row(&self) -> Result<Row> {
        if let [row] = self.rows[..] { Ok(row) } else { Err(error!("expected a scalar of up to 64 bits")) }
    }

    pub fn constant(&self) -> Result<u64> {
        if let Row::Constant(value) = self.row()? { Ok(value) } else { Err(error!("expected a constant")) }
    }

    pub fn check_type(&self, wanted: &Type) -> Result<()> {
        ensure!(self.ty == *wanted, "the types of this instruction do not agree");
        Ok(())
    }
}

impl Decoder<'_> {
    pub fn fresh(&mut self) -> Register {
        self.program.registers = self.program.registers.saturating_add(1);
        self.program.registers - 1
    }

    /// A value in new registers, and those.
    pub fn fresh_value(&mut self, ty: &Type) -> Result<(Value, Vec<Register>)> {
        let registers: Vec<Register> = ty.leaves()?.iter().map(|_| self.fresh()).collect();
        Ok((Value { ty: ty.clone(), rows: registers.iter().copied().map(Row::Register).collect() }, registers))
    }

    /// The register that holds a row. Each constant has one.
    pub fn register(&mut self, row: Row) -> Register {
        match row {
            Row::Register(register) => register,
            Row::Constant(value) => self.constant_registers.get(&value).copied().unwrap_or_else(|| {
                let register = self.fresh();
                self.program.constants.push((register, value));
                self.constant_registers.insert(value, register);
                register
            }),
        }
    }

    pub fn registers(&mut self, rows: &[Row]) -> Vec<Register> {
        rows.iter().map(|&row| self.register(row)).collect()
    }

    pub fn act(&mut self, action: Action) {
        self.steps.push(Step { line: self.line, action });
    }

    pub fn step(&mut self, run: impl Fn(&mut Wave, &mut Machine<'_>) -> Result<()> + Send + Sync + 'static) {
        self.act(Action::Run(Box::new(run)));
    }

    /// A row that `compute` fills for all lanes at once.
    pub fn across(&mut self, compute: impl Fn(&Wave, &mut Lanes) + Send + Sync + 'static) -> Row {
        let result = self.fresh();
        self.step(move |wave, _| {
            let mut lanes = [0; 64];
            compute(wave, &mut lanes);
            wave.write(result, &lanes);
            Ok(())
        });
        Row::Register(result)
    }

    /// A row that is `compute` of these rows, lane by lane.
    pub fn map<const N: usize>(
        &mut self,
        rows: [Row; N],
        compute: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Row {
        if rows.iter().all(|row| matches!(row, Row::Constant(_))) {
            return Row::Constant(compute(rows.map(|row| if let Row::Constant(value) = row { value } else { 0 })));
        }
        let registers = rows.map(|row| self.register(row));
        self.across(move |wave, lanes| {
            let rows = registers.map(|register| wave.row(register));
            for (lane, result) in lanes[..wave.size].iter_mut().enumerate() {
                *result = compute(std::array::from_fn(|operand| rows[operand][lane]));
            }
        })
    }

    /// [`map`](Self::map) on each leaf of values that have as many, and as the result has.
    pub fn each<const N: usize>(
        &mut self,
        ty: &Type,
        values: [&Value; N],
        compute: impl Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static,
    ) -> Result<Value> {
        let count = ty.leaf_count() as usize;
        ensure!(values.iter().all(|value| value.rows.len() == count), "the types of this instruction do not agree");
        let rows = (0..count).map(|leaf| self.map(values.map(|value| value.rows[leaf]), compute));
        Ok(Value { rows: rows.collect(), ty: ty.clone() })
    }

    /// The moves from `value` into `targets`.
    pub(super) fn moves(&mut self, targets: &[Register], value: &Value) -> Vec<(Register, Register)> {
        targets.iter().copied().zip(self.registers(&value.rows)).collect()
    }

    pub(super) fn copy(&mut self, targets: &[Register], value: &Value) {
        let moves = self.moves(targets, value);
        self.step(move |wave, _| {
            wave.copy(&moves);
            Ok(())
        });
    }
}
