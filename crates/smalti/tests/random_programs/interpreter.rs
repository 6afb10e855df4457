//! Runs arith and scf on 64-bit words, from the ops' names.

use std::collections::HashMap;

use smalti::ir::{AttrKind, symbols};
use smalti::{Ir, Op, Region, Type, Value};

/// The results of `@main`. All NaNs count as one.
pub fn evaluate(ir: &Ir, module: Op, inputs: &[u64]) -> Vec<u64> {
    let main = symbols::lookup(ir, module, ir.intern("main")).unwrap();
    Interpreter { ir, values: HashMap::new() }.region(main.regions(ir)[0], inputs)
}

struct Interpreter<'a> {
    ir: &'a Ir,
    /// Integers are zero-extended.
    values: HashMap<Value, u64>,
}

impl Interpreter<'_> {
    /// The operands of the region's terminator.
    fn region(&mut self, region: Region, arguments: &[u64]) -> Vec<u64> {
        let ir = self.ir;
        self.values.extend(region.arguments(ir).iter().copied().zip(arguments.iter().copied()));
        for op in region.ops(ir) {
            let operands: Vec<u64> = op.operands(ir).iter().map(|operand| self.values[operand]).collect();
            if op.next(ir).is_none() {
                return operands;
            }
            for (&result, bits) in op.results(ir).iter().zip(self.op(op, &operands)) {
                let is_nan = result.ty(ir) == Type::F32 && f32::from_bits(bits as u32).is_nan();
                self.values.insert(
                    result,
                    if is_nan { f32::NAN.to_bits().into() } else { bits & u64::MAX >> (64 - self.width(result)) },
                );
            }
        }
        Vec::new()
    }

    fn width(&self, value: Value) -> u32 {
        value.ty(self.ir).bit_width(self.ir).unwrap()
    }

    fn op(&mut self, op: Op, operands: &[u64]) -> Vec<u64> {
        let (ir, regions) = (self.ir, op.regions(self.ir));
        match op.name(ir) {
            "func.call" => self
                .region(symbols::lookup_ref(ir, op, op.attr(ir, "callee").unwrap()).unwrap().regions(ir)[0], operands),
            "scf.if" => self.region(regions[1 - operands[0] as usize], &[]),
            "scf.for" => (operands[0]..operands[1])
                .step_by(operands[2] as usize)
                .fold(operands[3..].to_vec(), |carried, counter| {
                    self.region(regions[0], &[&[counter], &carried[..]].concat())
                }),
            "scf.while" => {
                let mut tested = self.region(regions[0], operands);
                while tested[0] == 1 {
                    let next = self.region(regions[1], &tested[1..]);
                    tested = self.region(regions[0], &next);
                }
                tested.split_off(1)
            }
            "arith.constant" => match op.attr(ir, "value").unwrap().kind(ir) {
                AttrKind::Integer { value, .. } => vec![value as u64],
                AttrKind::Float { bits, .. } => vec![bits as u64],
                other => panic!("cannot evaluate the constant {other:?}"),
            },
            "arith.select" => vec![operands[2 - operands[0] as usize]],
            name => {
                let name = name.strip_prefix("arith.").unwrap_or(name);
                let (left, right) = (operands[0], operands.get(1).copied().unwrap_or(0));
                let predicate =
                    op.attr(ir, "predicate").and_then(|predicate| predicate.as_int(ir)).unwrap_or(0) as usize;
                vec![match op.operands(ir)[0].ty(ir) {
                    Type::F32 => float(name, predicate, f32::from_bits(left as u32), f32::from_bits(right as u32)),
                    _ => integer(name, predicate, left, right, self.width(op.operands(ir)[0])),
                }]
            }
        }
    }
}

fn integer(name: &str, predicate: usize, a: u64, b: u64, width: u32) -> u64 {
    let [x, y] = [a, b].map(|bits| i128::from((bits << (64 - width)) as i64 >> (64 - width)));
    match name {
        "addi" => (x + y) as u64,
        "subi" => (x - y) as u64,
        "muli" => (x * y) as u64,
        "andi" => a & b,
        "ori" => a | b,
        "xori" => a ^ b,
        "minsi" => x.min(y) as u64,
        "maxsi" => x.max(y) as u64,
        "minui" => a.min(b),
        "maxui" => a.max(b),
        "divsi" => (x / y) as u64,
        "remsi" => (x % y) as u64,
        "floordivsi" => x.div_euclid(y) as u64,
        "ceildivsi" => -(-x).div_euclid(y) as u64,
        "divui" => a / b,
        "remui" => a % b,
        "ceildivui" => a.div_ceil(b),
        "shli" => a << b,
        "shrui" => a >> b,
        "shrsi" => (x >> b) as u64,
        "extsi" => x as u64,
        "extui" | "trunci" => a,
        "sitofp" => (x as f32).to_bits().into(),
        "uitofp" => (a as f32).to_bits().into(),
        "cmpi" => [a == b, a != b, x < y, x <= y, x > y, x >= y, a < b, a <= b, a > b, a >= b][predicate].into(),
        _ => panic!("cannot evaluate {name}"),
    }
}

fn float(name: &str, predicate: usize, a: f32, b: f32) -> u64 {
    let is_unordered = a.is_nan() || b.is_nan();
    let value = match name {
        "addf" => a + b,
        "subf" => a - b,
        "mulf" => a * b,
        "divf" => a / b,
        "negf" => -a,
        "maximumf" | "minimumf" if is_unordered => f32::NAN,
        "maximumf" => std::cmp::max_by(a, b, f32::total_cmp),
        "minimumf" => std::cmp::min_by(a, b, f32::total_cmp),
        "cmpf" => {
            let ordered = [false, a == b, a > b, a >= b, a < b, a <= b, a != b && !is_unordered, !is_unordered];
            let holds = match predicate {
                0..=7 => ordered[predicate],
                8..=13 => is_unordered || ordered[predicate - 7],
                _ => is_unordered || predicate == 15,
            };
            return holds.into();
        }
        _ => panic!("cannot evaluate {name}"),
    };
    value.to_bits().into()
}
