//! From an opcode to what decodes it.

use smalti_ir::{Result, bail, ensure};

use super::{Decoder, Leaf, Value};
use crate::llvm_ir::text::{Cursor, Type, unescape};

impl<'a> Decoder<'a> {
    pub(super) fn instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        match cursor.take() {
            opcode @ ("add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "shl" | "lshr" | "ashr" | "and"
            | "or" | "xor") => {
                let (a, b) = self.pair(cursor)?;
                self.integer_binary(opcode, &a, &b)
            }
            opcode @ ("fadd" | "fsub" | "fmul" | "fdiv" | "frem") => {
                let (a, b) = self.pair(cursor)?;
                self.float_binary(opcode, &a, &b)
            }
            "fneg" => {
                let value = self.typed_value(cursor)?;
                let sign = value.ty.float()?.sign_bit();
                self.elementwise(&value.ty, [&value], move |[bits]| bits ^ sign)
            }
            opcode @ ("icmp" | "fcmp") => {
                let predicate = cursor.skip_words(Type::is_start);
                let (a, b) = self.pair(cursor)?;
                if opcode == "icmp" {
                    self.compare_integers(predicate, &a, &b)
                } else {
                    self.compare_floats(predicate, &a, &b)
                }
            }
            opcode @ ("trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp" | "sitofp"
            | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast") => {
                let value = self.typed_value(cursor)?;
                cursor.expect("to")?;
                self.cast(opcode, &value, &self.ty(cursor)?)
            }
            "freeze" => self.typed_value(cursor),
            "select" => {
                let condition = self.typed_value(cursor)?;
                let a = self.next_value(cursor)?;
                let b = self.next_value(cursor)?;
                self.select(&condition, &a, &b)
            }
            "extractelement" => self.extract_element(cursor),
            "insertelement" => self.insert_element(cursor),
            "shufflevector" => self.shuffle(cursor),
            "extractvalue" => self.extract_value(cursor),
            "insertvalue" => self.insert_value(cursor),
            "getelementptr" => self.element_pointer(cursor, 0),
            "alloca" => self.allocate(cursor),
            "load" => self.load_instruction(cursor),
            "store" => self.store_instruction(cursor),
            "atomicrmw" => self.atomic_instruction(cursor),
            "cmpxchg" => self.exchange_instruction(cursor),
            "fence" => Ok(self.fence(*cursor)),
            "call" | "tail" | "musttail" | "notail" => self.call_instruction(cursor),
            opcode => bail!("the simulator does not have the instruction '{opcode}' here"),
        }
    }

    /// Reads `TYPE a, b`.
    fn pair(&mut self, cursor: &mut Cursor<'a>) -> Result<(Value, Value)> {
        let first = self.typed_value(cursor)?;
        cursor.expect(",")?;
        let second = self.value(cursor, &first.ty)?;
        Ok((first, second))
    }

    fn call_instruction(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        let ty = self.ty(cursor)?;
        // A variadic call spells out the types of the parameters.
        cursor.skip_parentheses();
        let callee = cursor.take();
        let assembly = (callee == "asm").then(|| {
            cursor.skip_words(|_| false);
            let text = string(cursor.take());
            cursor.eat(",");
            let constraints = string(cursor.take());
            (text, constraints)
        });
        ensure!(assembly.is_some() || callee.starts_with('@'), "the simulator has no indirect calls");
        let intrinsic = callee.strip_prefix("@llvm.");
        if intrinsic.is_some_and(crate::llvm_ir::intrinsics::does_nothing) {
            return Ok(Value::VOID);
        }
        cursor.expect("(")?;
        let arguments = cursor.list(")", |cursor| self.argument(cursor))?;
        let result = match (assembly, intrinsic) {
            (Some((text, constraints)), _) => self.assembly(&text, &constraints, &ty, &arguments),
            (_, Some(name)) => self.intrinsic(name, &ty, &arguments),
            _ => self.call(callee, &arguments),
        }?;
        ensure!(result.ty == ty && result.leaves.len() as u64 == ty.leaf_count(), "{callee} does not give this type");
        Ok(result)
    }

    /// A rounding mode, the only metadata that matters, is given as whether it is toward zero.
    fn argument(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        if !cursor.eat("metadata") {
            return self.typed_value(cursor);
        }
        let text = cursor.take();
        ensure!(
            !text.contains("upward") && !text.contains("downward"),
            "the simulator does not have the rounding {text}"
        );
        Ok(Value::scalar(Type::Int(1), Leaf::Constant(text.contains("towardzero").into())))
    }
}

fn string(token: &str) -> String {
    String::from_utf8_lossy(&unescape(token)).into_owned()
}
