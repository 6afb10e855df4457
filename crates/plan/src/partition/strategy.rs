//! How each kind of op is computed in pieces: what its operands must be resharded to, and what comes out.

use smallvec::SmallVec;
use smalti_shardy::FactorKind;
use smalti_shardy::pure::axis::{self, Axes, Axis};
use smalti_shardy::pure::{DimSharding, Projection, Rule, TensorSharding};

use super::halo::{self, Halo};
use super::{convolution, lookup, product};
use crate::program::{CustomCall, Dims, Kernel, Kind, Operation, Shape, Window};
use crate::sharding::{Sharding, joined};

/// An op with the shardings that propagation gave its tensors. Operands come first, then results.
pub struct Situation<'a> {
    pub kind: &'a Kind,
    pub rule: Option<&'a Rule>,
    pub shapes: Vec<&'a Shape>,
    pub shardings: Vec<&'a Sharding>,
    pub operand_count: usize,
    /// The axes that are not manual.
    pub mesh: &'a [Axis],
    /// Any sharding, for the mesh that a projection asks for.
    pub example: &'a TensorSharding,
}

/// One reshard of an operand on its way to the op. Most need only one, but a product may take several.
#[derive(Clone, Debug)]
pub struct Reshard<S = Sharding> {
    pub sharding: S,
    pub grouping: Grouping,
}

/// How XLA writes the groups of a collective. It merges two equal collectives only if that is the same too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grouping {
    /// By axes.
    Whole,
    /// By lists of devices: the collective was made for a part of the mesh, once other axes were settled.
    Nested,
}

#[derive(Clone, Debug)]
pub struct Strategy<S = Sharding> {
    /// The reshards of each operand, in order. After the last, the op can be computed.
    pub operands: Vec<SmallVec<[Reshard<S>; 1]>>,
    pub halos: Vec<Halo>,
    /// The shardings of the results as they are computed.
    pub results: Vec<S>,
    /// The axes of each all-reduce that the results need.
    pub sums: Vec<Axes>,
    /// Whether partial results are gathered and reduced again, since an all-reduce takes only one tensor at a time.
    pub gathers_partials: bool,
}

impl Strategy {
    /// Each device computes its piece alone, once the tensors have `shardings`.
    pub fn local(situation: &Situation<'_>, shardings: impl IntoIterator<Item = Sharding>) -> Self {
        let mut shardings = shardings.into_iter();
        let direct = |sharding| smallvec::smallvec![Reshard { sharding, grouping: Grouping::Whole }];
        let operands = shardings.by_ref().take(situation.operand_count).map(direct).collect();
        Self { operands, halos: Vec::new(), results: shardings.collect(), sums: Vec::new(), gathers_partials: false }
    }
}

impl Situation<'_> {
    pub fn result(&self) -> &Sharding {
        self.shardings[self.operand_count]
    }

    pub fn result_dims(&self) -> &Dims {
        &self.shapes[self.operand_count].dims
    }

    /// The sharding with the most pieces, and of those the last.
    fn finest(&self) -> &Sharding {
        self.shardings.iter().copied().max_by_key(|sharding| sharding.piece_count()).unwrap_or(self.result())
    }

    /// Every device computes all of the op.
    pub fn replicated(&self) -> Strategy {
        Strategy::local(self, self.shapes.iter().map(|shape| Sharding::replicated(shape.dims.len())))
    }

    /// All tensors but scalars get `sharding`.
    fn aligned(&self, sharding: &Sharding) -> Strategy {
        let each = |shape: &&Shape| match shape.dims.len() {
            rank if rank == sharding.dims.len() => Sharding::new(sharding.dims.iter().cloned()),
            rank => Sharding::replicated(rank),
        };
        Strategy::local(self, self.shapes.iter().map(each))
    }

    /// The axes of each tensor along each factor of `rule`, if the tensor has that factor.
    pub fn factor_axes(&self, rule: &Rule) -> Vec<Vec<Option<Axes>>> {
        let to_closed = |sharding: &&Sharding| {
            let dims =
                sharding.dims.iter().map(|axes| DimSharding { axes: axes.clone(), closed: true, priority: None });
            TensorSharding { dims: dims.collect(), ..TensorSharding::fully_replicated(self.example.mesh, 0) }
        };
        let on_mesh: Vec<TensorSharding> = self.shardings.iter().map(to_closed).collect();
        let on_mesh: Vec<Option<&TensorSharding>> = on_mesh.iter().map(Some).collect();
        let projection = Projection::closed(rule, &on_mesh);
        let of_tensor =
            |tensor| projection.factors().map(|factor| projection.axes(tensor, factor).map(Axes::from)).collect();
        projection.tensors().map(of_tensor).collect()
    }

    /// Every tensor gets the axes that `chosen` has for its factors, and those of reduced factors are summed over.
    pub fn by_factors(&self, rule: &Rule, chosen: &[Axes]) -> Strategy {
        let mut strategy =
            Strategy::local(self, (0..rule.tensors.len()).map(|tensor| along_factors(rule, tensor, chosen)));
        let summed = rule.factors_of_kind(FactorKind::Reduction).map(|factor| chosen[factor].clone());
        strategy.sums = summed.filter(|axes| !axes.is_empty()).collect();
        strategy
    }
}

