//! Writes a random sharded program as text: a short chain of [steps](crate::steps), with shardings here and there.
//!
//! Partitioning changes the order of sums, so every sum must be exact. Integers are, since they wrap. Floats are summed
//! only while they are *small*: whole numbers of one digit, in a type of at least 24 bits of precision. No value is NaN.

use std::fmt::Display;

use fastrand::Rng;

use crate::meshes::Mesh;
use crate::steps::STEPS;

const SIZES: &[usize] = &[1, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 10, 12, 13, 16, 24];
const EVEN_SIZES: &[usize] = &[8, 8, 12, 16, 24];
const MAX_ELEMENTS: usize = 3000;
const MAX_RANK: usize = 5;

pub const BOOL: &str = "i1";
pub const I32: &str = "i32";
pub const F32: &str = "f32";
pub const COMPLEX: &str = "complex<f32>";
const ELEMENTS: &[&str] = &[
    F32, F32, F32, I32, I32, I32, BOOL, "i4", "i8", "ui8", "ui32", "i64", "f64", "bf16", "f16", "f8E4M3FN", "f8E5M2",
    "f4E2M1FN", COMPLEX,
];

#[derive(Clone)]
pub struct Value {
    pub name: String,
    pub shape: Vec<usize>,
    pub element: &'static str,
    pub is_small: bool,
}

impl Value {
    pub fn ty(&self) -> String {
        tensor(&self.shape, self.element)
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn is_integer(&self) -> bool {
        self.element.starts_with(['i', 'u'])
    }

    /// This value, known to be small or not.
    pub fn small_if(self, is_small: bool) -> Self {
        Self { is_small, ..self }
    }
}

pub fn tensor(shape: &[usize], element: &str) -> String {
    format!("tensor<{}{element}>", shape.iter().map(|size| format!("{size}x")).collect::<String>())
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `array<i64: ...>`
pub fn array<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items = join(items);
    if items.is_empty() { "array<i64>".to_owned() } else { format!("array<i64: {items}>") }
}

/// `shape` with another size in one dimension.
pub fn with_size(shape: &[usize], dim: usize, size: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape[dim] = size;
    shape
}

/// A function or another region that sees no values from outside.
#[derive(Default)]
pub struct Scope {
    pub arguments: Vec<Value>,
    pub body: String,
}

pub struct Generator {
    pub rng: Rng,
    pub mesh: Mesh,
    pub other_mesh: Option<Mesh>,
    /// The axes of the manual computations around the current op.
    pub manual_axes: Vec<usize>,
    sizes: &'static [usize],
    scope: Scope,
    pub functions: String,
    /// How many regions of steps are around the current op.
    pub depth: usize,
    names: usize,
}

impl Generator {
    pub fn program(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let mesh = Mesh::random(&mut rng);
        let mut generator = Self {
            other_mesh: (rng.f64() < 0.08).then(|| mesh.relative(&mut rng)),
            sizes: if rng.f64() < 0.2 { EVEN_SIZES } else { SIZES },
            rng,
            mesh,
            manual_axes: Vec::new(),
            scope: Scope::default(),
            functions: String::new(),
            depth: 0,
            names: 0,
        };
        generator.module()
    }

    fn module(&mut self) -> String {
        let rank = self.pick(&[1, 2, 2, 2, 3, 3]);
        let shape = self.shape(rank);
        let element = self.element();
        let first = self.argument(&shape, element);
        let mut made = vec![self.constrain(&first)];
        for _ in 0..self.rng.usize(1..=4) {
            let from = if self.chance(0.85) { made.len() - 1 } else { self.rng.usize(..made.len()) };
            let next = self.step(&made[from].clone());
            made.push(next);
        }
        let last = made.len() - 1;
        let results: Vec<&Value> =
            (0..=last).filter(|&index| index == last || self.chance(0.2)).map(|index| &made[index]).collect();

        let Scope { arguments, body } = std::mem::take(&mut self.scope);
        let arguments = join(arguments.iter().map(|it| format!("{}: {}", it.name, self.maybe_sharded_type(it, 0.5))));
        let result_types = join(results.iter().map(|it| self.maybe_sharded_type(it, 0.2)));
        let meshes: Vec<String> = [&self.mesh].into_iter().chain(&self.other_mesh).map(Mesh::definition).collect();
        format!(
            "module attributes {{mhlo.num_partitions = {} : i32}} {{\n{}\nfunc.func @main({arguments}) -> ({result_types}) {{\n\
             {body}return {} : {}\n}}\n{}}}\n",
            self.mesh.device_count(),
            meshes.join("\n"),
            join(results.iter().map(|it| &it.name)),
            join(results.iter().map(|it| it.ty())),
            self.functions,
        )
    }

