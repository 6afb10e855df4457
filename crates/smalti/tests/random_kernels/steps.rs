//! The steps of a random kernel. Each has one result whatever the order of its sums.

use crate::accesses::Contents;
use crate::generator::{Generator, MAX_ELEMENTS, SMALL_FLOATS, Ty, Val};

const INTEGER_OPS: [&str; 10] = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui"];
const FLOAT_OPS: [&str; 5] = ["addf", "subf", "mulf", "maximumf", "minimumf"];

impl Generator {
    pub fn step(&mut self) -> Val {
        let kind = self.random.u8(..if self.depth < 2 { 20 } else { 17 });
        if kind < 3 {
            return self.dot();
        }
        let value = self.any_tensor();
        match kind {
            3 | 4 => self.arithmetic(&value),
            5 => self.choice(&value),
            6 => self.conversion(&value),
            7 | 8 => self.reduction(&value),
            9 => self.scan(&value),
            10 => self.transposition(&value),
            11 => {
                let rank = self.random.usize(1..4);
                let shape = self.shape(rank, value.ty.count());
                self.unary("tt.reshape", &value, "", &value.ty.shaped(&shape))
            }
            12 => self.join_or_split(&value),
            13 => self.gather(&value),
            14 => self.broadcast(&value),
            15 => self.histogram(&value),
            16 => self.atomic(&value),
            17 | 18 => self.counted_loop(&value),
            _ => self.branch(&value),
        }
    }

    fn arithmetic(&mut self, a: &Val) -> Val {
        let b = self.like(&a.ty);
        if !a.ty.is_float() && self.random.u8(..4) == 0 {
            let name = self.pick(&["shli", "shrsi", "shrui", "divsi", "divui", "remsi", "remui"]);
            let low = self.with_constant("arith.andi", &b, 6);
            let amount = self.with_constant("arith.ori", &low, 1);
            return self.binary(&format!("arith.{name}"), a, &amount);
        }
        let name = self.pick(if a.ty.is_float() { &FLOAT_OPS[..] } else { &INTEGER_OPS });
        self.binary(&format!("arith.{name}"), a, &b)
    }

    fn choice(&mut self, a: &Val) -> Val {
        let (b, predicate) =
            (self.like(&a.ty), self.pick(if a.ty.is_float() { &["olt", "oge", "une"] } else { &["slt", "uge", "ne"] }));
        let (condition, other) = (self.compare(predicate, a, &b), self.like(&a.ty));
        if self.random.bool() {
            return self.select(&condition, a, &other);
        }
        // Booleans must survive a change of layout too.
        let moved = self.transposition(&condition);
        self.unary("arith.extui", &moved, "", &moved.ty.of("i8"))
    }

    fn conversion(&mut self, value: &Val) -> Val {
        let element = self.element();
        match self.random.u8(..4) {
            0 if value.ty.is_float() => {
                self.unary("tt.bitcast", value, "", &value.ty.of(&format!("i{}", value.ty.bits())))
            }
            1 => {
                let (small, wide) = (self.pick(&SMALL_FLOATS), self.pick(&["f16", "bf16", "f32"]));
                let narrowed = self.cast(value, small);
                self.cast(&narrowed, wide)
            }
            _ => self.cast(value, element),
        }
    }

    /// A `tt.reduce` or `tt.scan` of `sources` whose body is `combine`.
    fn combining(
        &mut self,
        head: &str,
        sources: &[Val],
        shape: &[usize],
        combine: impl FnOnce(&mut Self, &[Val], &[Val]) -> Vec<Val>,
    ) -> Vec<Val> {
        let list =
            |values: &[Val], text: &dyn Fn(&Val) -> String| values.iter().map(text).collect::<Vec<_>>().join(", ");
        let (names, types) = (
            |values: &[Val]| list(values, &Val::to_string),
            |values: &[Val]| list(values, &|value| value.ty.to_string()),
        );
        let [results, left, right] = [shape, &[], &[]]
            .map(|shape| sources.iter().map(|source| self.name(&source.ty.shaped(shape))).collect::<Vec<_>>());
        let (name, properties) = head.split_once(' ').unwrap();
        self.line(format!("{} = \"{name}\"({}) <{{{properties}}}> ({{", names(&results), names(sources)));
        self.line(format!("^bb0({}):", list(&[&left[..], &right].concat(), &|value| format!("{value}: {}", value.ty))));
        let combined = combine(self, &left, &right);
        self.line(format!("{name}.return {} : {}", names(&combined), types(&combined)));
        self.line(format!("}}) : ({}) -> ({})", types(sources), types(&results)));
        results
    }