/// A factor counts only once the more major ones of its dimension are cut into single elements.
pub fn along_factors(rule: &Rule, tensor: usize, chosen: &[Axes]) -> Sharding {
    Sharding::new(rule.tensors[tensor].iter().map(|factors| {
        let mut axes = Axes::new();
        for &factor in factors {
            axis::append(&mut axes, chosen[factor].iter().copied());
            if axis::piece_count(&chosen[factor]) < rule.factors[factor].size {
                break;
            }
        }
        axes
    }))
}

pub fn choose(situation: &Situation<'_>) -> Strategy {
    let mut strategy = choose_for_kind(situation);
    // Partial sums stay partial through an op whose result says so.
    let pending = &situation.result().unreduced;
    if !pending.is_empty() {
        for (reshards, own) in strategy.operands.iter_mut().zip(&situation.shardings) {
            for reshard in reshards {
                reshard.sharding.unreduced = axis::intersection(&own.unreduced, pending);
            }
        }
        for axes in &mut strategy.sums {
            *axes = axis::difference(axes, pending);
        }
        strategy.sums.retain(|axes| !axes.is_empty());
        let partial = &mut strategy.results[0].unreduced;
        *partial = axis::canonical_set(axis::difference(partial, pending).into_iter().chain(pending.iter().copied()));
    }
    strategy
}

fn choose_for_kind(situation: &Situation<'_>) -> Strategy {
    let result = situation.result();
    let window =
        |stride: i64, padding_low: i64, input_dilation: i64| Window { span: 1, stride, padding_low, input_dilation };
    match situation.kind {
        Kind::Broadcast(places) => {
            let operand = Sharding::new(places.iter().map(|&dim| result.dims[dim as usize].clone()));
            Strategy::local(situation, [operand, result.clone()])
        }
        Kind::Transpose(order) => {
            let mut operand = Sharding::replicated(order.len());
            for (&source, axes) in order.iter().zip(&result.dims) {
                operand.dims[source as usize].clone_from(axes);
            }
            Strategy::local(situation, [operand, result.clone()])
        }
        Kind::Reshape => reshape(situation),
        Kind::Reverse(dims) => {
            with_halos(situation, result, |dim, size, axes| halo::reversal(dims.contains(&(dim as i64)), size, axes))
        }
        &Kind::Rotate { dim: rotated, amount } => with_halos(situation, result, |dim, size, axes| {
            halo::rotation(if dim == rotated { amount } else { 0 }, size, axes)
        }),
        Kind::Slice { starts, strides } => slice(situation, |dim| window(strides[dim], -starts[dim], 1)),
        Kind::Pad { low, interior, .. } => windowed(situation, result, |dim| window(1, low[dim], interior[dim] + 1)),
        &Kind::Concatenate(dim) => situation.aligned(&cleared(situation.finest(), dim, situation.result_dims())),
        Kind::DynamicSlice => {
            let is_cut =
                resized_dims(situation, situation.operand_count).iter().any(|&dim| !result.dims[dim].is_empty());
            if is_cut { situation.replicated() } else { situation.aligned(result) }
        }
        Kind::DynamicUpdateSlice => update(situation),
        Kind::Dot(_) => product::by_rule(situation),
        Kind::Reduce { dims, .. } => reduce(situation, dims),
        Kind::Ruled(ruled) => match (&ruled.op, situation.rule) {
            (&Operation::CustomCall(CustomCall { kernel: Kernel::Batched(rank), .. }), _) => batched(situation, rank),
            (Operation::CustomCall(CustomCall { kernel: Kernel::CudnnAttention, .. }), Some(rule)) => {
                attention(situation, rule)
            }
            (_, None) | (Operation::RandomBits, _) => situation.replicated(),
            (Operation::RaggedDot, _) => product::by_rule(situation),
            (Operation::Convolution(dims), _) => convolution::choose(situation, dims),
            (Operation::Window(windows), _) => windowed(situation, result, |dim| windows[dim]),
            (Operation::Gather(_) | Operation::Scatter(_), Some(rule)) => lookup::choose(situation, rule),
            (&Operation::Sort(dim), _) => situation.aligned(&cleared(result, dim, situation.result_dims())),
            (_, Some(rule)) => follow_results(situation, rule),
        },
        _ => situation.aligned(result),
    }
}