    fn maybe_sharded_type(&mut self, value: &Value, chance: f64) -> String {
        if !self.chance(chance) {
            return value.ty();
        }
        format!("{} {{sdy.sharding = #sdy.sharding{}}}", value.ty(), self.sharding(value.rank()))
    }

    /// Applies a random step to `x`, which has at least one dimension, as the result does.
    pub fn step(&mut self, x: &Value) -> Value {
        loop {
            let arguments = self.scope.arguments.len();
            let body = self.scope.body.len();
            let step = self.pick(STEPS);
            let dim = self.rng.usize(..x.rank());
            let is_modest = |y: &Value| {
                (1..=MAX_RANK).contains(&y.rank()) && (1..=MAX_ELEMENTS).contains(&y.shape.iter().product())
            };
            match step(self, x, dim) {
                Some(y) if is_modest(&y) => return if self.chance(0.45) { self.constrain(&y) } else { y },
                _ => {
                    self.scope.arguments.truncate(arguments);
                    self.scope.body.truncate(body);
                }
            }
        }
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.f64() < probability
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn size(&mut self) -> usize {
        self.pick(self.sizes)
    }

    pub fn shape(&mut self, rank: usize) -> Vec<usize> {
        loop {
            let shape: Vec<usize> = (0..rank).map(|_| self.size()).collect();
            if shape.iter().product::<usize>() <= MAX_ELEMENTS {
                return shape;
            }
        }
    }

    pub fn element(&mut self) -> &'static str {
        self.pick(ELEMENTS)
    }

    pub fn permutation(&mut self, length: usize) -> Vec<usize> {
        let mut permutation: Vec<usize> = (0..length).collect();
        self.rng.shuffle(&mut permutation);
        permutation
    }

    /// `dim`, and some of the other dimensions of `x`.
    pub fn some_dims(&mut self, x: &Value, dim: usize) -> Vec<usize> {
        (0..x.rank()).filter(|&other| other == dim || self.chance(0.3)).collect()
    }

    pub fn sharding(&mut self, rank: usize) -> String {
        let mesh = match &self.other_mesh {
            Some(other) if self.manual_axes.is_empty() && self.rng.f64() < 0.4 => other,
            _ => &self.mesh,
        };
        mesh.sharding(&mut self.rng, rank, &self.manual_axes)
    }

    pub fn constrain(&mut self, x: &Value) -> Value {
        let name = self.pick(&["sdy.sharding_constraint", "sdy.sharding_constraint", "sdy.reshard"]);
        let attrs = format!("sharding = #sdy.sharding{}", self.sharding(x.rank()));
        self.moved(name, &[x], &attrs, &x.shape)
    }

    /// A name for a new value, which is not known to be small.
    pub fn value(&mut self, shape: &[usize], element: &'static str) -> Value {
        Value { name: format!("%v{}", self.number()), shape: shape.to_vec(), element, is_small: false }
    }

