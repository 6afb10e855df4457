//! The intrinsics for MFMA and WMMA.

use smalti_ir::{Result, bail, ensure, error};

use super::Call;
use crate::arch::Arch;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::wave::{Register, Wave};
use crate::llvm_ir::{Decoder, Leaf, Value};
use crate::matrices::{Broadcast, Element, Factor, MIXED_FORMATS, Mma, Name, Operand};

/// Where A or B is.
struct Input {
    factor: Factor,
    /// A register for each element that a lane holds.
    registers: Vec<Register>,
    /// The register and the byte in it that hold the exponent of the scale.
    scale: Option<(Register, u64)>,
}

/// An instruction with the registers of its operands and results.
struct Multiplication {
    mma: Mma,
    inputs: [Input; 2],
    clamps: bool,
    addends: Vec<Register>,
    results: Vec<Register>,
}

impl Multiplication {
    fn run(&self, wave: &mut Wave) -> Result<()> {
        let numbers = |registers: &[Register], element: Element| -> Vec<f64> {
            registers.iter().flat_map(|&register| wave.lanes(register)).map(|&bits| element.decode(bits)).collect()
        };
        let values = self.inputs.each_ref().map(|input| numbers(&input.registers, input.factor.element));
        let exponents = |(register, byte): (Register, u64)| {
            std::array::from_fn(|lane| (wave.get(register, lane) >> (8 * byte)) as u8)
        };
        let operands =
            [0, 1].map(|which| Operand { values: &values[which], scales: self.inputs[which].scale.map(exponents) });
        let mut sums = numbers(&self.addends, self.mma.sum);
        self.mma.accumulate(operands, &mut sums, wave.active, wave.status.index)?;
        for (&register, sums) in self.results.iter().zip(sums.chunks_exact(wave.size)) {
            for (lane, &sum) in sums.iter().enumerate() {
                wave.set(register, lane, self.mma.sum.encode(sum, self.clamps));
            }
        }
        Ok(())
    }
}

