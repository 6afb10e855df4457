//! The text of instructions.

use smalti_gpu::llvm::{self, AtomicBinOp, AtomicOrdering, FastMath, FastMathAttr, FloatPredicate, IntPredicate};
use smalti_ir::{Op, Result, Type, bail};

use super::Writer;
use super::lines::{EMPTY_NODE, ONLY_LDS_NODE};
use super::values::quoted;
use crate::lower::{IN_DEVICE_MEMORY, ONLY_LDS};
use crate::tensors::int_attr;

/// The first attribute of an op of the rocdl dialect that is an intrinsic's argument, and its type.
fn immediate(ir: &smalti_ir::Ir, op: Op) -> Option<String> {
    let number = op.properties(ir).iter().flatten().next()?;
    let value = number.as_int(ir).or_else(|| match number.kind(ir) {
        smalti_ir::AttrKind::Dialect { params: &[Some(inner)], .. } => inner.as_int(ir),
        _ => None,
    });
    Some(format!("{} {}", if op.name(ir) == "rocdl.s.setprio" { "i16" } else { "i32" }, value?))
}

impl Writer<'_> {
    fn flag(&mut self, op: Op, name: &str, text: &str) -> &mut Self {
        if op.attr(self.ir, name).is_some() { self.text(text) } else { self }
    }

    fn string(&mut self, op: Op, name: &str) -> &mut Self {
        let text = op.attr(self.ir, name).and_then(|text| text.as_name(self.ir).or(text.as_flat_symbol(self.ir)));
        self.text(&quoted(text.map_or(&[][..], |text| text.bytes(self.ir))))
    }

    fn orders(&mut self, op: Op, names: &[&str]) -> &mut Self {
        if op.attr(self.ir, "syncscope").is_some() {
            self.text(" syncscope(").string(op, "syncscope").text(")");
        }
        for name in names {
            let order = int_attr(self.ir, op, name)
                .and_then(AtomicOrdering::from_value)
                .filter(|&order| order != AtomicOrdering::NotAtomic);
            order.inspect(|order| _ = self.text(" ").text(order.keyword()));
        }
        self
    }

    fn access(&mut self, op: Op) -> Result<()> {
        let (ir, operands) = (self.ir, op.operands(self.ir));
        let is_atomic = int_attr(ir, op, "ordering").is_some_and(|order| order != 0);
        self.text(&op.name(ir)["llvm.".len()..]).text(if is_atomic { " atomic " } else { " " }).flag(
            op,
            "volatile_",
            "volatile ",
        );
        if let Some(ty) = op.result_types(ir).next() {
            self.ty(ty)?.text(", ");
        }
        self.typed(operands)?
            .orders(op, &["ordering"])
            .text(&format!(", align {}", int_attr(ir, op, "alignment").unwrap_or(1)));
        self.flag(op, "nontemporal", ", !nontemporal !{i32 1}").flag(
            op,
            "invariant",
            &format!(", !invariant.load {EMPTY_NODE}"),
        );
        Ok(())
    }

    fn call(&mut self, op: Op) -> Result<()> {
        let ir = self.ir;
        self.text("call ");
        match op.result_types(ir).next() {
            Some(ty) => self.ty(ty)?,
            None => self.text("void"),
        };
        match op.name(ir) {
            "llvm.inline_asm" => self
                .text(" asm ")
                .flag(op, "has_side_effects", "sideeffect ")
                .string(op, "asm_string")
                .text(", ")
                .string(op, "constraints"),
            "llvm.call" => self.text(" @").string(op, "callee"),
            _ => self.text(" @").string(op, "intrin"),
        };
        self.text("(").typed(op.operands(ir))?.text(")");
        Ok(())
    }

    pub fn instruction(&mut self, op: Op) -> Result<()> {
        let (ir, operands, successors) = (self.ir, op.operands(self.ir), op.successors(self.ir));
        let (dialect, name) = op.name(ir).split_once('.').unwrap_or_default();
        let (ty, number) =
            (op.result_types(ir).next().unwrap_or(Type::NONE), |name: &str| int_attr(ir, op, name).unwrap_or(0));
        let fast = op.attr(ir, "fastmathFlags").and_then(|flags| FastMathAttr::cast(ir, flags));
        let contracts = fast.is_some_and(|flags| flags.value(ir).contains(FastMath::CONTRACT));
        match (dialect, name) {
            ("rocdl", _) if operands.is_empty() && op.results(ir).is_empty() => {
                self.text(&format!("call void @llvm.amdgcn.{name}({})", immediate(ir, op).unwrap_or_default()))
            }
            (
                "llvm",
                "add" | "sub" | "mul" | "sdiv" | "udiv" | "srem" | "urem" | "and" | "or" | "xor" | "shl" | "lshr"
                | "ashr",
            )
            | ("llvm", "fadd" | "fsub" | "fmul" | "fdiv" | "frem") => {
                self.text(name).text(if contracts { " contract " } else { " " }).flag(op, "isDisjoint", "disjoint ");
                self.text(["", "nsw ", "nuw ", "nsw nuw "][number("overflowFlags") as usize & 3]);
                self.typed(&operands[..1])?.text(", ").value(operands[1])
            }
            ("llvm", "icmp" | "fcmp") => {
                let on_floats = FloatPredicate::from_value(number("predicate")).map(FloatPredicate::keyword);
                let predicate = IntPredicate::from_value(number("predicate"))
                    .map(IntPredicate::keyword)
                    .filter(|_| name == "icmp")
                    .or(on_floats);
                self.text(name).text(" ").text(predicate.unwrap_or_default().trim_start_matches('_')).text(" ");
                self.typed(&operands[..1])?.text(", ").value(operands[1])
            }
            ("llvm", "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptosi" | "fptoui" | "sitofp" | "uitofp")
            | ("llvm", "bitcast" | "inttoptr" | "ptrtoint" | "addrspacecast") => {
                self.text(name).text(" ").typed(operands)?.text(" to ").ty(ty)?
            }
            ("llvm", "fneg" | "select" | "extractelement" | "insertelement") => {
                self.text(name).text(" ").typed(operands)?
            }
            ("llvm", "extractvalue") => {
                let position = op.cast::<llvm::ExtractvalueOp>(ir).map_or(&[][..], |extract| extract.position(ir));
                self.text("extractvalue ")
                    .typed(operands)?
                    .text(&position.iter().map(|index| format!(", {index}")).collect::<String>())
            }
            ("llvm", "getelementptr") if operands.len() == 2 => {
                let element = op.cast::<llvm::GetelementptrOp>(ir).map_or(Type::I8, |address| address.elem_type(ir));
                self.text("getelementptr ").ty(element)?.text(", ").typed(operands)?
            }
            ("llvm", "load" | "store") => return self.access(op),
            ("llvm", "call" | "call_intrinsic" | "inline_asm") => return self.call(op),
            ("llvm", "atomicrmw") => {
                let operation = AtomicBinOp::from_value(number("bin_op"))
                    .map_or("", |operation| operation.keyword().trim_start_matches('_'));
                let promises =
                    format!(", !amdgpu.no.fine.grained.memory {EMPTY_NODE}, !amdgpu.ignore.denormal.mode {EMPTY_NODE}");
                self.text("atomicrmw ").text(operation).text(" ").typed(operands)?.orders(op, &["ordering"]).flag(
                    op,
                    IN_DEVICE_MEMORY,
                    &promises,
                )
            }
            ("llvm", "cmpxchg") => {
                self.text("cmpxchg ").typed(operands)?.orders(op, &["success_ordering", "failure_ordering"])
            }
            ("llvm", "fence") => {
                self.text("fence").orders(op, &["ordering"]).flag(op, ONLY_LDS, &format!(", !mmra {ONLY_LDS_NODE}"))
            }
            ("llvm", "br") => self.text("br label ").label(successors[0]),
            ("llvm", "cond_br") => self
                .text("br ")
                .typed(&operands[..1])?
                .text(", label ")
                .label(successors[0])
                .text(", label ")
                .label(successors[1]),
            ("llvm", "return") if operands.is_empty() => self.text("ret void"),
            _ => bail!("cannot be written as LLVM IR"),
        };
        Ok(())
    }
}