    /// A number that has not been used.
    pub fn number(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn argument(&mut self, shape: &[usize], element: &'static str) -> Value {
        let argument = self.value(shape, element).small_if(true);
        self.scope.arguments.push(argument.clone());
        argument
    }

    /// A small value from outside, which may be sharded. None of its elements is zero, unless it is boolean.
    pub fn input(&mut self, shape: &[usize], element: &'static str) -> Value {
        let argument = self.argument(shape, element);
        if self.chance(0.4) { self.constrain(&argument) } else { argument }
    }

    /// Appends the op `name`. `regions` is the text of its regions.
    pub fn write(&mut self, name: &str, operands: &[&Value], attrs: &str, regions: &[String], results: &[Value]) {
        let assigned =
            if results.is_empty() { String::new() } else { format!("{} = ", join(results.iter().map(|it| &it.name))) };
        let regions = if regions.is_empty() { String::new() } else { format!(" ({})", join(regions)) };
        self.scope.body += &format!(
            "{assigned}\"{name}\"({}){regions} {{{attrs}}} : ({}) -> ({})\n",
            join(operands.iter().map(|it| &it.name)),
            join(operands.iter().map(|it| it.ty())),
            join(results.iter().map(Value::ty)),
        );
    }

    /// Appends an op with one result and no region. A name without a dialect is StableHLO's.
    pub fn op(
        &mut self,
        name: &str,
        operands: &[&Value],
        attrs: &str,
        shape: &[usize],
        element: &'static str,
    ) -> Value {
        let name = if name.contains('.') { name.to_owned() } else { format!("stablehlo.{name}") };
        let result = self.value(shape, element);
        self.write(&name, operands, attrs, &[], std::slice::from_ref(&result));
        result
    }

    /// An op whose result has only elements of its operands, of which the first gives the type.
    pub fn moved(&mut self, name: &str, operands: &[&Value], attrs: &str, shape: &[usize]) -> Value {
        let is_small = operands.iter().all(|it| it.is_small || it.element != operands[0].element);
        self.op(name, operands, attrs, shape, operands[0].element).small_if(is_small)
    }

    /// An elementwise op whose result has the type of its last operand.
    pub fn pointwise(&mut self, name: &str, operands: &[&Value]) -> Value {
        let last = operands[operands.len() - 1];
        self.op(name, operands, "", &last.shape, last.element)
    }

    pub fn compare(&mut self, a: &Value, direction: &str, b: &Value) -> Value {
        let attrs = format!("comparison_direction = #stablehlo<comparison_direction {direction}>");
        self.op("compare", &[a, b], &attrs, &a.shape, BOOL).small_if(true)
    }

    /// A constant that has `number` in every place.
    pub fn full(&mut self, shape: &[usize], element: &'static str, number: i64) -> Value {
        let literal = match element {
            BOOL => (number != 0).to_string(),
            COMPLEX => format!("({number}.0, 0.0)"),
            _ if element.starts_with(['i', 'u']) => number.to_string(),
            _ => format!("{number}.0"),
        };
        self.constant(shape, element, &literal).small_if(number.abs() < 10)
    }

    pub fn constant(&mut self, shape: &[usize], element: &'static str, literal: &str) -> Value {
        self.op("constant", &[], &format!("value = dense<{literal}> : {}", tensor(shape, element)), shape, element)
    }

    /// A constant of random integers from `range`.
    pub fn table(&mut self, shape: &[usize], range: std::ops::Range<i32>) -> Value {
        let words = (0..shape.iter().product()).map(|_| format!("{:08X}", self.rng.i32(range.clone()).swap_bytes()));
        let literal = format!("\"0x{}\"", words.collect::<String>());
        self.constant(shape, I32, &literal)
    }

    pub fn convert(&mut self, x: &Value, element: &'static str) -> Value {
        if x.element == element {
            return x.clone();
        }
        // A negative number is large once it is unsigned.
        self.op("convert", &[x], "", &x.shape, element).small_if(x.is_small && !element.starts_with('u'))
    }

    /// `x` as small numbers of type `element`.
    pub fn small(&mut self, x: &Value, element: &'static str) -> Value {
        let converted = self.convert(x, if x.is_small { element } else { I32 });
        if converted.is_small {
            return converted;
        }
        let whole = self.convert(&converted, I32);
        let five = self.full(&x.shape, I32, 5);
        let digit = self.pointwise("remainder", &[&whole, &five]);
        let digit = if element.starts_with('u') { self.pointwise("abs", &[&digit]) } else { digit };
        self.convert(&digit, element).small_if(true)
    }

    /// `x` in a form whose sums, and sums of products, are exact.
    pub fn summable(&mut self, x: &Value) -> Value {
        match x.element {
            BOOL => self.convert(x, I32),
            _ if x.is_integer() => x.clone(),
            F32 | "f64" | COMPLEX => self.small(x, x.element),
            _ => self.small(x, F32),
        }
    }

    /// `x` in a type that has an order.
    pub fn ordered(&mut self, x: &Value) -> Value {
        if x.element == COMPLEX { self.part(x) } else { x.clone() }
    }

    fn part(&mut self, x: &Value) -> Value {
        let part = self.pick(&["real", "imag"]);
        self.op(part, &[x], "", &x.shape, F32).small_if(x.is_small)
    }

    /// The text of a region with these arguments, whose ops `fill` writes. It ends with `terminator`.
    pub fn region(
        &mut self,
        arguments: &[Value],
        terminator: &str,
        fill: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> String {
        let outer = std::mem::take(&mut self.scope.body);
        let results = fill(self);
        self.write(terminator, &results.iter().collect::<Vec<_>>(), "", &[], &[]);
        let body = std::mem::replace(&mut self.scope.body, outer);
        format!("{{\n^bb0({}):\n{body}}}", declarations(arguments))
    }

    /// A region that combines two scalars with the op `name`.
    pub fn combiner(&mut self, name: &str, element: &'static str) -> String {
        let pair = [self.value(&[], element), self.value(&[], element)];
        self.region(&pair, "stablehlo.return", |g| vec![g.pointwise(name, &[&pair[0], &pair[1]])])
    }

    /// Lets `fill` write a scope of its own, whose first argument is like `x`. Further ones are added as inputs are drawn.
    pub fn isolated(&mut self, x: &Value, fill: impl FnOnce(&mut Self, &Value) -> Value) -> (Scope, Value) {
        let outer = std::mem::take(&mut self.scope);
        let first = self.argument(&x.shape, x.element).small_if(x.is_small);
        let result = fill(self, &first);
        (std::mem::replace(&mut self.scope, outer), result)
    }
}

/// `%a: tensor<...>, %b: tensor<...>`
pub fn declarations(values: &[Value]) -> String {
    join(values.iter().map(|it| format!("{}: {}", it.name, it.ty())))
}
