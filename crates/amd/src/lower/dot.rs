//! Dots, on the matrix cores or with plain multiplications.
//!
//! The layouts have put each element in the lane where an instruction wants it, so no element moves here. The result is
//! cut into [tiles](SumTile), one for each chain of instructions. For each step along K, a lane looks up the registers
//! of its row of `a` and its column of `b` by their coordinates. Those are the coordinates for the first thread: the
//! layouts are linear, so in any other thread the same registers hold the row and the column of its own part of the
//! tile.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Result, Type, Value, ensure, error};
use smalti_triton::layout::{Distributed, Span, apply};
use smalti_triton::{tt, ttg};

use super::{Elements, Lowering};
use crate::matrix_cores::{Instruction, WMMA_SIDE, instructions};
use crate::target::Generation;
use crate::tensors::{element, layout};

/// Each is an instruction of its own, and LLVM would take very long for more.
const MOST_PLAIN_PRODUCTS: i64 = 1 << 17;

/// A thread's elements of one of the three matrices.
pub struct Matrix {
    pub layout: std::rc::Rc<Distributed>,
    /// From the index of an element to its register.
    span: Span,
    elements: Elements,
}

impl Matrix {
    /// The register at the coordinates `origin`, with `coordinate` along `axis`.
    fn register(&self, origin: &[i64], axis: usize, coordinate: i64) -> Result<usize> {
        let mut coordinates = origin.to_vec();
        coordinates[axis] = coordinate;
        let register = self.span.solve(self.layout.extents.index(&coordinates));
        register
            .map(|register| register as usize)
            .ok_or_else(|| error!("the layouts of its operands do not fit that of its result"))
    }

    /// The elements at `origin`, with each of `coordinates` along `axis`.
    pub fn line(&self, origin: &[i64], axis: usize, coordinates: &[i64]) -> Result<Vec<Value>> {
        coordinates.iter().map(|&coordinate| Ok(self.elements[self.register(origin, axis, coordinate)?])).collect()
    }

    /// The coordinates along `axis` that the first thread holds, in the order of their registers.
    pub fn own_depths(&self, axis: usize) -> Vec<i64> {
        let steps = self.layout.register.iter().map(|&basis| self.layout.extents.coordinate(basis, axis));
        let steps: Vec<u32> = steps.filter(|&step| step != 0).collect();
        (0..1 << steps.len()).map(|index| apply(&steps, index).into()).collect()
    }
}

/// The part of a result that one chain of matrix instructions adds to.
pub struct SumTile {
    /// The coordinates of its first element.
    pub origin: Vec<i64>,
    registers: Vec<usize>,
    pub sum: Value,
}

/// The result of one matrix instruction.
pub struct ResultShape {
    pub side: i64,
    pub is_transposed: bool,
    /// The steps between the elements of a lane, which go down the result unless it is transposed.
    steps: &'static [u32],
    depth: Option<i64>,
}