    /// A `tt.reduce` or `tt.scan` by one op.
    fn plainly(&mut self, head: &str, value: &Val, shape: &[usize]) -> Val {
        let name = self.pick(if value.ty.is_float() {
            &["addf", "maximumf", "minimumf"][..]
        } else {
            &["addi", "addi", "muli", "xori", "maxsi", "minui"]
        });
        let source = if name == "addf" {
            self.small(value, if value.ty.bits() == 64 { "f64" } else { "f32" })
        } else {
            value.clone()
        };
        self.combining(head, &[source], shape, |g, a, b| vec![g.binary(&format!("arith.{name}"), &a[0], &b[0])])
            .remove(0)
    }

    fn reduction(&mut self, value: &Val) -> Val {
        let (axis, mut shape) = (self.random.usize(..value.ty.shape.len()), value.ty.shape.clone());
        shape.remove(axis);
        let head = format!("tt.reduce axis = {axis} : i32");
        let result = if self.random.u8(..4) > 0 {
            self.plainly(&head, value, &shape)
        } else {
            let sources = [self.cast(value, "i16"), self.along(&value.ty.shape, axis, |_, range| range)];
            let first_greatest = |g: &mut Self, a: &[Val], b: &[Val]| {
                let (greater, equal, earlier) =
                    (g.compare("sgt", &a[0], &b[0]), g.compare("eq", &a[0], &b[0]), g.compare("slt", &a[1], &b[1]));
                let tie = g.binary("arith.andi", &equal, &earlier);
                let wins = g.binary("arith.ori", &greater, &tie);
                vec![g.select(&wins, &a[0], &b[0]), g.select(&wins, &a[1], &b[1])]
            };
            self.combining(&head, &sources, &shape, first_greatest).remove(1)
        };
        if self.random.bool() {
            return result;
        }
        // As a softmax does, the result is used with what it came from.
        let spread = if shape.is_empty() {
            self.splat(&result, &value.ty.shape)
        } else {
            let kept = self.expand(&result, axis);
            self.unary("tt.broadcast", &kept, "", &value.ty.of(&result.ty.element))
        };
        let source = self.cast(value, &result.ty.element);
        self.binary(if source.ty.is_float() { "arith.subf" } else { "arith.subi" }, &source, &spread)
    }

    fn scan(&mut self, value: &Val) -> Val {
        let head = format!(
            "tt.scan axis = {} : i32, reverse = {}",
            self.random.usize(..value.ty.shape.len()),
            self.random.bool()
        );
        if self.random.bool() {
            return self.plainly(&head, value, &value.ty.shape);
        }
        // Composing linear functions is associative, but the order of the operands matters.
        let (factors, terms) = (self.like(&value.ty.of("i32")), self.cast(value, "i32"));
        let sources = [self.with_constant("arith.ori", &factors, 1), terms];
        let compose = |g: &mut Self, a: &[Val], b: &[Val]| {
            let scaled = g.binary("arith.muli", &a[1], &b[0]);
            vec![g.binary("arith.muli", &a[0], &b[0]), g.binary("arith.addi", &scaled, &b[1])]
        };
        self.combining(&head, &sources, &value.ty.shape, compose).remove(1)
    }

    fn permute(&mut self, value: &Val, order: &[usize]) -> Val {
        let shape: Vec<usize> = order.iter().map(|&axis| value.ty.shape[axis]).collect();
        let order = order.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        self.unary("tt.trans", value, &format!(" {{order = array<i32: {order}>}}"), &value.ty.shaped(&shape))
    }

    fn transposition(&mut self, value: &Val) -> Val {
        let mut order: Vec<usize> = (0..value.ty.shape.len()).collect();
        order.rotate_left(1);
        if order.len() > 2 {
            self.random.shuffle(&mut order);
        }
        self.permute(value, &order)
    }

