//! Builds the decoding step of a small transformer, asks for a plan on four devices, and generates tokens with it.
//!
//!     cargo run -p smalti-examples --example generate
//!
//! It runs on the plugin in `SMALTI_PJRT`, or else on the evaluator. The weights are made up, so the tokens mean nothing.

use smalti::engine::{Array, Engine};
use smalti::eval::Tensor;
use smalti::explain::{Chip, Hardware, PlanOptions};
use smalti::stablehlo::{self as hlo, ComparisonDirection};
use smalti::{Builder, Ir, Op, Result, Type, Value, chlo, func, sdy};

const LAYERS: i64 = 2;
const BATCH: i64 = 2;
const CONTEXT: i64 = 12;
const VOCABULARY: i64 = 32;
const HEADS: i64 = 4;
const HEAD_SIZE: i64 = 8;
const WIDTH: i64 = HEADS * HEAD_SIZE;
const HIDDEN: i64 = 4 * WIDTH;

const CACHE: &[i64] = &[LAYERS, BATCH, CONTEXT, HEADS, HEAD_SIZE];
const ARGUMENTS: [(&str, &[i64], Type); 11] = [
    ("keys", CACHE, Type::F32),
    ("values", CACHE, Type::F32),
    ("query", &[LAYERS, WIDTH, HEADS, HEAD_SIZE], Type::F32),
    ("key", &[LAYERS, WIDTH, HEADS, HEAD_SIZE], Type::F32),
    ("value", &[LAYERS, WIDTH, HEADS, HEAD_SIZE], Type::F32),
    ("out", &[LAYERS, HEADS, HEAD_SIZE, WIDTH], Type::F32),
    ("up", &[LAYERS, WIDTH, HIDDEN], Type::F32),
    ("down", &[LAYERS, HIDDEN, WIDTH], Type::F32),
    ("embedding", &[VOCABULARY, WIDTH], Type::F32),
    ("tokens", &[BATCH], Type::I32),
    ("position", &[], Type::I32),
];
/// The first two arguments and results are the cache. The third result has the scores of the next token.
const CACHES: usize = 2;
const TOKENS: usize = 9;
const POSITION: usize = 10;

fn shape_of(b: &Builder<'_>, x: Value) -> Vec<i64> {
    x.ty(b).shape(b).unwrap_or_default().to_vec()
}

fn filled_like(b: &mut Builder<'_>, x: Value, number: f64) -> Result<Value> {
    let ty = x.ty(b);
    hlo::full(b, ty, number)
}