impl Lowering<'_> {
    pub fn result_shape(&self, result: Value) -> Option<ResultShape> {
        let ir = self.ir();
        let layout = layout(self.ir(), result)?;
        if let Some(mfma) = ttg::MfmaAttr::cast(ir, layout) {
            let side = mfma.instr_shape(ir)[0];
            let depth = mfma.instr_shape(ir).get(2).copied();
            let steps: &[u32] = match (side, mfma.element_bit_width(ir)) {
                (32, _) => &[1, 2, 8, 16],
                (_, 64) => &[4, 8],
                _ => &[1, 2],
            };
            return Some(ResultShape { side, is_transposed: mfma.is_transposed(ir), steps, depth });
        }
        let wmma = ttg::WmmaAttr::cast(ir, layout)?;
        let steps: &[u32] = if wmma.version(ir) == 1 { &[2, 4, 8] } else { &[1, 2, 4] };
        Some(ResultShape { side: WMMA_SIDE, is_transposed: wmma.is_transpose(ir), steps, depth: None })
    }

    /// How many registers one matrix instruction gives, if `value` has the layout of such results.
    pub fn accumulator_width(&self, value: Value) -> Option<usize> {
        self.result_shape(value).map(|shape| 1 << shape.steps.len())
    }

    pub fn matrix(&mut self, value: Value) -> Result<Matrix> {
        let layout = self.layout(value)?;
        Ok(Matrix { span: Span::of(&layout.register), layout, elements: self.get(value) })
    }

    pub fn check_operand_layouts(&self, [a, b, c]: [Value; 3]) -> Result<()> {
        let ir = self.ir();
        let parent = layout(self.ir(), c);
        for (index, operand) in [(0, a), (1, b)] {
            let own = layout(ir, operand).and_then(|layout| ttg::DotOperandAttr::cast(ir, layout));
            let fits = own.is_some_and(|own| own.op_idx(ir) == index && Some(own.parent(ir)) == parent);
            ensure!(fits, "operand #{index} must have the dot-operand layout of its result");
        }
        Ok(())
    }

    pub fn sum_tiles(&mut self, sums: &Matrix, shape: &ResultShape) -> Result<Vec<SumTile>> {
        let extents = &sums.layout.extents;
        let rows = extents.sizes().len() - 2;
        let columns = extents.sizes().len() - 1;
        let along = if shape.is_transposed { columns } else { rows };
        let mut tiles = Vec::new();
        for register in 0..sums.layout.register_count() {
            let origin = extents.coordinates(sums.layout.element(register));
            if origin[rows] % shape.side == 0 && origin[columns] % shape.side == 0 {
                let slot =
                    |index: u32| sums.register(&origin, along, origin[along] + i64::from(apply(shape.steps, index)));
                let registers = (0..1 << shape.steps.len()).map(slot).collect::<Result<Vec<_>>>()?;
                let sum = self.e.vector(&registers.iter().map(|&register| sums.elements[register]).collect::<Vec<_>>());
                tiles.push(SumTile { origin, registers, sum });
            }
        }
        Ok(tiles)
    }

    pub fn elements_of_tiles(&mut self, sums: &Matrix, tiles: Vec<SumTile>) -> Vec<Value> {
        let mut elements = sums.elements.to_vec();
        for SumTile { registers, sum, .. } in tiles {
            // A matrix that is smaller than the instruction has an element in several places. The first counts.
            for (register, value) in registers.into_iter().zip(self.e.elements(sum)).rev() {
                elements[register] = value;
            }
        }
        elements
    }

    pub fn dot(&mut self, op: tt::DotOp) -> Result<Vec<Value>> {
        let a = op.a(self.ir());
        let b = op.b(self.ir());
        let c = op.c(self.ir());
        self.check_operand_layouts([a, b, c])?;
        let ir = self.ir();
        let parent = layout(self.ir(), c);
        let Some(shape) = self.result_shape(c) else { return self.multiply_plainly([a, b, c]) };
        // A transposed result is the product of the transposed operands the other way round.
        let types = if shape.is_transposed { [b, a] } else { [a, b] }.map(|value| element(ir, value));
        let allows_tf32 = op.input_precision(ir) == tt::InputPrecision::Tf32;
        let arch = self.options.arch;
        let sums = element(ir, c);
        let is_own_layout = match parent.and_then(|layout| ttg::WmmaAttr::cast(ir, layout)) {
            Some(wmma) => {
                [Generation::Rdna3, Generation::Rdna4].get(wmma.version(ir) as usize - 1) == Some(&arch.generation())
            }
            None => arch.is_cdna() && (shape.steps == [4, 8]) == (sums == Type::F64),
        };
        let mut choices = instructions(ir, arch, types, shape.side, allows_tf32);
        choices.retain(|choice| is_own_layout && choice.accumulator == sums);
        let instruction = choices.iter().find(|choice| Some(choice.depth) == shape.depth).or(choices.last());
        let [left, right] = [a, b].map(|value| element(ir, value).brief(ir).to_string());
        let instruction = instruction
            .ok_or_else(|| error!("{arch} has no matrix instruction for {left} times {right} in this layout"))?;
        let matrices = [self.matrix(a)?, self.matrix(b)?, self.matrix(c)?];
        self.multiply_on_cores(&matrices, &shape, instruction)
    }

    /// What a lane gives one instruction. Where the depth is less than the instruction's, the rest is zero: the last
    /// elements of a lane, and all of a lane for which `counts` does not hold.
    fn instruction_operand(&mut self, mut elements: Vec<Value>, instruction: &Instruction, counts: Value) -> Value {
        elements.resize(instruction.per_lane as usize, self.e.zero(self.e.ty(elements[0])));
        let packed = self.e.pack(&elements);
        let zero = self.e.zero(self.e.ty(packed));
        let bits = self.e.bits_of(self.e.ty(packed));
        let packed = self.e.select(counts, packed, zero);
        self.e.bitcast(
            packed,
            self.e.vector_type((bits / self.e.bits_of(instruction.container)) as usize, instruction.container),
        )
    }

    fn multiply_on_cores(
        &mut self,
        [a, b, c]: &[Matrix; 3],
        shape: &ResultShape,
        instruction: &Instruction,
    ) -> Result<Vec<Value>> {
        let extents = &c.layout.extents;
        let rows = extents.sizes().len() - 2;
        let columns = extents.sizes().len() - 1;
        let depths = |matrix: &Matrix, bases: &[u32], axis| {
            bases.iter().map(|&basis| matrix.layout.extents.coordinate(basis, axis)).collect::<Vec<_>>()
        };
        // Any order along K will do, as long as both operands have the same.
        let lane_depths = depths(a, &a.layout.lane, columns);
        ensure!(lane_depths == depths(b, &b.layout.lane, rows), "its operands must have the same 'kWidth'");
        // If K is short, some groups of lanes hold copies, which must not be summed twice. RDNA 3 wants them as they
        // are.
        let is_copy = |&bit: &usize| lane_depths[bit] == 0 && self.options.arch.generation() != Generation::Rdna3;
        let group_bits = shape.side.ilog2() as usize..lane_depths.len();
        let counts = self.lacks_bits(group_bits.filter(is_copy).map(|bit| 1 << bit).sum());

        let mut tiles = self.sum_tiles(c, shape)?;
        for depths in a.own_depths(columns).chunks(instruction.per_lane as usize) {
            for SumTile { origin, sum, .. } in &mut tiles {
                let mut left = self.instruction_operand(a.line(origin, columns, depths)?, instruction, counts);
                let mut right = self.instruction_operand(b.line(origin, rows, depths)?, instruction, counts);
                if shape.is_transposed {
                    std::mem::swap(&mut left, &mut right);
                }
                let zero = self.e.i32(0);
                let is_signed = self.e.bool(true);
                let clamps = self.e.bool(false);
                let arguments = match (instruction.formats, self.options.arch.is_cdna(), instruction.accumulator) {
                    // Scales of the constant 0 stand for none.
                    (Some([first, second]), ..) => {
                        vec![left, right, *sum, self.e.i32(first), self.e.i32(second), zero, zero, zero, zero]
                    }
                    (_, true, _) => vec![left, right, *sum, zero, zero, zero],
                    (_, false, Type::I32) => vec![is_signed, left, is_signed, right, *sum, clamps],
                    (_, false, _) => vec![left, right, *sum],
                };
                *sum = self.e.intrinsic(&instruction.intrinsic, &arguments, self.e.ty(*sum));
            }
        }
        Ok(self.elements_of_tiles(c, tiles))
    }

    fn multiply_plainly(&mut self, values: [Value; 3]) -> Result<Vec<Value>> {
        let sums = element(self.ir(), values[2]);
        let [mut a, mut b, c] = [self.matrix(values[0])?, self.matrix(values[1])?, self.matrix(values[2])?];
        for (matrix, value) in [(&mut a, values[0]), (&mut b, values[1])] {
            matrix.elements = match sums.as_float(self.ir()) {
                Some(_) => self.convert_floats(&matrix.elements, element(self.ir(), value), sums, false)?.into(),
                None => matrix.elements.iter().map(|&element| self.e.cast(Llvm::Sext, element, sums)).collect(),
            };
        }
        let rank = c.layout.extents.sizes().len();
        let mut elements = c.elements.to_vec();
        let origins: Vec<Vec<i64>> = (0..c.layout.register_count())
            .map(|register| c.layout.extents.coordinates(c.layout.element(register)))
            .collect();
        ensure!(
            origins.len() as i64 * a.layout.extents.sizes()[rank - 1] <= MOST_PLAIN_PRODUCTS,
            "is too large for a GPU without a matrix instruction for it"
        );
        for depth in 0..a.layout.extents.sizes()[rank - 1] {
            for (origin, sum) in origins.iter().zip(&mut elements) {
                let left = a.elements[a.register(origin, rank - 1, depth)?];
                let right = b.elements[b.register(origin, rank - 2, depth)?];
                *sum = match sums.as_float(self.ir()) {
                    Some(_) => self.e.intrinsic("llvm.fmuladd", &[left, right, *sum], sums),
                    None => {
                        let product = self.e.binary(Llvm::Mul, left, right);
                        self.e.binary(Llvm::Add, *sum, product)
                    }
                };
            }
        }
        Ok(elements)
    }
}
