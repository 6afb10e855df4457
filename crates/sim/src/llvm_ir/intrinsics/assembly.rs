//! Inline assembly, as far as it is common vector instructions on operands of up to 32 bits.
//!
//! Each instruction is decoded as the instruction or intrinsic of LLVM that does the same. There are no registers: an
//! operand such as `$0` stands for a value, and writing to it replaces that value.

use smalti_ir::{Result, bail, ensure, error};

use crate::bits::mask;
use crate::float::Format;
use crate::llvm_ir::text::Type;
use crate::llvm_ir::{Decoder, Leaf, Value};

const WORD: Type = Type::Int(32);

/// The operation of LLVM that does what the instruction `v_NAME_TYPE` does.
fn equivalent(name: &str, is_float: bool, is_signed: bool) -> Option<&str> {
    // An instruction such as `v_lshlrev_b32` is the plain one with its operands reversed.
    let name = if name == "bfrev" { name } else { name.trim_end_matches("rev") };
    Some(match name {
        "add" if is_float => "fadd",
        "sub" if is_float => "fsub",
        "mul" if is_float => "fmul",
        "max" | "max_num" if is_float => "maxnum",
        "min" | "min_num" if is_float => "minnum",
        "med3" if is_float => "amdgcn.fmed3",
        "max" if is_signed => "smax",
        "min" if is_signed => "smin",
        "bfe" if is_signed => "amdgcn.sbfe",
        "max" => "umax",
        "min" => "umin",
        "bfe" => "amdgcn.ubfe",
        "mul_lo" => "mul",
        "lshl" => "shl",
        "exp" => "amdgcn.exp2",
        "log" => "amdgcn.log",
        "rcp" => "amdgcn.rcp",
        "rsq" => "amdgcn.rsq",
        "sqrt" => "amdgcn.sqrt",
        "sin" => "amdgcn.sin",
        "cos" => "amdgcn.cos",
        "fract" => "amdgcn.fract",
        "rndne" => "rint",
        "bfrev" => "bitreverse",
        "alignbit" => "fshr",
        "perm" => "amdgcn.perm",
        "add" | "sub" | "and" | "or" | "xor" | "lshr" | "ashr" | "fma" | "floor" | "ceil" | "trunc" => name,
        _ => return None,
    })
}

fn type_named(name: &str) -> Option<Type> {
    Some(match name {
        "f32" => Type::Float(Format::F32),
        "f16" => Type::Float(Format::F16),
        "b32" | "u32" | "i32" => WORD,
        "b16" | "u16" | "i16" => Type::Int(16),
        _ => return None,
    })
}

/// The number of an operand that is written `$1` or `${1}`.
fn position(text: &str) -> Option<usize> {
    text.strip_prefix('$')?.trim_matches(['{', '}']).parse().ok()
}

