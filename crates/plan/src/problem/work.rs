//! What a kernel computes, as far as its time depends on that.
//!
//! The work of a product follows from its shapes. That of a custom call needs a [`Recipe`], which is chosen once, by
//! the names of the kernel and by the files in its call stack. Either is then worked out for the pieces that a device
//! has.

use hashbrown::HashMap;
use smalti_ir::Ir;

use super::Problem;
use crate::program::{Constant, CustomCall, Dims, Element, Kernel, Kind, NodeId, Operation, Program, count};
use crate::source::{Phase, Sources};

/// The type in which a product is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Numbers {
    Int4,
    Fp4,
    Int8,
    Fp8,
    Half,
    /// At JAX's default precision, which is that of tf32 or bf16.
    F32,
    ExactF32,
    F64,
}

impl Numbers {
    fn of(element: Element, is_exact: bool) -> Self {
        match (element.is_float, element.bits) {
            (false, ..=4) => Self::Int4,
            (true, ..=4) => Self::Fp4,
            (false, ..=8) => Self::Int8,
            (true, ..=8) => Self::Fp8,
            (true, ..=16) => Self::Half,
            (true, ..=32) if !is_exact => Self::F32,
            (true, 33..) => Self::F64,
            _ => Self::ExactF32,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum WorkKind {
    /// The rows and columns of its result, and the length of its sum.
    Product([f64; 3]),
    /// With the depth of a head.
    Attention(f64),
    /// As the cost estimate of a Pallas kernel says.
    Stated {
        bytes: f64,
    },
    Unknown,
}

/// What one run of an op does on one device.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub kind: WorkKind,
    /// Its multiplications and additions.
    pub flops: f64,
    pub numbers: Numbers,
    /// The share of its buffers that it uses. That of a ragged op has room for the worst case.
    pub filled: f64,
    /// The size of its first result, as a share of what that has in the program.
    pub piece: f64,
}

/// How to tell the work of a custom call from the shapes of its operands.
#[derive(Clone, Copy, Debug)]
pub enum Recipe {
    Attention(Attention),
    /// A product of this operand and the next, with a matrix for each group of rows.
    Grouped(usize),
    Stated,
    /// It does nothing.
    Free,
}

#[derive(Clone, Copy, Debug)]
pub struct Attention {
    /// The operands that hold the queries, the keys and the values. One may hold several.
    pub tensors: [usize; 3],
    /// The dimension of the keys along which they follow each other.
    keys_dim: usize,
    /// How many tensors of their size the operand of the queries holds.
    packed: f64,
    /// How many products it has of the size of that of queries and keys.
    products: f64,
    /// The share of all pairs of a query and a key that it computes.
    share: f64,
    /// Whether that share is a guess.
    pub is_taken_for_causal: bool,
}

/// What is in the name of an attention kernel or of a file that calls it, and whether its heads come before its tokens.
const ATTENTION_KERNELS: [(&str, bool); 7] = [
    ("splash_mha", true),
    ("splash_mqa", true),
    ("ops/tpu/flash_attention.py", true),
    ("ops/gpu/attention", false),
    ("__cudnn$fmha", false),
    ("te_fused_attn", false),
    ("transformer_engine/jax/cpp_extensions/attention.py", false),
];

/// How many frames from a kernel to look for such a file.
const MAX_FRAMES: usize = 4;

pub struct Kernels {
    pub recipes: HashMap<NodeId, Recipe>,
    /// For the rows of a buffer that a ragged all-to-all fills: that buffer, and what is sent to it.
    ragged: HashMap<i64, [NodeId; 2]>,
}

impl Kernels {
    pub fn new(ir: &Ir, program: &Program, sources: &Sources) -> Self {
        let mut kernels = Self { recipes: HashMap::new(), ragged: HashMap::new() };
        for id in program.ids() {
            match (program.kind(id).operation(), program.operands(id)) {
                (Some(Operation::CustomCall(call)), _) => {
                    kernels.recipes.extend(recipe(ir, program, sources, id, call).map(|recipe| (id, recipe)));
                }
                (Some(Operation::Collective { is_ragged: true, .. }), &[sent, buffer, ..]) => {
                    if let (Some(few), Some(&many)) = (program.dims(sent).first(), program.dims(buffer).first())
                        && *few < many
                    {
                        kernels.ragged.insert(many, [buffer, sent]);
                    }
                }
                _ => {}
            }
        }
        kernels
    }
}

fn recipe(ir: &Ir, program: &Program, sources: &Sources, id: NodeId, call: &CustomCall) -> Option<Recipe> {
    if call.kernel == Kernel::Allocation {
        return Some(Recipe::Free);
    }
    let files = sources.of(id).frames().take(MAX_FRAMES).map(|frame| &frame.file[..]);
    let clues: Vec<&str> = call.names().chain(files).collect();
    let known = ATTENTION_KERNELS.iter().find(|(mark, _)| clues.iter().any(|clue| clue.contains(mark)));
    let heads_first =
        known.map(|&(_, heads_first)| heads_first).or((call.kernel == Kernel::CudnnAttention).then_some(false));
    if let Some(attention) = heads_first.and_then(|heads_first| attention(ir, program, sources, id, call, heads_first))
    {
        return Some(Recipe::Attention(attention));
    }
    let is_grouped =
        clues.iter().any(|clue| ["gmm", "megablox", "ragged_dot", "grouped_gemm"].iter().any(|it| clue.contains(it)));
    match call.estimate {
        Some(_) => Some(grouped(program, id).unwrap_or(Recipe::Stated)),
        None if is_grouped => grouped(program, id),
        None => None,
    }
}

/// The positions of the operands that are floats with elements in two dimensions or more.
fn matrices(program: &Program, id: NodeId) -> impl Iterator<Item = usize> {
    let is_matrix = |&(_, &operand): &(usize, &NodeId)| {
        let shape = program.shape(operand);
        shape.element.is_float && shape.dims.len() >= 2 && shape.count() > 0
    };
    program.operands(id).iter().enumerate().filter(is_matrix).map(|(position, _)| position)
}

/// Rows times a stack of matrices, or the gradient of that stack.
fn grouped(program: &Program, id: NodeId) -> Option<Recipe> {
    let [left, right] = matrices(program, id).collect::<Vec<_>>()[..] else { return None };
    let [rows, other] = [left, right].map(|position| program.dims(program.operands(id)[position]));
    let result = program.dims(program.results(id).next()?);
    let fits = match (&rows[..], &other[..], &result[..]) {
        (&[m, k], &[_, a, b], &[same_m, n]) => m == same_m && (a * b == k * n),
        (&[a, b], &[m, n], &[_, k, same_n]) => n == same_n && a * b == m * k,
        _ => false,
    };
    fits.then_some(Recipe::Grouped(left))
}

fn attention(
    ir: &Ir,
    program: &Program,
    sources: &Sources,
    id: NodeId,
    call: &CustomCall,
    heads_first: bool,
) -> Option<Attention> {
    let operands = program.operands(id);
    let dims = |position: usize| program.dims(operands[position]);
    // Transformer Engine may pack all three, or the keys and the values, along a dimension before the heads.
    let is_packed = |position: usize| !heads_first && dims(position).len() == 5;
    let mut found = matrices(program, id);
    let queries = found.next()?;
    let keys = if is_packed(queries) { queries } else { found.next()? };
    let values = if is_packed(keys) { keys } else { found.next()? };
    let tokens_dim =
        |position: usize| if heads_first { dims(position).len() - 2 } else { usize::from(dims(position).len() > 3) };
    let is_square = dims(queries)[tokens_dim(queries)] == dims(keys)[tokens_dim(keys)];

    let depths = [queries, values].map(|position| dims(position).last());
    let gradients =
        program.results(id).filter(|&it| program.dims(it).len() >= 2 && depths.contains(&program.dims(it).last()));
    let says_backward = call.names().any(|name| ["_dq", "_dkv", "bwd", "ackward"].iter().any(|it| name.contains(it)));
    // A backward kernel computes the scores again, their gradient, and then one product for each result.
    let products = match (gradients.count(), says_backward || sources.phase(id) == Phase::Backward) {
        (3.., _) => 5,
        (1, true) if is_packed(queries) => 5,
        (2, true) if is_packed(keys) => 5,
        (count, true) => 2 + count,
        (_, false) => 2,
    };
    // Splash attention takes tables before its queries, and the second of them is the mask of blocks.
    let blocks = if queries >= 2 { share_of_blocks(ir, program, operands[1], is_square) } else { None };
    Some(Attention {
        tensors: [queries, keys, values],
        keys_dim: tokens_dim(keys),
        packed: if is_packed(queries) { 3.0 } else { 1.0 },
        products: products as f64,
        share: blocks.unwrap_or(if is_square { 0.5 } else { 1.0 }),
        is_taken_for_causal: blocks.is_none() && is_square,
    })
}

/// Splash attention has a table of the blocks of scores that it computes. A local mask leaves out whole columns of it.
fn share_of_blocks(ir: &Ir, program: &Program, mut table: NodeId, is_square: bool) -> Option<f64> {
    let &[_, rows, columns] = &program.dims(table)[..] else { return None };
    while let (kind, &[before, ..]) = (program.kind(table), program.operands(table))
        && (kind.keeps_elements() || matches!(kind, Kind::Exit | Kind::Carried | Kind::Broadcast(_)))
    {
        table = before;
    }
    let share = match program.kind(table) {
        Kind::Constant(Constant::Other(attr)) => {
            let blocks = attr.as_dense(ir)?.ints()?;
            blocks.clone().filter(|&block| block != 0).count() as f64 / blocks.len().max(1) as f64
        }
        Kind::Constant(_) => 1.0,
        _ => return None,
    };
    Some(if is_square { share * rows.min(columns) as f64 / rows.max(columns).max(1) as f64 } else { share })
}

/// The pieces that a device has of the tensors of an op.
pub struct Pieces<'a> {
    pub operand: &'a dyn Fn(usize) -> Dims,
    pub first_result: Dims,
    /// The size of any value, with the sizes that the axes have now.
    pub whole: &'a dyn Fn(NodeId) -> &'a Dims,
}

impl Problem {
    /// `None` for an op whose time is that of reading and writing.
    pub(crate) fn work(&self, id: NodeId, pieces: &Pieces<'_>) -> Option<Work> {
        let program = &self.program;
        let Pieces { operand, first_result: result, .. } = pieces;
        let size = |dims: &[i64]| count(dims) as f64;
        let last = |dims: &[i64]| dims.last().map_or(1.0, |&size| size.max(1) as f64);
        let numbers = |position: usize, is_exact: bool| {
            Numbers::of(program.shape(program.operands(id)[position]).element, is_exact)
        };
        let work = |kind, flops, numbers| Work { kind, flops, numbers, filled: 1.0, piece: 1.0 };
        let product = |batch: f64, sizes @ [m, n, k]: [f64; 3], numbers| {
            work(WorkKind::Product(sizes), 2.0 * batch * m * n * k, numbers)
        };
        // Every element on the left meets one row on the right, or in the result.
        let grouped = |left: usize| {
            let rows = operand(left);
            let filled = self.filled_share(program.dims(program.operands(id)[left]), pieces);
            let sizes = [filled * size(&rows) / last(&rows), last(result), last(&rows)];
            Work { filled, ..product(1.0, sizes, numbers(left, false)) }
        };

        Some(match (program.kind(id), program.kind(id).operation()) {
            (Kind::Dot(dot), _) => {
                let sides = [operand(0), operand(1)];
                let along =
                    |side: usize, dims: &[i64]| dims.iter().map(|&dim| sides[side][dim as usize] as f64).product();
                let [m, n] = [0, 1].map(|side| along(side, &dot.free_dims(side, sides[side].len())));
                let numbers = numbers(0, dot.is_exact).max(numbers(1, dot.is_exact));
                product(along(0, &dot.batch[0]), [m, n, along(0, &dot.contracting[0])], numbers)
            }
            (_, Some(Operation::RaggedDot)) => grouped(0),
            (_, Some(Operation::Convolution(convolution))) => {
                let kernel = operand(1);
                let features = kernel[convolution.output_feature[0]].max(1) as f64;
                // The taps that meet the holes of a dilated input cost nothing.
                let holes: f64 = convolution.spatial.iter().map(|(_, window)| window.input_dilation as f64).product();
                product(1.0, [size(result) / features, features, size(&kernel) / features / holes], numbers(0, false))
            }
            (_, Some(Operation::Collective { is_ragged: true, .. })) => {
                let [sent, room] = [size(&operand(0)), size(result)];
                Work { filled: sent.min(room) / sent.max(room).max(1.0), ..work(WorkKind::Unknown, 0.0, Numbers::Half) }
            }
            (_, Some(Operation::CustomCall(call))) => {
                let piece = size(result) / size(program.dims(program.results(id).next()?)).max(1.0);
                let nothing = work(WorkKind::Unknown, 0.0, Numbers::Half);
                let known = match self.kernels.recipes.get(&id) {
                    Some(&Recipe::Attention(Attention { tensors, keys_dim, packed, products, share, .. })) => {
                        let [queries, keys, values] = tensors.map(operand);
                        let pairs = share * size(&queries) / packed / last(&queries) * keys[keys_dim] as f64;
                        work(
                            WorkKind::Attention(last(&queries)),
                            products * pairs * (last(&queries) + last(&values)),
                            numbers(tensors[0], false),
                        )
                    }
                    Some(&Recipe::Grouped(left)) => grouped(left),
                    Some(Recipe::Stated) => {
                        let [flops, bytes] = call.estimate?.map(|amount| piece * amount as f64);
                        work(
                            WorkKind::Stated { bytes },
                            flops,
                            matrices(program, id).next().map_or(Numbers::Half, |it| numbers(it, false)),
                        )
                    }
                    Some(Recipe::Free) => Work { filled: 0.0, ..nothing },
                    None => nothing,
                };
                Work { piece, ..known }
            }
            _ => return None,
        })
    }

