//! Writes random programs as text.

use fastrand::Rng;

const TYPES: [&str; 5] = ["i1", "i8", "i32", "i64", "f32"];
const INTEGERS: [&str; 3] = ["i8", "i32", "i64"];
const EDGES: [i64; 10] = [0, 0, 1, 1, -1, 2, 7, 127, -128, i32::MIN as i64];
const FLOATS: [f32; 8] = [0.0, -0.0, 1.0, -1.0, 0.1, 3.5, f32::INFINITY, f32::NAN];

pub struct Generator<'a> {
    rng: &'a mut Rng,
    text: String,
    /// The values in reach, with their types.
    reach: Vec<(String, &'static str)>,
    names: usize,
    may_call: bool,
}

impl Generator<'_> {
    /// `@main` and a private `@helper`, which both take and return one value of each of the types.
    pub fn module(rng: &mut Rng) -> String {
        let mut generator = Generator { rng, text: String::new(), reach: Vec::new(), names: 0, may_call: false };
        for header in ["private @helper", "@main"] {
            generator.reach.clear();
            let arguments = TYPES.map(|ty| format!("{}: {ty}", generator.define(ty))).join(", ");
            generator.text += &format!("func.func {header}({arguments}) -> ({}) {{\n", TYPES.join(", "));
            generator.block("func.return", &TYPES, 0);
            generator.may_call = true;
        }
        generator.text
    }

    /// The bits of one value of each of the types.
    pub fn inputs(rng: &mut Rng) -> Vec<u64> {
        TYPES.iter().map(|ty| bits(rng, ty)).collect()
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn define(&mut self, ty: &'static str) -> String {
        self.names += 1;
        self.reach.push((format!("%v{}", self.names), ty));
        format!("%v{}", self.names)
    }

    fn emit(&mut self, ty: &'static str, op: String) -> String {
        let name = self.define(ty);
        self.text += &format!("{name} = arith.{op}\n");
        name
    }

    fn constant(&mut self, ty: &'static str, bits: u64) -> String {
        self.emit(ty, format!("constant {bits:#x} : {ty}"))
    }

    /// Favours recent values, so that ops form chains, and constants, so that they fold.
    fn value(&mut self, ty: &'static str) -> String {
        let known: Vec<&String> = self.reach.iter().rev().filter(|value| value.1 == ty).map(|value| &value.0).collect();
        if self.rng.u8(..4) > 0 {
            let span = if self.rng.bool() { known.len().min(2) } else { known.len() };
            return known[self.rng.usize(..span)].clone();
        }
        let bits = bits(self.rng, ty);
        self.constant(ty, bits)
    }

    fn values(&mut self, types: &[&'static str]) -> String {
        types.iter().map(|ty| self.value(ty)).collect::<Vec<_>>().join(", ")
    }

    /// A value from `least` to `least + 3`.
    fn small(&mut self, ty: &'static str, least: u64) -> String {
        if self.rng.bool() {
            let bits = least + self.rng.u64(..4);
            return self.constant(ty, bits);
        }
        let (any, mask, offset) = (self.value(ty), self.constant(ty, 3), self.constant(ty, least));
        let masked = self.emit(ty, format!("andi {any}, {mask} : {ty}"));
        self.emit(ty, format!("addi {masked}, {offset} : {ty}"))
    }

    fn block(&mut self, terminator: &str, types: &[&'static str], depth: u8) {
        let outer = self.reach.len();
        for _ in 0..self.rng.usize(..[24, 6, 4][usize::from(depth)]) {
            if depth < 2 && self.rng.u8(..5) == 0 { self.control(depth + 1) } else { self.arithmetic() }
        }
        let values = self.values(types);
        self.text += &format!("{terminator} {values} : {}\n}}\n", types.join(", "));
        self.reach.truncate(outer);
    }

    fn arithmetic(&mut self) {
        let (ty, any) = (self.pick(&INTEGERS), self.pick(&TYPES));
        let (result, name, operands, suffix) = match self.rng.u8(..12) {
            0..=2 => (
                ty,
                self.pick(&["addi", "subi", "muli", "minsi", "maxsi", "minui", "maxui"]),
                self.values(&[ty, ty]),
                ty.to_owned(),
            ),
            3 | 4 => {
                let ty = self.pick(&TYPES[..4]);
                (ty, self.pick(&["andi", "ori", "xori"]), self.values(&[ty, ty]), ty.to_owned())
            }
            5 => {
                let name = self.pick(&["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]);
                (ty, name, format!("{}, {}", self.value(ty), self.small(ty, 1)), ty.to_owned())
            }
            6 => (
                ty,
                self.pick(&["shli", "shrsi", "shrui"]),
                format!("{}, {}", self.value(ty), self.small(ty, 0)),
                ty.to_owned(),
            ),
            7 => {
                let predicate = self.pick(&["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]);
                ("i1", "cmpi", format!("{predicate}, {}", self.values(&[ty, ty])), ty.to_owned())
            }
            8 => (any, "select", self.values(&["i1", any, any]), any.to_owned()),
            9 => {
                let narrow = self.rng.usize(..3);
                let (narrow, wide) = (TYPES[narrow], TYPES[self.rng.usize(narrow + 1..4)]);
                let (name, from, to) = self.pick(&[
                    ("extsi", narrow, wide),
                    ("extui", narrow, wide),
                    ("trunci", wide, narrow),
                    ("sitofp", wide, "f32"),
                ]);
                (to, name, self.value(from), format!("{from} to {to}"))
            }
            10 => (
                "f32",
                self.pick(&["addf", "subf", "mulf", "divf", "maximumf", "minimumf"]),
                self.values(&["f32", "f32"]),
                "f32".to_owned(),
            ),
            _ => {
                let predicate = self.pick(&["oeq", "olt", "oge", "une", "ugt", "ule", "ord"]);
                ("i1", "cmpf", format!("{predicate}, {}", self.values(&["f32", "f32"])), "f32".to_owned())
            }
        };
        self.emit(result, format!("{name} {operands} : {suffix}"));
    }

    fn control(&mut self, depth: u8) {
        let mut types: Vec<&'static str> = (0..self.rng.usize(1..4)).map(|_| self.pick(&TYPES)).collect();
        self.names += 1;
        let results = format!("%r{}", self.names);
        match self.rng.u8(..6) {
            0 | 1 => {
                let condition = self.value("i1");
                self.text += &format!("{results}:{} = scf.if {condition} -> ({}) {{\n", types.len(), types.join(", "));
                self.block("scf.yield", &types, depth);
                self.text += "else {\n";
                self.block("scf.yield", &types, depth);
            }
            2 if self.may_call => {
                types = TYPES.to_vec();
                let (arguments, list) = (self.values(&TYPES), TYPES.join(", "));
                self.text += &format!("{results}:5 = func.call @helper({arguments}) : ({list}) -> ({list})\n");
            }
            3 => self.while_loop(&results, &types, depth),
            _ => self.for_loop(&results, &types, depth),
        }
        self.reach.extend(types.iter().enumerate().map(|(index, &ty)| (format!("{results}#{index}"), ty)));
    }

    /// `%argument = %initial, ...`, with the arguments put in reach.
    fn carried(&mut self, types: &[&'static str]) -> (String, usize) {
        let initial: Vec<String> = types.iter().map(|ty| self.value(ty)).collect();
        let outer = self.reach.len();
        (
            types
                .iter()
                .zip(initial)
                .map(|(ty, initial)| format!("{} = {initial}", self.define(ty)))
                .collect::<Vec<_>>()
                .join(", "),
            outer,
        )
    }

    fn for_loop(&mut self, results: &str, types: &[&'static str], depth: u8) {
        let [lower, upper, step] = [0, 1, 1].map(|least| self.small("i32", least));
        let ((carried, outer), counter) = (self.carried(types), self.define("i32"));
        let (count, list) = (types.len(), types.join(", "));
        self.text += &format!(
            "{results}:{count} = scf.for {counter} = {lower} to {upper} step {step} iter_args({carried}) -> ({list}) : i32 {{\n"
        );
        self.block("scf.yield", types, depth);
        self.reach.truncate(outer);
    }

    /// Counts down in a last carried value, which nothing else touches.
    fn while_loop(&mut self, results: &str, types: &[&'static str], depth: u8) {
        let (start, zero, one) = (self.small("i32", 0), self.constant("i32", 0), self.constant("i32", 1));
        let ((carried, outer), list, left) = (self.carried(types), types.join(", "), format!("{results}_left"));
        self.text += &format!(
            "{results}:{} = scf.while ({carried}, {left} = {start}) : ({list}, i32) -> ({list}, i32) {{\n",
            types.len() + 1
        );
        let (goes_on, values) = (self.emit("i1", format!("cmpi sgt, {left}, {zero} : i32")), self.values(types));
        self.reach.truncate(outer);
        let arguments = types.iter().map(|ty| format!("{}: {ty}", self.define(ty))).collect::<Vec<_>>().join(", ");
        self.text += &format!(
            "scf.condition({goes_on}) {values}, {left} : {list}, i32\n}} do {{\n^bb0({arguments}, {left}: i32):\n"
        );
        (0..self.rng.u8(..4 - depth)).for_each(|_| self.arithmetic());
        let (values, next) = (self.values(types), self.emit("i32", format!("subi {left}, {one} : i32")));
        self.text += &format!("scf.yield {values}, {next} : {list}, i32\n}}\n");
        self.reach.truncate(outer);
    }
}

fn bits(rng: &mut Rng, ty: &str) -> u64 {
    if ty == "f32" {
        return FLOATS[rng.usize(..FLOATS.len())].to_bits().into();
    }
    let any = if rng.u8(..4) == 0 { rng.i64(..) } else { EDGES[rng.usize(..EDGES.len())] };
    any as u64 & u64::MAX >> (64 - ty[1..].parse::<u32>().unwrap())
}
