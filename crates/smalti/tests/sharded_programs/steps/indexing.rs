//! Steps that move elements to places that a tensor of indices gives. Some indices are out of range.

use crate::generator::{Generator, I32, Value, array, with_size};

/// Indices of `shape` that mostly lie below `bound`.
fn indices(g: &mut Generator, shape: &[usize], bound: usize, element: &'static str) -> Value {
    let mut indices = g.table(shape, -1..bound as i32 + 1);
    if g.chance(0.5) {
        let offsets = g.input(shape, I32);
        let two = g.full(shape, I32, 2);
        let offsets = g.pointwise("remainder", &[&offsets, &two]);
        indices = g.pointwise("add", &[&indices, &offsets]);
    }
    let indices = g.convert(&indices, element);
    if g.chance(0.4) { g.constrain(&indices) } else { indices }
}

fn index_element(g: &mut Generator) -> &'static str {
    g.pick(&[I32, I32, I32, I32, "i64", "ui32", "i8", "ui8"])
}

fn starts(g: &mut Generator, x: &Value) -> Vec<Value> {
    let element = index_element(g);
    x.shape.iter().map(|&size| indices(g, &[], size, element)).collect()
}

/// The sizes of a box within `x`.
fn window(g: &mut Generator, x: &Value, dim: usize) -> Vec<usize> {
    let mut sizes = x.shape.clone();
    for dim in g.some_dims(x, dim) {
        sizes[dim] = if g.chance(0.3) { 1 } else { g.rng.usize(1..=sizes[dim]) };
    }
    sizes
}

pub fn dynamic_slice(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let sizes = window(g, x, dim);
    let starts = starts(g, x);
    let operands: Vec<&Value> = [x].into_iter().chain(&starts).collect();
    Some(g.moved("dynamic_slice", &operands, &format!("slice_sizes = {}", array(&sizes)), &sizes))
}

pub fn dynamic_update_slice(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let (whole, update) = if g.chance(0.7) {
        let sizes = window(g, x, dim);
        (x.clone(), g.input(&sizes, x.element))
    } else {
        let larger = with_size(&x.shape, dim, x.shape[dim] + g.size());
        (g.input(&larger, x.element), x.clone())
    };
    let starts = starts(g, &whole);
    let operands: Vec<&Value> = [&whole, &update].into_iter().chain(&starts).collect();
    Some(g.moved("dynamic_update_slice", &operands, "", &whole.shape))
}

/// What a gather and a scatter have in common.
struct Lookup {
    indices: Value,
    /// The size of a slice in each dimension of the operand.
    sizes: Vec<usize>,
    /// The shape of the result of a gather, or of the updates of a scatter.
    shape: Vec<usize>,
    /// The five lists of dimensions, in the order in which both attributes have them.
    lists: [Vec<usize>; 5],
    vector_dim: usize,
}

