//! Random kernels of integers and pointers, as text.
//!
//! A kernel is grown from its stores: a value of some type is either one that is in scope, or a new op whose operands
//! are asked for in turn. Constants and arguments favour small powers of two and the edges of their types, where facts
//! are strong and where they break.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Int(u32),
    /// To integers of so many bits.
    Pointer(u32),
}

#[derive(Clone, Copy, PartialEq)]
struct Ty {
    element: Element,
    shape: &'static [u32],
}

impl Ty {
    const fn scalar(element: Element) -> Self {
        Self { element, shape: &[] }
    }

    fn of_ints(self, bits: u32) -> Self {
        Self { element: Element::Int(bits), ..self }
    }

    fn with_shape(self, shape: &'static [u32]) -> Self {
        Self { shape, ..self }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = match self.element {
            Element::Int(bits) => format!("i{bits}"),
            Element::Pointer(bits) => format!("!tt.ptr<i{bits}>"),
        };
        let sizes: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        if sizes.is_empty() { f.write_str(&element) } else { write!(f, "tensor<{sizes}{element}>") }
    }
}

const BOOL: Ty = Ty::scalar(Element::Int(1));
const I32: Ty = Ty::scalar(Element::Int(32));

/// The parameters of every kernel, and what is promised to divide each.
const PARAMETERS: [(Ty, i128); 8] = [
    (I32, 1),
    (I32, 16),
    (Ty::scalar(Element::Int(64)), 4),
    (Ty::scalar(Element::Int(8)), 1),
    (BOOL, 1),
    (Ty::scalar(Element::Pointer(8)), 16),
    (Ty::scalar(Element::Pointer(32)), 16),
    (Ty::scalar(Element::Pointer(32)), 4),
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A number of so many `bits`, with a sign unless it is an `i1`.
fn number(rng: &mut Rng, bits: u32) -> i128 {
    if bits == 1 {
        return rng.bool().into();
    }
    let half = 1 << (bits - 1);
    match rng.u8(..8) {
        0..3 => 1 << rng.u32(..6),
        3 => (1 << rng.u32(..5)) - 1,
        4 => -(1 << rng.u32(..5)),
        5 => half - rng.i128(1..=8),
        6 => pick(rng, &[-half, half / 2, half / 4, 0]),
        _ => rng.i128(-20..40),
    }
}

/// Arguments that keep the promises of the parameters.
pub fn arguments(rng: &mut Rng) -> Vec<i128> {
    let argument = |(ty, divisor): (Ty, i128)| match ty.element {
        Element::Int(bits) => number(rng, bits) & -divisor,
        Element::Pointer(_) => rng.i128(1 << 20..1 << 21) & -divisor,
    };
    PARAMETERS.map(argument).to_vec()
}

/// The kernel stores only through an argument of its own, which comes last and is not among the [`arguments`].
pub fn kernel(rng: &mut Rng) -> String {
    let mut generator = Generator { rng, text: String::new(), scope: Vec::new(), value_count: 0 };
    let mut parameters = String::new();
    for (ty, divisor) in PARAMETERS {
        parameters += &format!("{}: {ty} {{tt.divisibility = {divisor} : i32}}, ", generator.declare(ty));
    }
    for _ in 0..3 {
        let shape = pick(generator.rng, &[&[][..], &[8], &[8], &[32], &[4, 8], &[8, 4]]);
        let bits = pick(generator.rng, &[8, 32, 32, 64]);
        generator.store(Ty { element: Element::Int(bits), shape });
    }
    format!("tt.func public @random({parameters}%out: !tt.ptr<i64>) {{\n{}tt.return\n}}", generator.text)
}

struct Generator<'a> {
    rng: &'a mut Rng,
    text: String,
    scope: Vec<(String, Ty)>,
    value_count: usize,
}