    fn join_or_split(&mut self, value: &Val) -> Val {
        let (ty, count) = (&value.ty, value.ty.count());
        if count < 4 || (count < MAX_ELEMENTS && ty.shape.len() < 3 && self.random.bool()) {
            let (other, joined) = (self.like(ty), ty.shaped(&[&ty.shape[..], &[2]].concat()));
            return self.op(&joined, format!("tt.join {value}, {other} : {ty} -> {joined}"));
        }
        let rank = self.random.usize(1..3);
        let half = ty.shaped(&self.shape(rank, count / 2));
        let pairs = self.unary("tt.reshape", value, "", &ty.shaped(&[&half.shape[..], &[2]].concat()));
        let (first, second) = (self.name(&half), self.name(&half));
        self.line(format!("{first}, {second} = tt.split {pairs} : {} -> {half}", pairs.ty));
        self.pool.push((first, false));
        second
    }

    fn gather(&mut self, value: &Val) -> Val {
        let (axis, mut ty) = (self.random.usize(..value.ty.shape.len()), value.ty.clone());
        let size = ty.shape[axis];
        ty.shape[axis] =
            self.pick(&[size, size, size.div_ceil(4), if ty.count() < MAX_ELEMENTS { size * 2 } else { 1 }]);
        let indices = self.like(&ty.of("i32"));
        let indices = self.with_constant("arith.andi", &indices, size as i64 - 1);
        self.op(
            &ty,
            format!("tt.gather {value}[{indices}] {{axis = {axis} : i32}} : ({}, {}) -> {ty}", value.ty, indices.ty),
        )
    }

    fn broadcast(&mut self, value: &Val) -> Val {
        let axis = self.random.usize(..=value.ty.shape.len());
        let thin = if value.ty.shape.len() < 3 { self.expand(value, axis) } else { value.clone() };
        let mut ty = thin.ty.clone();
        if let Some(axis) = ty.shape.iter().position(|&size| size == 1) {
            ty.shape[axis] = 1 << self.random.u32(..=(MAX_ELEMENTS / ty.count()).max(1).ilog2());
        }
        let wide = self.unary("tt.broadcast", &thin, "", &ty);
        self.arithmetic(&wide)
    }

    fn histogram(&mut self, value: &Val) -> Val {
        let (bins, whole) = (Ty::new(&[1 << self.random.u32(..9)], "i32"), self.cast(value, "i32"));
        let flat = self.unary("tt.reshape", &whole, "", &whole.ty.shaped(&[whole.ty.count()]));
        let indices = self.with_constant("arith.andi", &flat, bins.count() as i64 - 1);
        let mask = self.random.bool().then(|| format!(", {}", self.compare("ne", &flat, &indices)));
        self.unary("tt.histogram", &indices, &mask.unwrap_or_default(), &bins)
    }

    /// An `scf.for` of `trips` trips that carries `starts`, and gives the first of them.
    fn repeat(&mut self, trips: usize, starts: &[Val], body: impl FnOnce(&mut Self, &[Val]) -> Vec<Val>) -> Val {
        let [zero, one, end] = [0, 1, trips].map(|number| self.number(number));
        let (counter, result) = (self.name(&zero.ty), self.name(&starts[0].ty));
        let carried: Vec<Val> = starts.iter().map(|start| self.name(&start.ty)).collect();
        let pairs = carried
            .iter()
            .zip(starts)
            .map(|(inner, start)| format!("{inner} = {start}"))
            .collect::<Vec<_>>()
            .join(", ");
        let types = starts.iter().map(|start| start.ty.to_string()).collect::<Vec<_>>().join(", ");
        self.line(format!(
            "{result}:{} = scf.for {counter} = {zero} to {end} step {one} iter_args({pairs}) -> ({types}) : i32 {{",
            starts.len()
        ));
        self.depth += 1;
        let next = body(self, &carried).iter().map(Val::to_string).collect::<Vec<_>>().join(", ");
        self.line(format!("scf.yield {next} : {types}"));
        self.depth -= 1;
        self.line("}");
        Val { name: format!("{result}#0"), ..result }
    }

    /// Some steps from `start`, and then something of its type.
    fn inner_steps(&mut self, start: &Val) -> Val {
        self.pool.push((start.clone(), true));
        let steps = self.random.usize(..3);
        let result = self.scope(steps, |g| g.arithmetic(start));
        self.pool.pop();
        result
    }

