//! `tt.elementwise_inline_asm`.
//!
//! Each call takes `packed_element` elements of each operand, and gives as many of each result. Narrow elements lie
//! side by side in a register: for four of `f16`, the assembly sees two registers.

use smalti_gpu::llvm::{self, OpKind as Llvm};
use smalti_ir::{Attr, Result, Type, Value, ensure};
use smalti_triton::tt;

use super::Lowering;

const MOST_PACKED: usize = 64;

impl Lowering<'_> {
    pub fn inline_assembly(&mut self, op: tt::ElementwiseInlineAsmOp) -> Result<Vec<Vec<Value>>> {
        let operands = self.operands(*op);
        let values = op.results(self.ir()).to_vec();
        let pack = op.packed_element(self.ir()) as usize;
        ensure!(
            pack <= MOST_PACKED && !values.is_empty(),
            "needs a result, and at most {MOST_PACKED} elements at once"
        );
        let count = self.element_count(values[0])?;

        // For each result, the vectors that one call gives.
        let mut outputs: Vec<Vec<Type>> = Vec::new();
        for &value in &values {
            let element = self.element_type(value)?;
            let width = self.elements_per_register(element, pack);
            outputs.push(vec![self.e.vector_type(width, element); pack.div_ceil(width)]);
        }
        let registers: Vec<Type> = outputs.iter().flatten().map(|&ty| self.type_in_register(ty)).collect();
        let ty = if let [only] = registers[..] { only } else { llvm::struct_of(self.ir(), &registers)? };
        let ir = self.ir();
        let mut attrs =
            vec![("asm_string", ir.string(op.asm_string(ir))), ("constraints", ir.string(op.constraints(ir)))];
        if !op.pure(ir) {
            attrs.push(("has_side_effects", Attr::UNIT));
        }

        let mut results = vec![Vec::new(); values.len()];
        for first in (0..count).step_by(pack) {
            let mut inputs = Vec::new();
            for elements in &operands {
                // If the thread has fewer elements than a call takes, they repeat.
                let packed: Vec<Value> = (first..first + pack).map(|index| elements[index % elements.len()]).collect();
                inputs.extend(self.in_registers(&packed));
            }
            let outcome = self.e.effect_value(Llvm::InlineAsm, &inputs, &attrs, ty);
            let mut positions = 0..;
            for (elements, vectors) in results.iter_mut().zip(&outputs) {
                for (&vector_type, position) in vectors.iter().zip(&mut positions) {
                    let register =
                        if registers.len() == 1 { outcome } else { self.e.extract_value(outcome, &[position]) };
                    let vector = self.e.bitcast(register, vector_type);
                    elements.extend(self.e.elements(vector));
                }
                elements.truncate(count.min(first + pack));
            }
        }
        Ok(results)
    }

    fn elements_per_register(&self, element: Type, pack: usize) -> usize {
        (32 / self.e.bits_of(element) as usize).clamp(1, pack)
    }

    fn in_registers(&mut self, elements: &[Value]) -> Vec<Value> {
        let width = self.elements_per_register(self.e.ty(elements[0]), elements.len());
        let register = |chunk: &[Value]| {
            let vector = self.e.vector(chunk);
            self.e.bitcast(vector, self.type_in_register(self.e.ty(vector)))
        };
        elements.chunks(width).map(register).collect()
    }

    /// LLVM gives a vector of bytes no register, so inline assembly takes it as one integer.
    fn type_in_register(&self, ty: Type) -> Type {
        match [2, 4].into_iter().find(|&count| ty == self.e.vector_type(count, Type::I8)) {
            Some(count) => self.ir().int_type(8 * count as u32),
            None => ty,
        }
    }
}