impl Decoder<'_> {
    pub fn assembly(&mut self, text: &str, constraints: &str, ty: &Type, arguments: &[Value]) -> Result<Value> {
        let outputs = match ty {
            Type::Void => Vec::new(),
            Type::Struct { fields, .. } => fields.to_vec(),
            _ => vec![ty.clone()],
        };
        // The operands are the outputs and then the inputs. An input may be tied to an output by its number.
        let mut operands: Vec<Option<Value>> =
            outputs.iter().map(|_| None).chain(arguments.iter().cloned().map(Some)).collect();
        let inputs = constraints.split(',').filter(|constraint| !constraint.starts_with(['=', '~']));
        for (constraint, argument) in inputs.zip(arguments) {
            if let Some(output) = constraint.parse().ok().and_then(|output: usize| operands.get_mut(output)) {
                *output = Some(argument.clone());
            }
        }
        for line in text.lines().filter_map(|line| line.split(';').next()?.split("//").next()).map(str::trim) {
            let (mnemonic, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            self.assembly_line(mnemonic, rest, &mut operands)?;
        }
        let mut leaves = Vec::new();
        for (index, (output, value)) in outputs.iter().zip(operands).enumerate() {
            let value = value.ok_or_else(|| error!("the inline assembly does not write ${index}"))?;
            leaves.extend(self.extract_bits(&value, 0, output)?.leaves);
        }
        Ok(Value { ty: ty.clone(), leaves })
    }

    fn assembly_line(&mut self, mnemonic: &str, rest: &str, operands: &mut [Option<Value>]) -> Result<()> {
        match mnemonic {
            "" | "s_nop" | "s_setprio" | "s_sleep" | "s_waitcnt_vscnt" => {}
            "s_wait_storecnt" | "s_wait_loadcnt_dscnt" => {}
            "s_trap" => self.trap(),
            "s_barrier" => self.barrier(),
            "s_waitcnt" => {
                // Only `vmcnt` matters here, because it counts the loads to LDS.
                let count = match rest.split_once("vmcnt(") {
                    Some((_, after)) => after.split(')').next().unwrap_or_default(),
                    None => rest,
                };
                if let Ok(count) = count.trim().parse() {
                    self.wait_for_loads(count);
                }
            }
            _ => {
                let texts: Vec<&str> = rest.split(',').map(str::trim).collect();
                let result = self.vector_instruction(mnemonic, &texts[1..], operands)?;
                let result =
                    result.ok_or_else(|| error!("the simulator does not have '{mnemonic}' in inline assembly"))?;
                let Some(target) = position(texts[0]).and_then(|target| operands.get_mut(target)) else {
                    bail!("the simulator cannot write '{}' in inline assembly", texts[0])
                };
                *target = Some(result);
            }
        }
        Ok(())
    }

    /// The result of an instruction whose sources are `texts`, or `None` if the simulator lacks it.
    fn vector_instruction(
        &mut self,
        mnemonic: &str,
        texts: &[&str],
        operands: &[Option<Value>],
    ) -> Result<Option<Value>> {
        let name = mnemonic.trim_end_matches("_e32").trim_end_matches("_e64").replace("_nc_", "_");
        let Some((name, suffix)) = name.strip_prefix("v_").and_then(|name| name.rsplit_once('_')) else {
            return Ok(None);
        };
        let Some(ty) = type_named(suffix) else { return Ok(None) };
        let (name, ty) = match name.strip_prefix("pk_") {
            Some(name) => (name, Type::Vector(2, ty.into())),
            None => (name, ty),
        };
        let is_signed = suffix.starts_with('i');
        let operation = equivalent(name, ty.float().is_ok(), is_signed);
        // The type of the result, if this is a conversion.
        let converted = name.strip_prefix("cvt_").and_then(type_named);
        let is_known = operation.is_some() || converted.is_some() || matches!(name, "mov" | "not" | "cvt_pkrtz_f16");
        if !is_known || ty.stored_size() > 4 {
            return Ok(None);
        }
        let mut sources = texts.iter().map(|text| self.source(text, &ty, operands)).collect::<Result<Vec<_>>>()?;
        if name.ends_with("rev") {
            sources.reverse();
        }
        let value = match (name, operation, converted, &sources[..]) {
            ("mov", .., [source]) => Ok(source.clone()),
            ("not", .., [source]) => self.elementwise(&ty, [source], |[bits]| !bits & mask(32)),
            ("cvt_pkrtz_f16", ..) => {
                self.intrinsic("amdgcn.cvt.pkrtz", &Type::Vector(2, Type::Float(Format::F16).into()), &sources)
            }
            (_, _, Some(to), [source]) => match (ty.float().is_ok(), to.float().is_ok()) {
                (true, true) => self.cast("fpext", source, &to),
                (true, false) => self.cast(if name.starts_with("cvt_i") { "fptosi" } else { "fptoui" }, source, &to),
                (false, _) => self.cast(if is_signed { "sitofp" } else { "uitofp" }, source, &to),
            },
            (_, Some(operation), _, [a, b]) if ty.float().is_ok() => self.float_binary(operation, a, b),
            (_, Some(operation), _, [a, b]) => self.integer_binary(operation, a, b),
            (_, Some(operation), ..) => self.intrinsic(operation, &ty, &sources),
            _ => bail!("'{mnemonic}' does not have {} sources", sources.len()),
        };
        value.map(Some)
    }

    /// An operand or a literal, as `ty`.
    fn source(&mut self, text: &str, ty: &Type, operands: &[Option<Value>]) -> Result<Value> {
        if let Some(position) = position(text) {
            let value = operands
                .get(position)
                .and_then(Option::as_ref)
                .ok_or_else(|| error!("the inline assembly reads {text} before it has a value"))?;
            ensure!(
                value.ty.stored_size() <= 4,
                "{text} has more than the 32 bits that the simulator's inline assembly has"
            );
            return self.extract_bits(value, 0, ty);
        }
        let integer = match text.strip_prefix("0x") {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        let bits = if let Ok(integer) = integer {
            integer as u64
        } else if let Ok(float) = text.parse() {
            ty.float().unwrap_or(Format::F32).encode(float)
        } else {
            bail!("the simulator cannot read '{text}' in inline assembly")
        };
        self.extract_bits(&Value::scalar(WORD, Leaf::Constant(bits & mask(32))), 0, ty)
    }
}