/// Combines each row of `x`, and repeats the outcome along the row.
fn along_rows(
    b: &mut Builder<'_>,
    x: Value,
    init: f32,
    combine: fn(&mut Builder<'_>, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let shape = shape_of(b, x);
    let last = shape.len() as i64 - 1;
    let init = hlo::scalar(b, init)?;
    let combined = hlo::reduce(b, x, init, &[last], combine)?;
    hlo::broadcast_in_dim(b, combined, &shape, &Vec::from_iter(0..last))
}

/// Scales each row to the length 1.
fn normalize(b: &mut Builder<'_>, x: Value) -> Result<Value> {
    let squares = hlo::multiply(b, x, x)?;
    let total = along_rows(b, squares, 1e-6, hlo::add)?;
    let scale = hlo::rsqrt(b, total)?;
    hlo::multiply(b, x, scale)
}

fn softmax(b: &mut Builder<'_>, x: Value) -> Result<Value> {
    let largest = along_rows(b, x, f32::NEG_INFINITY, hlo::maximum)?;
    let shifted = hlo::subtract(b, x, largest)?;
    let weights = hlo::exponential(b, shifted)?;
    let total = along_rows(b, weights, 0.0, hlo::add)?;
    hlo::divide(b, weights, total)
}

/// Compares the index along the last dimension of `shape` with `bound`, which has the first dimensions.
fn compare_index(b: &mut Builder<'_>, shape: &[i64], how: ComparisonDirection, bound: Value) -> Result<Value> {
    let ty = b.tensor(shape, Type::I32);
    let index = hlo::iota(b, ty, shape.len() as i64 - 1)?;
    let leading = Vec::from_iter(0..shape_of(b, bound).len() as i64);
    let bound = hlo::broadcast_in_dim(b, bound, shape, &leading)?;
    hlo::compare(b, index, bound, how)
}

/// Projects `x` with `weight`, and writes that into one layer's `cache` at `position`.
fn append(b: &mut Builder<'_>, cache: Value, x: Value, weight: Value, position: Value) -> Result<Value> {
    let entry = hlo::dot_general(b, x, weight, &[], &[(1, 0)])?;
    let entry = hlo::reshape(b, entry, &[BATCH, 1, HEADS, HEAD_SIZE])?;
    let zero = hlo::scalar(b, 0i32)?;
    hlo::dynamic_update_slice(b, cache, entry, &[zero, position, zero, zero])
}

/// One layer on one token of each sequence. It gives the new activations, and its keys and values.
fn layer(b: &mut Builder<'_>, x: Value, entries: &[Value], position: Value) -> Result<([Value; 1], [Value; 2])> {
    let &[keys, values, query, key, value, out, up, down] = entries else { unreachable!("eight tensors are scanned") };
    let normal = normalize(b, x)?;
    let keys = append(b, keys, normal, key, position)?;
    let values = append(b, values, normal, value, position)?;

    let query = hlo::dot_general(b, normal, query, &[], &[(1, 0)])?;
    let scores = hlo::dot_general(b, query, keys, &[(0, 0), (1, 2)], &[(2, 3)])?;
    let is_past = compare_index(b, &[BATCH, HEADS, CONTEXT], ComparisonDirection::Le, position)?;
    let never = filled_like(b, scores, f64::NEG_INFINITY)?;
    let scores = hlo::select(b, is_past, scores, never)?;
    let attention = softmax(b, scores)?;
    let mixed = hlo::dot_general(b, attention, values, &[(0, 0), (1, 2)], &[(2, 1)])?;
    let update = hlo::dot_general(b, mixed, out, &[], &[(1, 0), (2, 1)])?;
    let x = hlo::add(b, x, update)?;

    let normal = normalize(b, x)?;
    let hidden = hlo::dot(b, normal, up)?;
    let hidden = chlo::erf(b, hidden)?;
    let update = hlo::dot(b, hidden, down)?;
    Ok(([hlo::add(b, x, update)?], [keys, values]))
}

/// The step as a program with no mesh and no sharding.
fn decoding_step(ir: &mut Ir) -> Result<Op> {
    let types = ARGUMENTS.map(|(_, shape, element)| ir.tensor(shape, element));
    ir.module(|b| {
        let main = func::define(b, "main", types, |b, arguments| {
            for (argument, (name, ..)) in arguments.into_iter().zip(ARGUMENTS) {
                func::name_argument(b, argument, name);
            }
            let [stacked @ .., embedding, tokens, position] = arguments;
            let one_hot = compare_index(b, &[BATCH, VOCABULARY], ComparisonDirection::Eq, tokens)?;
            let one_hot = hlo::convert(b, one_hot, Type::F32)?;
            let x = hlo::dot(b, one_hot, embedding)?;
            let (x, caches) = hlo::scan(b, &[x], &stacked, |b, x, entries| layer(b, x[0], entries, position))?;
            let x = normalize(b, x[0])?;
            let scores = hlo::dot_general(b, x, embedding, &[], &[(1, 1)])?;
            Ok([caches[0], caches[1], scores])
        })?;
        (0..CACHES).try_for_each(|cache| func::donate(b, main, cache, cache))
    })
}

/// The step with the shardings that are fastest on four TPUs, if each may hold only 64 KiB.
fn sharded(ir: &mut Ir, step: Op) -> Result<Op> {
    let mut options = PlanOptions::new(Hardware::new(Chip::named("v5e")?), 4);
    options.max_memory = Some(64 << 10);
    let planned = smalti::plan(ir, step, &options)?;
    eprintln!("{}", planned.report);
    let module = planned.module(ir)?;

    // Every process of a job picks the next tokens, so each needs all scores.
    let mesh = module.children(ir).find_map(|op| op.cast(ir)).expect("a plan has a mesh");
    let main: func::FuncOp = module.children(ir).find_map(|op| op.cast(ir)).expect("the step has a function");
    let replicated = sdy::Mesh::of(ir, mesh).sharding().dim(&[]).dim(&[]).build(ir)?;
    sdy::set_result_sharding(ir, main, CACHES, replicated)?;
    Ok(module)
}

/// An empty cache, or weights between -1 and 1.
fn initial_value(argument: usize) -> Result<Tensor> {
    let shape: Vec<usize> = ARGUMENTS[argument].1.iter().map(|&size| size as usize).collect();
    let weight = |index: usize| ((index * index + 7 * argument * index) % 1009) as f32 / 504.0 - 1.0;
    let element = |index| if argument < CACHES { 0.0 } else { weight(index) };
    Tensor::new(&shape, &Vec::from_iter((0..shape.iter().product()).map(element)))
}

fn best_token(scores: &[f32]) -> (i32, f32) {
    (0..).zip(scores.iter().copied()).max_by(|a, b| a.1.total_cmp(&b.1)).expect("the vocabulary has tokens")
}

fn main() -> Result<()> {
    let ir = &mut Ir::new(&smalti::context());
    let step = decoding_step(ir)?;
    let step = sharded(ir, step)?;
    let mut step = Engine::from_environment(ir, step)?.compile(ir, step)?;

    let upload = |argument| step.upload(argument, &initial_value(argument)?);
    let mut caches: Vec<Array> = (0..CACHES).map(upload).collect::<Result<_>>()?;
    let weights: Vec<Array> = (CACHES..TOKENS).map(upload).collect::<Result<_>>()?;
    let mut tokens = Vec::from_iter(1..=BATCH as i32);
    for position in 0..CONTEXT as i32 {
        let inputs = [
            step.upload(TOKENS, &Tensor::new(&[tokens.len()], &tokens)?)?,
            step.upload(POSITION, &Tensor::new(&[], &[position])?)?,
        ];
        // The run takes over the memory of the caches, and gives the new ones in their place.
        let mut results = step.run(&Vec::from_iter(caches.iter().chain(&weights).chain(&inputs)))?;
        let scores = results.remove(CACHES).to_tensor()?.to_vec::<f32>()?;
        caches = results;

        let best: Vec<(i32, f32)> = scores.chunks(VOCABULARY as usize).map(best_token).collect();
        tokens = best.iter().map(|&(token, _)| token).collect();
        let scores: Vec<f32> = best.iter().map(|&(_, score)| score).collect();
        println!("position {position:2}: tokens {tokens:?}, scores {scores:?}");
    }
    Ok(())
}