impl Lookup {
    fn random(g: &mut Generator, x: &Value, dim: usize) -> Option<Self> {
        let mut sizes = x.shape.clone();
        let mut collapsed = Vec::new();
        let mut batching = Vec::new();
        let mut indexed = Vec::new();
        for (other, size) in sizes.iter_mut().enumerate() {
            if other != dim && g.chance(0.25) {
                batching.push(other);
                *size = 1;
                continue;
            }
            // JAX gives an index for a dimension that a slice has whole, too.
            let is_indexed = other == dim || g.chance(0.35);
            if is_indexed {
                indexed.push(other);
            }
            if g.chance(if is_indexed { 0.75 } else { 0.1 }) {
                *size = if g.chance(0.7) { 1 } else { g.rng.usize(1..=*size) };
            }
            if *size == 1 && g.chance(0.75) {
                collapsed.push(other);
            }
        }
        g.rng.shuffle(&mut indexed);

        // The dimensions that count slices: those paired with a dimension of the operand, and others.
        let mut counting: Vec<Option<usize>> = batching.iter().copied().map(Some).collect();
        counting.extend(vec![None; g.pick(&[0, 1, 1, 1, 2])]);
        g.rng.shuffle(&mut counting);
        let counts: Vec<usize> =
            counting.iter().map(|paired| paired.map_or_else(|| g.size(), |dim| x.shape[dim])).collect();
        let vector_dim = if g.chance(0.7) { counts.len() } else { g.rng.usize(..=counts.len()) };
        let position = |dim: &usize| counting.iter().position(|paired| *paired == Some(*dim)).unwrap();
        let index_batching = batching.iter().map(position).map(|at| at + usize::from(at >= vector_dim)).collect();

        let in_window = (0..x.rank()).filter(|dim| !collapsed.contains(dim) && !batching.contains(dim));
        let window: Vec<usize> = in_window.map(|dim| sizes[dim]).collect();
        let mut window_dims = g.permutation(counts.len() + window.len())[..window.len()].to_vec();
        window_dims.sort_unstable();
        let mut shape = counts.clone();
        for (&dim, &size) in window_dims.iter().zip(&window) {
            shape.insert(dim, size);
        }
        if shape.iter().product::<usize>() > 3000 {
            return None;
        }

        let mut index_shape = counts;
        if indexed.len() > 1 || vector_dim < index_shape.len() || g.chance(0.6) {
            index_shape.insert(vector_dim, indexed.len());
        }
        // A scatter drops what is out of range, so most indices must suit every indexed dimension.
        let rooms = indexed.iter().map(|&dim| x.shape[dim] - sizes[dim] + 1);
        let bound = if g.chance(0.6) { rooms.min()? } else { rooms.max()? };
        let element = index_element(g);
        let indices = indices(g, &index_shape, bound, element);
        Some(Self {
            indices,
            sizes,
            shape,
            lists: [window_dims, collapsed, batching, index_batching, indexed],
            vector_dim,
        })
    }

    fn numbers(&self, names: [&str; 5]) -> String {
        let lists = names.iter().zip(&self.lists).map(|(name, dims)| format!("{name} = {dims:?}, "));
        format!("{}index_vector_dim = {}", lists.collect::<String>(), self.vector_dim)
    }
}

pub fn gather(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let lookup = Lookup::random(g, x, dim)?;
    let names = [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ];
    let attrs = format!(
        "dimension_numbers = #stablehlo.gather<{}>, slice_sizes = {}",
        lookup.numbers(names),
        array(&lookup.sizes)
    );
    Some(g.moved("gather", &[x, &lookup.indices], &attrs, &lookup.shape))
}

pub fn scatter(g: &mut Generator, x: &Value, dim: usize) -> Option<Value> {
    let name = g.pick(&["add", "add", "set", "set", "maximum", "minimum", "multiply", "subtract", "or", "and"]);
    let x = match name {
        "add" | "subtract" => g.summable(x),
        "maximum" | "minimum" => g.ordered(x),
        "multiply" => g.convert(x, I32),
        "or" | "and" if !x.is_integer() => return None,
        _ => x.clone(),
    };
    let lookup = Lookup::random(g, &x, dim)?;
    // With two operands, the op scatters into both at once.
    let mut inputs = vec![x.clone()];
    if g.chance(0.1) {
        inputs.push(g.input(&x.shape, x.element));
    }
    let updates: Vec<Value> = inputs.iter().map(|_| g.input(&lookup.shape, x.element)).collect();
    let scalars: Vec<Value> = (0..2 * inputs.len()).map(|_| g.value(&[], x.element)).collect();
    let (old, new) = scalars.split_at(inputs.len());
    let combine = |g: &mut Generator| match name {
        "set" => new.to_vec(),
        _ => old.iter().zip(new).map(|(old, new)| g.pointwise(name, &[old, new])).collect(),
    };
    let region = g.region(&scalars, "stablehlo.return", combine);

    let names = [
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ];
    let attrs = format!("scatter_dimension_numbers = #stablehlo.scatter<{}>", lookup.numbers(names));
    let operands: Vec<&Value> = inputs.iter().chain([&lookup.indices]).chain(&updates).collect();
    let results: Vec<Value> = inputs.iter().map(|_| g.value(&x.shape, x.element)).collect();
    g.write("stablehlo.scatter", &operands, &attrs, &[region], &results);
    g.rng.choice(results)
}