    fn counted_loop(&mut self, start: &Val) -> Val {
        let trips = self.random.usize(..4);
        self.repeat(trips, std::slice::from_ref(start), |g, carried| vec![g.inner_steps(&carried[0])])
    }

    fn branch(&mut self, value: &Val) -> Val {
        let one = self.number(1);
        let condition = self.compare("eq", &Val { name: "%pid".to_owned(), ty: one.ty.clone() }, &one);
        let result = self.op(&value.ty, format!("scf.if {condition} -> ({}) {{", value.ty));
        for end in ["} else {", "}"] {
            self.depth += 1;
            let inner = self.inner_steps(value);
            self.line(format!("scf.yield {inner} : {}", value.ty));
            self.depth -= 1;
            self.line(end);
        }
        result
    }

    fn product(&mut self, a: &Val, b: &Val, sum: &Val) -> Val {
        self.op(&sum.ty, format!("tt.dot {a}, {b}, {sum} : {} * {} -> {}", a.ty, b.ty, sum.ty))
    }

    /// An operand of a dot: loaded, loaded and transposed, or computed.
    fn factor(&mut self, ty: &Ty) -> Val {
        let mut order: Vec<usize> = (0..ty.shape.len()).collect();
        order.swap(ty.shape.len() - 2, ty.shape.len() - 1);
        match (self.take(|other| other.shape == ty.shape), self.random.u8(..3)) {
            (Some(earlier), _) => self.small(&earlier, &ty.element),
            (None, 0) => {
                let flipped = self.load_of(
                    &ty.shaped(&order.iter().map(|&axis| ty.shape[axis]).collect::<Vec<_>>()),
                    Contents::Small,
                );
                self.permute(&flipped, &order)
            }
            _ => self.load_of(ty, Contents::Small),
        }
    }

    fn dot(&mut self) -> Val {
        let element = self.pick(
            &[&["f16", "f16", "f16", "bf16", "bf16", "f32", "f32", "i8", "i8", "f64"][..], &SMALL_FLOATS].concat(),
        );
        let sizes = [1, 4, 8, 16, 16, 16, 32, 32, 32, 64];
        let earlier = self
            .pool
            .last()
            .map(|(value, _)| value.ty.shape.clone())
            .filter(|shape| shape.len() == 2 && shape.iter().all(|&size| size <= 64));
        let (rows, depth) =
            earlier.map_or_else(|| (self.pick(&sizes), self.pick(&sizes)), |shape| (shape[0], shape[1]));
        let columns = self.pick(&sizes);
        let batch = if rows.max(columns).max(depth) <= 32 && self.random.u8(..6) == 0 { vec![2] } else { Vec::new() };
        let matrix =
            |rows: usize, columns: usize, element: &str| Ty::new(&[&batch[..], &[rows, columns]].concat(), element);
        let sum = match element {
            "i8" => "i32",
            "f64" => "f64",
            _ => "f32",
        };
        let (a, b, sum) = (matrix(rows, depth, element), matrix(depth, columns, element), matrix(rows, columns, sum));
        let start = if self.random.bool() { self.constant(&sum, 0) } else { self.load_of(&sum, Contents::Small) };
        if self.random.bool() {
            let (a, b) = (self.factor(&a), self.factor(&b));
            return self.product(&a, &b, &start);
        }
        // The loop of a matmul, which is pipelined.
        let trips = self.random.usize(..6);
        let blocks = [(&a, batch.len() + 1), (&b, batch.len())]
            .map(|(ty, axis)| self.block(ty, Contents::Small, (axis, trips.max(1))));
        self.repeat(trips, &[start, blocks[0].pointers.clone(), blocks[1].pointers.clone()], |g, carried| {
            let [a, b] =
                [(&a, 0), (&b, 1)].map(|(ty, which)| g.load_from(ty, &carried[which + 1], blocks[which].mask.as_ref()));
            let advanced = [0, 1].map(|which| {
                let advance = g.number(blocks[which].advance);
                let advance = g.splat(&advance, &carried[which + 1].ty.shape);
                g.add_pointer(&carried[which + 1], &advance)
            });
            [vec![g.product(&a, &b, &carried[0])], advanced.to_vec()].concat()
        })
    }
}
