//! Which ops are instructions, and the text of arithmetic and branches.

use crate::llvm::{FastMath, OpKind, Overflow};
use smalti_ir::{Op, Result, Type, bail};

use super::Writer;
use super::attributes::Attributes;
use super::lines::{COPIES_NODE, NO_HOISTING_NODE};
use super::marks::{BESIDE_COPIES, COPY, NO_HOISTING};

const FAST_MATH: [(FastMath, &str); 7] = [
    (FastMath::NNAN, "nnan "),
    (FastMath::NINF, "ninf "),
    (FastMath::NSZ, "nsz "),
    (FastMath::ARCP, "arcp "),
    (FastMath::CONTRACT, "contract "),
    (FastMath::AFN, "afn "),
    (FastMath::REASSOC, "reassoc "),
];

impl Writer<'_> {
    /// Writes what follows `%result = `.
    pub fn instruction(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        use OpKind::*;
        let ir = self.ir;
        let operands = op.operands(ir);
        let Some(kind) = OpKind::of(ir, op) else { return self.rocdl_call(op, attributes) };
        match kind {
            Add | Sub | Mul | Sdiv | Udiv | Srem | Urem | And | Or | Xor | Shl | Lshr | Ashr | Fadd | Fsub | Fmul
            | Fdiv | Frem | Icmp | Fcmp => {
                self.opcode(op, attributes).word(attributes.keyword("predicate"));
                self.typed(&operands[..1])?.text(", ").value(operands[1]);
            }
            Trunc | Zext | Sext | Fptrunc | Fpext | Fptosi | Fptoui | Sitofp | Uitofp | Bitcast | Inttoptr
            | Ptrtoint | Ptrtoaddr | Addrspacecast => {
                self.opcode(op, attributes).typed(operands)?.text(" to ").ty(op.results(ir)[0].ty(ir))?;
            }
            Fneg | Select | Freeze | Extractelement | Insertelement => {
                _ = self.opcode(op, attributes).typed(operands)?
            }
            Extractvalue | Insertvalue => {
                self.opcode(op, attributes).typed(operands)?;
                for index in attributes.ints("position") {
                    write!(self, ", {index}");
                }
            }
            Shufflevector => self.shuffle(op, attributes)?,
            Alloca => self.allocation(op, attributes)?,
            Getelementptr => self.address(op, attributes)?,
            Load | Store => self.access(op, attributes)?,
            Atomicrmw => self.atomic_update(op, attributes)?,
            Cmpxchg => self.compare_exchange(op, attributes)?,
            Fence => self.fence(attributes),
            Call | CallIntrinsic => self.call(op, attributes)?,
            InlineAsm => self.inline_assembly(op, attributes)?,
            Br => _ = self.text("br ").target(op, 0),
            CondBr => {
                self.text("br ").typed(&operands[..1])?.text(", ").target(op, 0).text(", ").target(op, 1);
                self.branch_weights(attributes);
            }
            Switch => self.switch(op, attributes)?,
            Return if operands.is_empty() => _ = self.text("ret void"),
            Return => _ = self.text("ret ").typed(operands)?,
            Unreachable => _ = self.text("unreachable"),
            _ => bail!("cannot be written as LLVM IR"),
        }
        for (mark, kind, node) in [
            (COPY, "alias.scope", COPIES_NODE),
            (BESIDE_COPIES, "noalias", COPIES_NODE),
            (NO_HOISTING, "llvm.loop", NO_HOISTING_NODE),
        ] {
            if attributes.flag(mark) {
                write!(self, ", !{kind} {node}");
            }
        }
        Ok(())
    }

    /// Writes the op's name, which is LLVM's, and its flags, each before a space.
    fn opcode(&mut self, op: Op, attributes: &mut Attributes<'_>) -> &mut Self {
        let name = &op.name(self.ir)["llvm.".len()..];
        self.text(name).text(" ").fast_math(attributes);
        let overflow = attributes.int("overflowFlags").and_then(Overflow::from_value).unwrap_or(Overflow::NONE);
        for (flag, text) in [(Overflow::NUW, "nuw "), (Overflow::NSW, "nsw ")] {
            if overflow.contains(flag) {
                self.text(text);
            }
        }
        for (name, text) in [("isExact", "exact "), ("isDisjoint", "disjoint "), ("nonNeg", "nneg ")] {
            self.text(attributes.text_if(name, text));
        }
        self
    }

    pub fn fast_math(&mut self, attributes: &mut Attributes<'_>) -> &mut Self {
        let flags = attributes.int("fastmathFlags").and_then(FastMath::from_value).unwrap_or(FastMath::NONE);
        for (flag, text) in FAST_MATH {
            if flags.contains(flag) {
                self.text(text);
            }
        }
        self
    }

    fn shuffle(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let mask = attributes.ints("mask");
        let mask_type = op.results(ir)[0].ty(ir).with_element(ir, Type::I32);
        self.opcode(op, attributes).typed(op.operands(ir))?.text(", ").ty(mask_type)?;
        // This is the only way to write the mask of a scalable vector.
        if mask.iter().all(|&index| index == 0) {
            self.text(" zeroinitializer");
            return Ok(());
        }
        let pick = |&index: &i64| if index == -1 { "i32 poison".to_owned() } else { format!("i32 {index}") };
        write!(self, " <{}>", mask.iter().map(pick).collect::<Vec<_>>().join(", "));
        Ok(())
    }

    fn switch(&mut self, op: Op, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        let selector = op.operands(ir)[0];
        // The phi nodes have the operands that this divides among the cases.
        attributes.take("case_operand_segments");
        self.text("switch ").typed(&[selector])?.text(", ").target(op, 0).text(" [");
        let cases = attributes.take_as("case_values", |values| values.as_dense(ir));
        for successor in 1..op.successors(ir).len() {
            let Some(case) = cases.and_then(|cases| cases.get(ir, successor as u64 - 1)) else {
                bail!("its 'case_values' cannot be written as LLVM IR");
            };
            let case = self.constant(case, selector.ty(ir))?;
            let text = self.typed_constant(case, selector.ty(ir))?;
            self.text(" ").text(&text).text(", ").target(op, successor);
        }
        self.text(" ]").branch_weights(attributes);
        Ok(())
    }

    fn branch_weights(&mut self, attributes: &mut Attributes<'_>) {
        let weights = attributes.ints("branch_weights");
        if !weights.is_empty() {
            let list: String = weights.iter().map(|weight| format!(", i32 {weight}")).collect();
            write!(self, ", !prof !{{!\"branch_weights\"{list}}}");
        }
    }
}
