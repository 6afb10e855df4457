//! Random LLVM IR of many types, in which every result is defined.

use std::fmt::Write;

/// The words of the buffer for each thread: what it reads, and then what it writes.
pub const INPUT_WORDS: usize = 16;
pub const THREAD_WORDS: usize = INPUT_WORDS + 4 * STEPS;
const STEPS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    element: &'static str,
    bits: u32,
    count: u32,
}

const ELEMENTS: [(&str, u32); 8] =
    [("i8", 8), ("i16", 16), ("i32", 32), ("i64", 64), ("half", 16), ("bfloat", 16), ("float", 32), ("double", 64)];

impl Type {
    fn is_float(self) -> bool {
        !self.element.starts_with('i')
    }

    fn of(self, element: &str) -> String {
        if self.count == 1 { element.to_owned() } else { format!("<{} x {element}>", self.count) }
    }

    fn text(self) -> String {
        self.of(self.element)
    }

    fn splat(self, value: impl std::fmt::Display) -> String {
        if self.count == 1 { value.to_string() } else { format!("splat ({} {value})", self.element) }
    }
}

#[derive(Clone)]
struct Value {
    name: String,
    ty: Type,
}

impl Value {
    fn typed(&self) -> String {
        format!("{} {}", self.ty.text(), self.name)
    }
}

struct Generator {
    random: fastrand::Rng,
    text: String,
    count: usize,
    values: Vec<Value>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn emit(&mut self, ty: Type, expression: String) -> Value {
        self.count += 1;
        writeln!(self.text, "%v{} = {expression}", self.count).unwrap();
        Value { name: format!("%v{}", self.count), ty }
    }

    fn call(&mut self, ty: Type, name: &str, operands: &[Value]) -> Value {
        let operands: Vec<String> = operands.iter().map(Value::typed).collect();
        self.emit(ty, format!("call {} @llvm.{name}({})", ty.text(), operands.join(", ")))
    }

    /// The bits of a NaN are not defined.
    fn without_nan(&mut self, value: Value) -> Value {
        if !value.ty.is_float() {
            return value;
        }
        let is_nan = self.emit(value.ty, format!("fcmp uno {}, {}", value.typed(), value.name)).name;
        let ty = value.ty;
        self.emit(ty, format!("select {} {is_nan}, {} {}, {}", ty.of("i1"), ty.text(), ty.splat("3.0"), value.typed()))
    }

    fn operand(&mut self, ty: Type) -> Value {
        let known: Vec<Value> = self.values.iter().filter(|value| value.ty == ty).cloned().collect();
        match self.random.u8(..10) {
            0 if ty.is_float() => Value { name: ty.splat(self.pick(&["0.0", "1.0", "-0.5", "4.0", "12.5"])), ty },
            0 => Value { name: ty.splat(self.pick(&[0, 1, -1, 3, 8, 16, 24, 100, -128])), ty },
            2.. if !known.is_empty() => known[self.random.usize(known.len().saturating_sub(4)..known.len())].clone(),
            _ => {
                // What all lanes share is computed by the scalar unit.
                let base = self.pick(&["%own", "%own", "%data"]);
                let offset = 8 * self.random.usize(..INPUT_WORDS / 2 - 1);
                let place = self.emit(ty, format!("getelementptr i8, ptr addrspace(1) {base}, i32 {offset}")).name;
                let loaded = self.emit(ty, format!("load {}, ptr addrspace(1) {place}, align 4", ty.text()));
                self.without_nan(loaded)
            }
        }
    }

    fn on_integers(&mut self, ty: Type) -> Value {
        let [a, mut b] = [self.operand(ty), self.operand(ty)];
        let operation = self.pick(&[
            "add",
            "sub",
            "mul",
            "and",
            "or",
            "xor",
            "shl",
            "lshr",
            "ashr",
            "udiv",
            "srem",
            "smin",
            "smax",
            "umin",
            "umax",
            "uadd.sat",
            "usub.sat",
            "sadd.sat",
            "ssub.sat",
            "ctpop",
            "bitreverse",
            "ctlz",
            "cttz",
            "abs",
            "fshr",
            "fshl",
        ]);
        match operation {
            "shl" | "lshr" | "ashr" => b = self.emit(ty, format!("and {}, {}", b.typed(), ty.splat(ty.bits - 1))),
            "udiv" | "srem" => {
                let positive = self.emit(ty, format!("lshr {}, {}", b.typed(), ty.splat(ty.bits / 2)));
                b = self.emit(ty, format!("or {}, {}", positive.typed(), ty.splat(1)));
            }
            "add" | "sub" | "mul" | "and" | "or" | "xor" => {}
            "ctpop" | "bitreverse" => return self.call(ty, operation, &[a]),
            "ctlz" | "cttz" | "abs" => {
                return self.emit(ty, format!("call {} @llvm.{operation}({}, i1 false)", ty.text(), a.typed()));
            }
            "fshr" | "fshl" => {
                let amount = self.operand(ty);
                return self.call(ty, operation, &[a, b, amount]);
            }
            _ => return self.call(ty, operation, &[a, b]),
        }
        self.emit(ty, format!("{operation} {}, {}", a.typed(), b.name))
    }