impl Decoder<'_> {
    pub(super) fn matrix_intrinsic(&mut self, call: &Call<'_>) -> Result<Option<Value>> {
        let arch = self.arch();
        let prefixes = ["amdgcn.mfma.scale.", "amdgcn.mfma.", "amdgcn.wmma."];
        let Some(name) = prefixes.iter().find_map(|prefix| call.name.strip_prefix(prefix)).and_then(Name::parse) else {
            return Ok(None);
        };
        call.require(arch, arch.is_rdna() == call.name.starts_with("amdgcn.wmma"))?;
        if arch.is_rdna() { self.wmma(call, &name) } else { self.mfma(call, &name) }.map(Some)
    }

    fn element(&self, call: &Call<'_>, name: &str) -> Result<Element> {
        Element::named(self.arch(), name)
            .ok_or_else(|| error!("{} does not have llvm.{}", self.arch().name(), call.name))
    }

    fn input(&mut self, value: &Value, factor: Factor) -> Result<Input> {
        let bits = factor.element.bits();
        let is_large_enough = value.ty.stored_size() * 8 >= u64::from(bits) * factor.count as u64;
        ensure!(factor.count > 0 && is_large_enough, "an operand is too small for this instruction");
        let elements = self.extract_bits(value, 0, &Type::Vector(factor.count as u32, Type::Int(bits).into()))?;
        Ok(Input { factor, registers: self.registers(&elements.leaves), scale: None })
    }

    fn mfma(&mut self, call: &Call<'_>, name: &Name<'_>) -> Result<Value> {
        let &Name { size, depth, types, .. } = name;
        let [a, b, addend] = call.values()?;
        let arch = self.arch();
        let sum = self.element(call, name.sum)?;
        // The name does not give the number of blocks, but the size of C does.
        let blocks = addend.leaves.len() * 64 / (size * size);
        let count = depth * size * blocks / 64;
        ensure!(
            count > 0 && addend.leaves.len() * 64 == blocks * size * size,
            "the operands do not fit this instruction"
        );
        let mut broadcast = Broadcast::default();
        let inputs = if types[0] == "f8f6f4" {
            call.require(arch, arch == Arch::Gfx950 && count == 32 && blocks == 1)?;
            [self.scaled_input(call, 0)?, self.scaled_input(call, 1)?]
        } else {
            let a_type = self.element(call, types[0])?;
            let b_type = self.element(call, types[1])?;
            call.require(arch, has_mfma(arch, a_type, count, blocks))?;
            let inputs = [self.input(a, Factor::new(a_type, count))?, self.input(b, Factor::new(b_type, count))?];
            broadcast.cbsz = call.constant(3)? as usize;
            broadcast.abid = call.constant(4)? as usize;
            broadcast.blgp = call.constant(5)? as usize;
            inputs
        };
        let mma =
            Mma { arch, size, depth, blocks, factors: inputs.each_ref().map(|input| input.factor), broadcast, sum };
        mma.check()?;
        let addends = self.registers(&addend.leaves);
        let result = self.new_variable(&addend.ty)?;
        let multiplication = Multiplication { mma, inputs, clamps: false, addends, results: result.registers.clone() };
        self.emit(move |wave, _| multiplication.run(wave));
        Ok(result.value())
    }

    /// The arguments are A, B, C, the formats of A and B, and then for each of the two the byte of its scale and the
    /// scale.
    fn scaled_input(&mut self, call: &Call<'_>, which: usize) -> Result<Input> {
        let Some(&format) = MIXED_FORMATS.get(call.constant(3 + which)? as usize) else {
            bail!("there is no such format of an operand")
        };
        let input = self.input(call.argument(which)?, Factor::mixed(format))?;
        // LLVM takes two scales that are the constant 0 for none.
        let is_scaled = [6, 8].iter().any(|&index| call.constant(index) != Ok(0));
        let scale = (self.register(call.argument(6 + 2 * which)?.leaf()?), call.constant(5 + 2 * which)? % 4);
        Ok(Input { scale: is_scaled.then_some(scale), ..input })
    }

    fn wmma(&mut self, call: &Call<'_>, name: &Name<'_>) -> Result<Value> {
        let arch = self.arch();
        let sum = self.element(call, name.sum)?;
        let is_integer = sum == Element::Signed(32);
        let inputs = [self.wmma_input(call, name, 0, is_integer)?, self.wmma_input(call, name, 1, is_integer)?];
        let addend = call.argument(if is_integer { 4 } else { 2 })?;
        // On RDNA 3 a sum of 16 bits takes one half of each register, and the other half is kept.
        let is_in_halves = arch.is_gfx11() && sum.bits() == 16;
        let step = if is_in_halves { 2 } else { 1 };
        let half = if is_in_halves { call.constant(3)? as usize % 2 } else { 0 };
        call.require(arch, addend.leaves.len() == 8 * step)?;
        let addends = self.registers(&addend.leaves).into_iter().skip(half).step_by(step).collect();
        let results: Vec<Register> = (0..8).map(|_| self.new_register()).collect();
        let mut result = addend.clone();
        for (leaf, &register) in result.leaves.iter_mut().skip(half).step_by(step).zip(&results) {
            *leaf = Leaf::Register(register);
        }
        let factors = inputs.each_ref().map(|input| input.factor);
        let mma =
            Mma { arch, size: name.size, depth: name.depth, blocks: 1, factors, broadcast: Broadcast::default(), sum };
        let multiplication =
            Multiplication { mma, inputs, clamps: is_integer && call.constant(5)? != 0, addends, results };
        self.emit(move |wave, _| multiplication.run(wave));
        Ok(result)
    }

    /// An operand of integers comes after whether they are signed.
    fn wmma_input(&mut self, call: &Call<'_>, name: &Name<'_>, which: usize, is_integer: bool) -> Result<Input> {
        let arch = self.arch();
        let value = call.argument(if is_integer { 2 * which + 1 } else { which })?;
        let mut element = self.element(call, name.types[which])?;
        if is_integer && call.constant(2 * which)? == 0 {
            element = Element::Unsigned(element.bits());
        }
        let count = if arch.is_gfx11() { name.depth } else { name.depth / 2 };
        let fits = value.ty.stored_size() * 8 == u64::from(element.bits()) * count as u64;
        call.require(arch, name.size == 16 && name.depth.is_multiple_of(16) && fits)?;
        self.input(value, Factor::new(element, count))
    }
}

/// Whether `arch` has an MFMA in which each lane gives `count` elements of A.
fn has_mfma(arch: Arch, element: Element, count: usize, blocks: usize) -> bool {
    let bits = element.bits() as usize * count;
    // gfx942 replaced the one-block instructions on i8 with ones of twice the depth.
    let is_of_other_generation = if arch.is_cdna1_or_2() { bits > 32 } else { blocks == 1 && bits == 32 };
    if element == Element::Signed(8) && is_of_other_generation {
        return false;
    }
    bits <= 64 || arch == Arch::Gfx950
}