/// The dimensions in which `tensor` differs from the first operand.
fn resized_dims(situation: &Situation<'_>, tensor: usize) -> SmallVec<[usize; 4]> {
    let [whole, part] = [0, tensor].map(|tensor| &situation.shapes[tensor].dims);
    (0..whole.len()).filter(|&dim| whole[dim] != part[dim]).collect()
}

/// `sharding` with no axes on `dim`. They move to another dimension if one has room for them.
fn cleared(sharding: &Sharding, dim: usize, sizes: &[i64]) -> Sharding {
    let mut cleared = sharding.keeping_whole([dim]);
    let moved = &sharding.dims[dim];
    let pieces = sharding.pieces();
    let has_room = |&other: &usize| other != dim && sizes[other] % pieces[other].saturating_mul(pieces[dim]) == 0;
    if let Some(other) = (0..sizes.len()).find(has_room) {
        cleared.dims[other] = joined(&cleared.dims[other], moved);
    }
    cleared
}

/// The operand follows the result if it can have all its pieces. Otherwise the result follows the operand.
fn reshape(situation: &Situation<'_>) -> Strategy {
    let Some(rule) = situation.rule else { return situation.replicated() };
    let axes = situation.factor_axes(rule);
    let following = |leader: usize| {
        let mut chosen = vec![Axes::new(); rule.factors.len()];
        for factor in rule.factors_of_kind(FactorKind::PassThrough).chain(rule.factors_of_kind(FactorKind::Permutation))
        {
            chosen[factor] = axes[leader][factor].clone().unwrap_or_default();
        }
        // What one side cannot express, the other cannot keep.
        for factors in rule.tensors.iter().flatten() {
            let partial = factors.iter().position(|&it| axis::piece_count(&chosen[it]) < rule.factors[it].size);
            for &factor in &factors[partial.map_or(factors.len(), |position| position + 1)..] {
                chosen[factor].clear();
            }
        }
        situation.by_factors(rule, &chosen)
    };
    const OPERAND: usize = 0;
    const RESULT: usize = 1;
    let strategy = following(RESULT);
    let is_complete = strategy.results[0].piece_count() == situation.result().piece_count();
    if is_complete { strategy } else { following(OPERAND) }
}

/// The inputs stay as the first one is.
fn reduce(situation: &Situation<'_>, reduced: &[i64]) -> Strategy {
    let input = situation.shardings[0];
    let is_reduced = |dim: usize| reduced.contains(&(dim as i64));
    let kept = Sharding::new((0..input.dims.len()).filter(|&dim| !is_reduced(dim)).map(|dim| input.dims[dim].clone()));
    let mut strategy = situation.aligned(input);
    strategy.results.fill(kept);
    strategy.sums =
        reduced.iter().map(|&dim| input.dims[dim as usize].clone()).filter(|axes| !axes.is_empty()).collect();
    strategy.gathers_partials = strategy.results.len() > 1;
    strategy
}

/// Where the update is one element thick, the device that has its place writes it. Elsewhere the operand is gathered.
fn update(situation: &Situation<'_>) -> Strategy {
    let resized = resized_dims(situation, 1);
    let sharding =
        situation.result().keeping_whole(resized.iter().copied().filter(|&dim| situation.shapes[1].dims[dim] > 1));
    let mut strategy = situation.aligned(&sharding);
    strategy.operands[1][0].sharding = Sharding::new(sharding.keeping_whole(resized).dims);
    strategy
}