    fn on_floats(&mut self, ty: Type) -> Value {
        let [a, b] = [self.operand(ty), self.operand(ty)];
        let operation = self.pick(&[
            "fadd",
            "fsub",
            "fmul",
            "fdiv",
            "fneg",
            "fabs",
            "floor",
            "ceil",
            "trunc",
            "rint",
            "sqrt",
            "fma",
            "minimumnum",
            "maximumnum",
            "minimum",
            "maximum",
            "copysign",
        ]);
        match operation {
            "fadd" | "fsub" | "fmul" | "fdiv" => self.emit(ty, format!("{operation} {}, {}", a.typed(), b.name)),
            "fneg" => self.emit(ty, format!("fneg {}", a.typed())),
            "fabs" | "floor" | "ceil" | "trunc" | "rint" | "sqrt" => self.call(ty, operation, &[a]),
            // LLVM rounds this twice for bfloat.
            "fma" if ty.element == "bfloat" => a,
            "fma" => {
                let c = self.operand(ty);
                self.call(ty, operation, &[a, b, c])
            }
            _ => {
                let b = if operation == "copysign" { self.without_nan(b) } else { b };
                self.call(ty, operation, &[a, b])
            }
        }
    }

    fn select(&mut self, ty: Type) -> Value {
        let other = Type { count: ty.count, ..self.any_type() };
        let comparison = if other.is_float() {
            self.pick(&["fcmp olt", "fcmp oeq", "fcmp uge", "fcmp one", "fcmp ule", "fcmp ord"])
        } else {
            self.pick(&["icmp eq", "icmp ne", "icmp slt", "icmp sge", "icmp ult", "icmp ugt"])
        };
        let [a, b] = [self.operand(other), self.operand(other)];
        let condition = self.emit(ty, format!("{comparison} {}, {}", a.typed(), b.name)).name;
        let [a, b] = [self.operand(ty), self.operand(ty)];
        self.emit(ty, format!("select {} {condition}, {}, {}", ty.of("i1"), a.typed(), b.typed()))
    }

    fn convert(&mut self, ty: Type) -> Value {
        let from = Type { count: ty.count, ..self.any_type() };
        let value = self.operand(from);
        let cast = match (from.is_float(), ty.is_float()) {
            (true, false) => {
                let name = self.pick(&["fptosi.sat", "fptoui.sat"]);
                return self.call(ty, name, &[value]);
            }
            // LLVM rounds these twice.
            (false, true) if ty.bits == 16 && from.bits > 16 => return self.operand(ty),
            (false, true) => self.pick(&["sitofp", "uitofp"]),
            _ if from.bits == ty.bits => return self.operand(ty),
            (true, true) => {
                if from.bits < ty.bits {
                    "fpext"
                } else {
                    "fptrunc"
                }
            }
            _ if from.bits < ty.bits => self.pick(&["sext", "zext"]),
            _ => "trunc",
        };
        self.emit(ty, format!("{cast} {} to {}", value.typed(), ty.text()))
    }

    fn rearrange(&mut self, ty: Type) -> Value {
        if ty.count == 1 {
            let vector = self.operand(Type { count: 2, ..ty });
            let index = self.random.u8(..2);
            return self.emit(ty, format!("extractelement {}, i32 {index}", vector.typed()));
        }
        let [a, b] = [self.operand(ty), self.operand(ty)];
        let indices: Vec<String> = (0..ty.count).map(|_| format!("i32 {}", self.random.u32(..2 * ty.count))).collect();
        self.emit(ty, format!("shufflevector {}, {}, {} <{}>", a.typed(), b.typed(), ty.of("i32"), indices.join(", ")))
    }

    fn any_type(&mut self) -> Type {
        let (element, bits) = self.pick(&ELEMENTS);
        Type { element, bits, count: self.random.u32(1..=2) }
    }
}

/// A kernel that stores some of its values, each at four words of its own.
pub fn generate(seed: u64) -> String {
    let mut generator =
        Generator { random: fastrand::Rng::with_seed(seed), text: String::new(), count: 0, values: Vec::new() };
    let types = [generator.any_type(), generator.any_type(), generator.any_type()];
    let mut stores = String::new();
    for step in 0..STEPS {
        let ty = generator.pick(&types);
        let value = match generator.random.u8(..8) {
            0 => generator.select(ty),
            1 => generator.convert(ty),
            2 => generator.rearrange(ty),
            _ if ty.is_float() => generator.on_floats(ty),
            _ => generator.on_integers(ty),
        };
        generator.values.push(value.clone());
        if generator.random.u8(..3) == 0 {
            let stored = generator.without_nan(value).typed();
            writeln!(stores, "%place{step} = getelementptr i32, ptr addrspace(1) %own, i32 {}", INPUT_WORDS + 4 * step)
                .unwrap();
            writeln!(stores, "store {stored}, ptr addrspace(1) %place{step}, align 4").unwrap();
        }
    }
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
         %t = call i32 @llvm.amdgcn.workitem.id.x()
         %own = getelementptr [{THREAD_WORDS} x i32], ptr addrspace(1) %data, i32 %t
         {}{stores}ret void
         }}",
        generator.text
    )
}