    /// If tokens are routed evenly, a device gets as many rows as it sends, however large its buffer is.
    fn filled_share(&self, traced: &[i64], pieces: &Pieces<'_>) -> f64 {
        let Some(&[buffer, sent]) = traced.iter().find_map(|rows| self.kernels.ragged.get(rows)) else { return 1.0 };
        (pieces.whole)(sent)[0] as f64 / (pieces.whole)(buffer)[0].max(1) as f64
    }

    /// Whether a value is a product of matrices. Its op in the program may be a transpose that XLA has folded into it.
    pub fn is_dot(&self, id: NodeId) -> bool {
        matches!(self.program.kind(id), Kind::Dot(_))
    }

    /// The target of a custom call, and the name of its kernel if it has one.
    pub fn kernel_names(&self, id: NodeId) -> impl Iterator<Item = &str> {
        self.program.kind(id).custom_call().into_iter().flat_map(CustomCall::names)
    }

    /// The custom calls whose work is not known.
    pub(crate) fn unknown_kernels(&self) -> impl Iterator<Item = NodeId> {
        let has_tensors = |id: NodeId| self.program.results(id).any(|result| !self.program.is_scalar(result));
        let calls = self.nodes().filter(move |&id| self.program.kind(id).custom_call().is_some() && has_tensors(id));
        calls.filter(|id| !self.kernels.recipes.contains_key(id))
    }

    /// The attention kernels whose mask is not known, and is taken to be causal.
    pub(crate) fn attention_taken_for_causal(&self) -> impl Iterator<Item = NodeId> {
        let is_guessed =
            |id: &NodeId| matches!(self.kernels.recipes.get(id), Some(Recipe::Attention(it)) if it.is_taken_for_causal);
        self.nodes().filter(is_guessed)
    }
}