/// Of a slice that is one element thick, one device gives that element and the others zeros, and all are summed.
fn slice(situation: &Situation<'_>, window: impl Fn(usize) -> Window) -> Strategy {
    let leader = situation.finest();
    let mut thin = resized_dims(situation, 1);
    thin.retain(|dim| situation.result_dims()[*dim] == 1 && !leader.dims[*dim].is_empty());
    let mut strategy = windowed(situation, &leader.keeping_whole(thin.iter().copied()), window);
    for dim in thin {
        strategy.operands[0][0].sharding.dims[dim].clone_from(&leader.dims[dim]);
        strategy.sums.push(leader.dims[dim].clone());
    }
    strategy
}

/// All tensors get `sharding`, and neighbours exchange what `exchange` says of a dimension with its size and axes.
fn with_halos(
    situation: &Situation<'_>,
    sharding: &Sharding,
    exchange: impl Fn(usize, i64, &Axes) -> Option<Vec<i64>>,
) -> Strategy {
    let mut sharding = sharding.clone();
    let input = situation.shapes[0];
    let mut widths = Vec::new();
    for (dim, axes) in sharding.dims.iter_mut().enumerate().filter(|(_, axes)| !axes.is_empty()) {
        match exchange(dim, input.dims[dim], axes) {
            Some(sent) => widths.push((dim, sent)),
            None => axes.clear(),
        }
    }
    let mut strategy = situation.aligned(&sharding);
    strategy.halos = halo::of_widths(input, &sharding, widths);
    strategy
}

fn windowed(situation: &Situation<'_>, sharding: &Sharding, window: impl Fn(usize) -> Window) -> Strategy {
    // The windows of a `select_and_scatter` are as many as the elements of its second operand.
    let windows = situation.shapes.iter().skip(1).find(|shape| shape.dims.len() == situation.result_dims().len());
    let windows = &windows.unwrap_or(&situation.shapes[0]).dims;
    with_halos(situation, sharding, |dim, size, axes| {
        halo::sliding(window(dim), size, windows[dim], axis::piece_count(axes))
    })
}

/// All tensors keep the axes that the first has on its leading `rank` dimensions.
fn batched(situation: &Situation<'_>, rank: usize) -> Strategy {
    let batch = |shape: &Shape| shape.dims.get(..rank).map(Dims::from);
    let each = |shape: &&Shape| {
        let mut sharding = Sharding::replicated(shape.dims.len());
        if batch(shape).is_some() && batch(shape) == batch(situation.shapes[0]) {
            sharding.dims[..rank].clone_from_slice(&situation.shardings[0].dims[..rank]);
        }
        sharding
    };
    Strategy::local(situation, situation.shapes.iter().map(each))
}

/// The rule of cuDNN's backward kernel ties the output and its gradient to nothing, but both are cut as the queries
/// are.
fn attention(situation: &Situation<'_>, rule: &Rule) -> Strategy {
    let mut strategy = follow_results(situation, rule);
    let has_shape_of_queries = |&operand: &usize| situation.shapes[operand].dims == situation.shapes[0].dims;
    for operand in (1..situation.operand_count).filter(has_shape_of_queries) {
        strategy.operands[operand] = strategy.operands[0].clone();
    }
    strategy
}

/// For an op of which only the rule is known. Free factors follow the results, and sums go ahead if the operands agree.
fn follow_results(situation: &Situation<'_>, rule: &Rule) -> Strategy {
    let axes = situation.factor_axes(rule);
    let mut chosen = vec![Axes::new(); rule.factors.len()];
    for kind in [FactorKind::PassThrough, FactorKind::Reduction] {
        for factor in rule.factors_of_kind(kind) {
            let mut offers = rule.results().chain(rule.operands()).filter_map(|tensor| axes[tensor][factor].as_ref());
            let Some(first) = offers.next() else { continue };
            if kind == FactorKind::Reduction && offers.any(|other| other != first) {
                continue;
            }
            // Factors that no tensor has together, such as the batches of queries and of keys, may share an axis.
            let has_it = rule.tensors.iter().filter(|dims| dims.iter().flatten().any(|&other| other == factor));
            let taken: Axes = has_it.flatten().flatten().flat_map(|&other| chosen[other].clone()).collect();
            chosen[factor] = axis::prefix_avoiding(first, &taken);
        }
    }
    situation.by_factors(rule, &chosen)
}
