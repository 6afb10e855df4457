//! Writes a random kernel as text, with its arguments.

use std::fmt::{self, Write};

use fastrand::Rng;

pub const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
pub const FLOATS: [&str; 4] = ["f16", "bf16", "f32", "f64"];
pub const SMALL_FLOATS: [&str; 4] = ["f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ"];

/// No tensor has more than this many elements.
pub const MAX_ELEMENTS: usize = 2048;

#[derive(Clone)]
pub enum Given {
    Buffer(Vec<u8>),
    Int(i64),
}

pub struct Program {
    pub text: String,
    pub arguments: Vec<Given>,
}

/// The type of a tensor, or of a scalar if the shape is empty.
#[derive(Clone, PartialEq)]
pub struct Ty {
    pub shape: Vec<usize>,
    pub element: String,
}

#[derive(Clone)]
pub struct Val {
    pub name: String,
    pub ty: Ty,
}

impl Ty {
    pub fn new(shape: &[usize], element: &str) -> Self {
        Self { shape: shape.to_vec(), element: element.to_owned() }
    }

    pub fn of(&self, element: &str) -> Self {
        Self::new(&self.shape, element)
    }

    pub fn shaped(&self, shape: &[usize]) -> Self {
        Self::new(shape, &self.element)
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_float(&self) -> bool {
        !self.element.starts_with('i')
    }

    pub fn bits(&self) -> usize {
        let digits = self.element.trim_start_matches(char::is_alphabetic);
        digits.split('E').next().unwrap().parse().unwrap()
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: String = self.shape.iter().map(|size| format!("{size}x")).collect();
        if sizes.is_empty() { f.write_str(&self.element) } else { write!(f, "tensor<{sizes}{}>", self.element) }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub struct Generator {
    pub random: Rng,
    body: String,
    names: usize,
    parameters: Vec<String>,
    arguments: Vec<Given>,
    /// The values that later steps may use, and whether one has.
    pub pool: Vec<(Val, bool)>,
    pub depth: usize,
}

pub fn generate(seed: u64) -> Program {
    let random = Rng::with_seed(seed);
    let mut g = Generator {
        random,
        body: String::new(),
        names: 0,
        parameters: Vec::new(),
        arguments: Vec::new(),
        pool: Vec::new(),
        depth: 0,
    };
    g.line("%pid = tt.get_program_id x : i32");
    let steps = g.random.usize(1..7);
    g.scope(steps, |_| ());
    let text = format!("tt.func public @random({}) {{\n{}  tt.return\n}}\n", g.parameters.join(", "), g.body);
    Program { text, arguments: g.arguments }
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn line(&mut self, text: impl fmt::Display) {
        writeln!(self.body, "{:indent$}{text}", "", indent = 2 + 2 * self.depth).unwrap();
    }

    pub fn name(&mut self, ty: &Ty) -> Val {
        self.names += 1;
        Val { name: format!("%v{}", self.names), ty: ty.clone() }
    }

    pub fn op(&mut self, ty: &Ty, text: impl fmt::Display) -> Val {
        let result = self.name(ty);
        self.line(format!("{result} = {text}"));
        result
    }

    pub fn parameter(&mut self, ty: Ty, promises: &[&str], given: Given) -> Val {
        let name = format!("%a{}", self.arguments.len());
        self.parameters.push(format!("{name}: {ty} {{{}}}", promises.join(", ")));
        self.arguments.push(given);
        Val { name, ty }
    }

    pub fn constant(&mut self, ty: &Ty, value: i64) -> Val {
        let number = if ty.is_float() { format!("{value}.0") } else { value.to_string() };
        self.op(
            ty,
            if ty.shape.is_empty() {
                format!("arith.constant {number} : {ty}")
            } else {
                format!("arith.constant dense<{number}> : {ty}")
            },
        )
    }

    /// An i32 that the compiler knows, or of which it knows at most that it is a multiple of 16.
    pub fn number(&mut self, value: usize) -> Val {
        let ty = Ty::new(&[], "i32");
        if self.random.bool() {
            return self.constant(&ty, value as i64);
        }
        self.parameter(
            ty,
            if value.is_multiple_of(16) { &["tt.divisibility = 16 : i32"] } else { &[] },
            Given::Int(value as i64),
        )
    }

    pub fn binary(&mut self, name: &str, a: &Val, b: &Val) -> Val {
        self.op(&a.ty, format!("{name} {a}, {b} : {}", a.ty))
    }

    pub fn with_constant(&mut self, name: &str, a: &Val, constant: i64) -> Val {
        let constant = self.constant(&a.ty, constant);
        self.binary(name, a, &constant)
    }

    pub fn compare(&mut self, predicate: &str, a: &Val, b: &Val) -> Val {
        let name = if a.ty.is_float() { "arith.cmpf" } else { "arith.cmpi" };
        self.op(&a.ty.of("i1"), format!("{name} {predicate}, {a}, {b} : {}", a.ty))
    }

    pub fn select(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        self.op(&a.ty, format!("arith.select {condition}, {a}, {b} : {}, {}", condition.ty, a.ty))
    }

    /// An op that is written `name operand attributes : type -> type`.
    pub fn unary(&mut self, name: &str, value: &Val, attributes: &str, ty: &Ty) -> Val {
        let arrow = if name.starts_with("arith.") { "to" } else { "->" };
        self.op(ty, format!("{name} {value}{attributes} : {} {arrow} {ty}", value.ty))
    }

    pub fn splat(&mut self, value: &Val, shape: &[usize]) -> Val {
        if shape.is_empty() { value.clone() } else { self.unary("tt.splat", value, "", &value.ty.shaped(shape)) }
    }

    pub fn expand(&mut self, value: &Val, axis: usize) -> Val {
        let mut shape = value.ty.shape.clone();
        shape.insert(axis, 1);
        self.unary("tt.expand_dims", value, &format!(" {{axis = {axis} : i32}}"), &value.ty.shaped(&shape))
    }

    /// A random shape of `rank` axes and `count` elements.
    pub fn shape(&mut self, rank: usize, count: usize) -> Vec<usize> {
        let mut cuts: Vec<u32> =
            (1..rank).map(|_| self.random.u32(..=count.ilog2())).chain([0, count.ilog2()]).collect();
        cuts.sort_unstable();
        cuts.windows(2).map(|pair| 1 << (pair[1] - pair[0])).collect()
    }

    pub fn element(&mut self) -> &'static str {
        self.pick(&[INTEGERS, FLOATS, ["i32", "f32", "f32", "f16"]].concat())
    }

    /// A value of the pool, mostly a recent one, that `fits`.
    pub fn take(&mut self, fits: impl Fn(&Ty) -> bool) -> Option<Val> {
        let skipped = self.pick(&[0, 0, 0, 1, 2]);
        let (value, is_used) =
            self.pool.iter_mut().rev().filter(|(value, _)| fits(&value.ty)).take(skipped + 1).last()?;
        *is_used = true;
        Some(value.clone())
    }

    pub fn any_tensor(&mut self) -> Val {
        self.take(|ty| !ty.shape.is_empty()).unwrap_or_else(|| {
            let (rank, count) = (self.random.usize(1..4), 1 << self.random.u32(..=MAX_ELEMENTS.ilog2()));
            let ty = Ty::new(&self.shape(rank, count), self.element());
            self.load(&ty)
        })
    }

    /// A value of `ty`, made from one of the pool if that has its shape.
    pub fn like(&mut self, ty: &Ty) -> Val {
        let earlier =
            (self.random.u8(..3) > 0).then(|| self.take(|other| other.shape == ty.shape || other.shape.is_empty()));
        match earlier.flatten() {
            Some(value) if value.ty.shape == ty.shape => self.cast(&value, &ty.element),
            Some(scalar) => {
                let scalar = self.cast(&scalar, &ty.element);
                self.splat(&scalar, &ty.shape)
            }
            None => self.load(ty),
        }
    }

    /// Converts in a way that is defined for every value.
    pub fn cast(&mut self, value: &Val, element: &str) -> Val {
        let (from, to) = (&value.ty, value.ty.of(element));
        let name = match (from.is_float(), to.is_float(), from.bits().cmp(&to.bits())) {
            _ if *from == to => return value.clone(),
            (false, false, std::cmp::Ordering::Less) => self.pick(&["arith.extsi", "arith.extui"]),
            (false, false, _) => "arith.trunci",
            (false, true, _) if from.bits() > 8 && to.bits() <= 16 => return self.cast_through(value, "i8", element),
            (false, true, _) if to.bits() == 8 => return self.cast_through(value, "f32", element),
            (false, true, _) => self.pick(&["arith.sitofp", "arith.uitofp"]),
            (true, false, _) => {
                let limited = self.limit(value, 100);
                return self.unary("arith.fptosi", &limited, "", &to);
            }
            (true, true, _) if from.bits() == 8 && matches!(element, "f16" | "bf16" | "f32") => "tt.fp_to_fp",
            (true, true, _) if to.bits() == 8 && matches!(from.bits(), 16 | 32) => {
                let limited = self.limit(value, 200);
                return self.unary("tt.fp_to_fp", &limited, ", rounding = rtne", &to);
            }
            (true, true, _) if from.bits() != 32 && to.bits() != 32 => return self.cast_through(value, "f32", element),
            (true, true, std::cmp::Ordering::Less) => "arith.extf",
            (true, true, _) => "arith.truncf",
        };
        self.unary(name, value, "", &to)
    }

    fn cast_through(&mut self, value: &Val, middle: &str, element: &str) -> Val {
        let middle = self.cast(value, middle);
        self.cast(&middle, element)
    }

    fn limit(&mut self, value: &Val, bound: i64) -> Val {
        let below = self.with_constant("arith.minimumf", value, bound);
        self.with_constant("arith.maximumf", &below, -bound)
    }

    /// Whole numbers from -3 to 4, whose sums and products are exact in any order.
    pub fn small(&mut self, value: &Val, element: &str) -> Val {
        let whole = self.cast(value, "i32");
        let low = self.with_constant("arith.andi", &whole, 7);
        let centred = self.with_constant("arith.subi", &low, 3);
        let ty = value.ty.of(element);
        match (ty.is_float(), ty.bits()) {
            (true, 8) => {
                let wide = self.unary("arith.sitofp", &centred, "", &ty.of("f32"));
                self.cast(&wide, element)
            }
            (true, _) => self.unary("arith.sitofp", &centred, "", &ty),
            _ => self.cast(&centred, element),
        }
    }

    /// Takes some steps, lets `finish` use their values, and stores those that nothing has used.
    pub fn scope<T>(&mut self, steps: usize, finish: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.pool.len();
        for _ in 0..steps {
            let result = self.step();
            self.pool.push((result, false));
        }
        let outcome = finish(self);
        for (value, _) in self.pool.split_off(outer).into_iter().filter(|(_, is_used)| !is_used) {
            self.store(&value);
        }
        outcome
    }
}