impl Generator<'_> {
    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }

    fn name(&mut self) -> String {
        self.value_count += 1;
        format!("%v{}", self.value_count)
    }

    fn declare(&mut self, ty: Ty) -> String {
        let name = self.name();
        self.scope.push((name.clone(), ty));
        name
    }

    fn define(&mut self, ty: Ty, op: String) -> String {
        let name = self.declare(ty);
        self.line(format!("{name} = {op}"));
        name
    }

    fn store(&mut self, ty: Ty) {
        let value = self.value(ty, 5);
        let element = Ty::scalar(ty.element);
        let pointers = Ty { element: Element::Pointer(self.bits(ty)), ..ty };
        let mut address = self.name();
        self.line(format!("{address} = tt.bitcast %out : !tt.ptr<i64> -> !tt.ptr<{element}>"));
        if !ty.shape.is_empty() {
            let scalar = std::mem::replace(&mut address, self.name());
            self.line(format!("{address} = tt.splat {scalar} : !tt.ptr<{element}> -> {pointers}"));
        }
        self.line(format!("tt.store {address}, {value} : {pointers}"));
    }

    fn bits(&self, ty: Ty) -> u32 {
        let (Element::Int(bits) | Element::Pointer(bits)) = ty.element;
        bits
    }

    fn constant(&mut self, ty: Ty, number: i128) -> String {
        let literal = if self.bits(ty) == 1 { (number != 0).to_string() } else { number.to_string() };
        match ty {
            BOOL => self.define(ty, format!("arith.constant {literal}")),
            Ty { shape: [], .. } => self.define(ty, format!("arith.constant {literal} : {ty}")),
            _ => self.define(ty, format!("arith.constant dense<{literal}> : {ty}")),
        }
    }

    fn in_scope(&mut self, ty: Ty) -> Option<String> {
        let fitting: Vec<&String> = self.scope.iter().filter(|(_, own)| *own == ty).map(|(name, _)| name).collect();
        // The later of two choices, so that what a loop carries is used in its body.
        let index = self.rng.choice(0..fitting.len())?.max(self.rng.usize(..fitting.len()));
        Some(fitting[index].clone())
    }

    /// A value of `ty` that is at most `depth` new ops away from the simplest ones.
    fn value(&mut self, ty: Ty, depth: u32) -> String {
        if (depth == 0 || self.rng.u8(..5) == 0)
            && self.rng.bool()
            && let Some(known) = self.in_scope(ty)
        {
            return known;
        }
        let Some(depth) = depth.checked_sub(1) else { return self.simplest(ty) };
        match (self.rng.u8(..24), ty.element) {
            (0, _) => self.select(ty, depth),
            (1, _) => self.conditional(ty, depth),
            (2, _) => self.for_loop(ty, depth),
            (3, _) if self.rng.u8(..3) == 0 => self.while_loop(ty, depth),
            (4, _) if self.rng.u8(..3) == 0 => self.assuming(ty, depth),
            (5..9, _) if !ty.shape.is_empty() => self.rearranged(ty, depth),
            (_, Element::Pointer(_)) => self.pointer(ty, depth),
            (..18, Element::Int(1)) => self.comparison(ty, depth),
            (9..12, _) => self.cast(ty, depth),
            (12, Element::Int(8 | 32)) => self.load(ty, depth),
            _ => self.arithmetic(ty, depth),
        }
    }

    fn simplest(&mut self, ty: Ty) -> String {
        match (ty.element, ty.shape) {
            (Element::Pointer(_), []) => self.in_scope(ty).expect("a parameter has this type"),
            (Element::Int(32), []) if self.rng.u8(..4) == 0 => self.define(ty, "tt.get_program_id x : i32".to_owned()),
            (Element::Int(32), &[size]) if self.rng.u8(..4) != 0 => {
                let start = pick(self.rng, &[0, 0, 0, 2, 8]);
                self.define(ty, format!("tt.make_range {{start = {start} : i32, end = {} : i32}} : {ty}", start + size))
            }
            (Element::Int(bits), _) if ty.shape.is_empty() || self.rng.u8(..3) == 0 => {
                let number = number(self.rng, bits);
                self.constant(ty, number)
            }
            (Element::Int(1 | 8 | 64), [_]) if self.rng.bool() => self.resize(ty, 32, 0),
            _ => self.rearranged(ty, 0),
        }
    }

    fn rearranged(&mut self, ty: Ty, depth: u32) -> String {
        let choices: &[(&str, &'static [u32], &str)] = match ty.shape {
            _ if self.rng.u8(..4) == 0 => &[("splat", &[], "")],
            [1, 8] => &[("expand_dims", &[8], "{axis = 0 : i32}")],
            [4, 1] => &[("expand_dims", &[4], "{axis = 1 : i32}")],
            [4, 8] => &[("broadcast", &[1, 8], ""), ("broadcast", &[4, 1], ""), ("reshape", &[32], "")],
            [8, 4] => &[("trans", &[4, 8], "{order = array<i32: 1, 0>}"), ("reshape", &[4, 8], "")],
            [32] if depth > 0 => &[("reshape", &[4, 8], ""), ("reshape", &[8, 4], "")],
            _ => &[("splat", &[], "")],
        };
        let (op, shape, attributes) = pick(self.rng, choices);
        let from = ty.with_shape(shape);
        let source = self.value(from, depth);
        self.define(ty, format!("tt.{op} {source} {attributes} : {from} -> {ty}"))
    }

    fn arithmetic(&mut self, ty: Ty, depth: u32) -> String {
        let common = ["addi", "addi", "addi", "subi", "muli", "divsi", "remsi", "andi"];
        let rare = ["divui", "remui", "ori", "xori", "shli", "shrsi", "shrui", "minsi", "maxsi", "minui", "maxui"];
        let op = if self.rng.u8(..3) == 0 { pick(self.rng, &rare) } else { pick(self.rng, &common) };
        let bits = self.bits(ty);
        let lhs = self.value(ty, depth);
        let rhs = match (op, self.rng.u8(..4)) {
            ("shli" | "shrsi" | "shrui", 1..) => {
                let amount = self.rng.u32(..bits.min(5));
                self.constant(ty, amount.into())
            }
            (_, 0) | ("divsi" | "divui" | "remsi" | "remui" | "muli" | "andi", 1 | 2) => {
                let number = number(self.rng, bits);
                self.constant(ty, number)
            }
            (_, 1) if !ty.shape.is_empty() => self.rearranged(ty, depth),
            _ => self.value(ty, depth),
        };
        self.define(ty, format!("arith.{op} {lhs}, {rhs} : {ty}"))
    }

    fn comparison(&mut self, ty: Ty, depth: u32) -> String {
        let compared = ty.of_ints(pick(self.rng, &[1, 8, 32, 32, 32, 64]));
        let predicate = pick(self.rng, &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
        let mut operands = [self.value(compared, depth), self.value(compared, depth / 2)];
        self.rng.shuffle(&mut operands);
        self.define(ty, format!("arith.cmpi {predicate}, {}, {} : {compared}", operands[0], operands[1]))
    }

    fn cast(&mut self, ty: Ty, depth: u32) -> String {
        let from_bits = pick(self.rng, &[1, 8, 32, 32, 64]);
        if from_bits != self.bits(ty) {
            return self.resize(ty, from_bits, depth);
        }
        if from_bits != 64 {
            return self.arithmetic(ty, depth);
        }
        let from = Ty { element: Element::Pointer(pick(self.rng, &[8, 32])), ..ty };
        let pointer = self.value(from, depth);
        self.define(ty, format!("tt.ptr_to_int {pointer} : {from} -> {ty}"))
    }

    fn resize(&mut self, ty: Ty, from_bits: u32, depth: u32) -> String {
        let op = if from_bits > self.bits(ty) { "trunci" } else { pick(self.rng, &["extsi", "extsi", "extui"]) };
        let from = ty.of_ints(from_bits);
        let source = self.value(from, depth);
        self.define(ty, format!("arith.{op} {source} : {from} to {ty}"))
    }

    fn pointer(&mut self, ty: Ty, depth: u32) -> String {
        if self.bits(ty) == 8 && self.rng.u8(..4) == 0 {
            let (op, from) = pick(self.rng, &[("bitcast", Element::Pointer(32)), ("int_to_ptr", Element::Int(64))]);
            let from = Ty { element: from, ..ty };
            let source = self.value(from, depth);
            return self.define(ty, format!("tt.{op} {source} : {from} -> {ty}"));
        }
        let offsets = ty.of_ints(pick(self.rng, &[8, 32, 32, 32, 64]));
        let pointer = self.value(ty, depth);
        let offset = self.value(offsets, depth);
        self.define(ty, format!("tt.addptr {pointer}, {offset} : {ty}, {offsets}"))
    }

    fn load(&mut self, ty: Ty, depth: u32) -> String {
        let pointers = Ty { element: Element::Pointer(self.bits(ty)), ..ty };
        let mut operands = vec![self.value(pointers, depth)];
        if self.rng.bool() {
            operands.push(self.value(ty.of_ints(1), depth));
            operands.push(self.value(ty, 0));
        }
        self.define(ty, format!("tt.load {} : {pointers}", operands.join(", ")))
    }

    fn select(&mut self, ty: Ty, depth: u32) -> String {
        let condition_type = if self.rng.bool() { BOOL } else { ty.of_ints(1) };
        let condition = self.value(condition_type, depth);
        let taken = self.value(ty, depth);
        let otherwise = self.value(ty, depth);
        let types = if condition_type == BOOL { ty.to_string() } else { format!("{condition_type}, {ty}") };
        self.define(ty, format!("arith.select {condition}, {taken}, {otherwise} : {types}"))
    }

    /// Assumes something about a scalar, which what follows is likely to use.
    fn assuming(&mut self, ty: Ty, depth: u32) -> String {
        let condition = self.comparison(BOOL, 0);
        self.line(format!("llvm.intr.assume {condition} : i1"));
        self.value(ty, depth)
    }

    fn conditional(&mut self, ty: Ty, depth: u32) -> String {
        let condition = self.value(BOOL, depth.min(2));
        let name = self.name();
        let outer = self.scope.len();
        for opening in [format!("{name} = scf.if {condition} -> {ty} {{"), "} else {".to_owned()] {
            self.line(opening);
            let value = self.value(ty, depth);
            self.line(format!("scf.yield {value} : {ty}"));
            self.scope.truncate(outer);
        }
        self.line("}".to_owned());
        self.scope.push((name.clone(), ty));
        name
    }

    /// Carries a value of `ty`, and pointers that move on and are loaded from.
    fn for_loop(&mut self, ty: Ty, depth: u32) -> String {
        let first = self.value(I32, 0);
        let step = pick(self.rng, &[1, 2, 3, 4, 16]);
        let length = self.rng.i128(0..5 * step);
        let length = self.constant(I32, length);
        let end = self.define(I32, format!("arith.addi {first}, {length} : i32"));
        let step = self.constant(I32, step);
        let start = if self.rng.u8(..6) == 0 { self.poison(ty) } else { self.value(ty, depth.min(2)) };
        let pointers = Ty { element: Element::Pointer(32), ..ty };
        let base = self.value(pointers, 1);

        let name = self.name();
        let outer = self.scope.len();
        let [counter, carried, pointer] = [I32, ty, pointers].map(|ty| self.declare(ty));
        let comparison = pick(self.rng, &["", "", "", "unsigned"]);
        self.line(format!("{name}:2 = scf.for {comparison} {counter} = {first} to {end} step {step}"));
        self.line(format!("iter_args({carried} = {start}, {pointer} = {base}) -> ({ty}, {pointers}) : i32 {{"));
        let loaded = self.define(ty.of_ints(32), format!("tt.load {pointer} : {pointers}"));
        let next = match ty.element {
            Element::Int(32) if self.rng.bool() => self.define(ty, format!("arith.addi {carried}, {loaded} : {ty}")),
            _ => self.value(ty, depth),
        };
        let stride = self.value(ty.of_ints(32), 1);
        let moved = self.define(pointers, format!("tt.addptr {pointer}, {stride} : {pointers}, {}", ty.of_ints(32)));
        self.line(format!("scf.yield {next}, {moved} : {ty}, {pointers}"));
        let stages = self.rng.u8(2..5);
        self.line(format!("}} {{tt.num_stages = {stages} : i32}}"));
        self.scope.truncate(outer);
        self.scope.extend([(format!("{name}#1"), pointers), (format!("{name}#0"), ty)]);
        format!("{name}#0")
    }

    /// Nothing but the caller uses it.
    fn poison(&mut self, ty: Ty) -> String {
        let name = self.name();
        self.line(format!("{name} = ub.poison : {ty}"));
        name
    }

    /// Counts up to 3.
    fn while_loop(&mut self, ty: Ty, depth: u32) -> String {
        let [zero, one, end] = [0, 1, 3].map(|number| self.constant(I32, number));
        let start = self.value(ty, depth.min(2));
        let name = self.name();
        let outer = self.scope.len();
        let [counter, carried] = [I32, ty].map(|ty| self.declare(ty));
        self.line(format!(
            "{name}:2 = scf.while ({counter} = {zero}, {carried} = {start}) : (i32, {ty}) -> (i32, {ty}) {{"
        ));
        let goes_on = self.define(BOOL, format!("arith.cmpi slt, {counter}, {end} : i32"));
        self.line(format!("scf.condition({goes_on}) {counter}, {carried} : i32, {ty}"));
        self.scope.truncate(outer);

        let [counter, carried] = [I32, ty].map(|ty| self.declare(ty));
        self.line(format!("}} do {{\n^body({counter}: i32, {carried}: {ty}):"));
        let next = self.value(ty, depth);
        let counted = self.define(I32, format!("arith.addi {counter}, {one} : i32"));
        self.line(format!("scf.yield {counted}, {next} : i32, {ty}\n}}"));
        self.scope.truncate(outer);
        self.scope.push((format!("{name}#1"), ty));
        format!("{name}#1")
    }
}
