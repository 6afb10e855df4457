//! Giving the arguments of `main` their sizes, from the values of the dimension variables.
//!
//! The types say only `?`. What each stands for is in the messages of the assertions with which JAX checks the
//! arguments, as in `specifications: args[0].shape = (4*batch, 64),args[2].shape = (batch,).` That is the one place
//! which the text of a module has too.

use smalti_ir::{DYNAMIC, Error, Function, Ir, LocKind, Op, Result, Value, ensure, error};

use crate::expression;
use crate::refine::is_dynamic;

/// A dynamic dimension of an argument.
struct Dimension {
    argument: Value,
    axis: usize,
    /// Such as `4*batch`.
    size: String,
}

impl Dimension {
    fn describe(&self, ir: &Ir) -> String {
        let name = match self.argument.loc(ir).kind(ir) {
            LocKind::Name { name, .. } => name.as_str(ir).to_owned(),
            _ => format!("%arg{}", self.argument.position(ir)),
        };
        format!("dimension {} of the argument {name} is {}", self.axis, self.size)
    }
}

/// Makes the types of the arguments static, and tells whether any has changed.
pub fn assign(ir: &mut Ir, module: Op, main: Function, values: &[(String, i64)]) -> Result<bool> {
    let dimensions = dynamic_dimensions(ir, main);
    check_names(&dimensions, values)?;
    if dimensions.is_empty() {
        return Ok(false);
    }
    // An argument that nothing is computed from can do without a size.
    let dynamic_ops = || module.walk(ir).filter(|op| op.result_types(ir).any(|ty| is_dynamic(ir, ty)));
    if values.is_empty() && dynamic_ops().next().is_none() {
        return Ok(false);
    }

    let place = main.position(ir).or_else(|| dynamic_ops().find_map(|op| op.position(ir)));
    check_all_given(ir, &dimensions, values).map_err(|error| error.at(place.clone()))?;
    for dimension in &dimensions {
        let size = size_of(dimension, values).map_err(|error| error.about(dimension.describe(ir)).at(place.clone()))?;
        let ty = dimension.argument.ty(ir);
        let mut shape = ty.shape(ir).unwrap_or_default().to_vec();
        shape[dimension.axis] = size;
        ir.set_type(dimension.argument, ir.tensor(&shape, ty.element(ir)));
    }
    Ok(true)
}

fn size_of(dimension: &Dimension, values: &[(String, i64)]) -> Result<i64> {
    let size = expression::evaluate(&dimension.size, values)?;
    // `stablehlo.get_dimension_size` gives an i32.
    ensure!((0..=i32::MAX.into()).contains(&size), "that makes {size}, but a size must be from 0 to {}", i32::MAX);
    Ok(size)
}

/// Each variable once, in the order of the arguments.
fn variables(dimensions: &[Dimension]) -> Vec<&str> {
    let mut names = Vec::new();
    for name in dimensions.iter().flat_map(|dimension| expression::variables(&dimension.size)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn check_names(dimensions: &[Dimension], values: &[(String, i64)]) -> Result<()> {
    let known = variables(dimensions);
    for (index, (name, size)) in values.iter().enumerate() {
        ensure!(!known.is_empty(), "cannot give {name} a size: the program has no symbolic dimensions");
        ensure!(known.contains(&name.as_str()), "the program has no dimension {name}; it has {}", known.join(", "));
        ensure!(values[..index].iter().all(|(other, _)| other != name), "the dimension {name} is given twice");
        ensure!(*size >= 1, "the dimension {name} needs a size of 1 or more");
    }
    Ok(())
}

fn check_all_given(ir: &Ir, dimensions: &[Dimension], values: &[(String, i64)]) -> Result<()> {
    let is_missing = |name: &&str| values.iter().all(|(given, _)| given != name);
    for dimension in dimensions {
        let Some(name) = expression::variables(&dimension.size).into_iter().find(is_missing) else { continue };
        let example: Vec<String> = variables(dimensions).iter().map(|name| format!("{name}=8")).collect();
        let advice = error!("give the sizes as in --dim {}, or with dims= in Python", example.join(","));
        return Err(Error::new(format!("{}, and {name} has no size", dimension.describe(ir))).with_note(advice));
    }
    Ok(())
}

fn dynamic_dimensions(ir: &Ir, main: Function) -> Vec<Dimension> {
    let shape_of = |argument: Value| argument.ty(ir).shape(ir).unwrap_or_default();
    let is_dynamic_tensor = |&argument: &Value| argument.ty(ir).is_tensor(ir) && shape_of(argument).contains(&DYNAMIC);
    let arguments: Vec<Value> = main.arguments(ir).iter().copied().filter(is_dynamic_tensor).collect();

    let messages = main.body(ir).ops(ir).filter_map(|op| op.attr(ir, "error_message")?.as_str(ir));
    let fits = |shapes: &Vec<Vec<&str>>| shapes.iter().map(Vec::len).eq(arguments.iter().map(|&it| shape_of(it).len()));
    let symbolic_shapes = messages.filter_map(|message| symbolic_shapes(message)).find(fits);

    let mut dimensions = Vec::new();
    for (index, &argument) in arguments.iter().enumerate() {
        for axis in (0..shape_of(argument).len()).filter(|&axis| shape_of(argument)[axis] == DYNAMIC) {
            let size = match &symbolic_shapes {
                Some(shapes) => shapes[index][axis].to_owned(),
                // The program is not from JAX, so each dimension is a variable of its own.
                None => format!("arg{}.dim{axis}", argument.position(ir)),
            };
            dimensions.push(Dimension { argument, axis, size });
        }
    }
    dimensions
}

/// The shapes in the message of an assertion.
fn symbolic_shapes(message: &str) -> Option<Vec<Vec<&str>>> {
    message.split(".shape = (").skip(1).map(sizes_in_tuple).collect()
}

/// The items of a tuple, from the text after its `(`.
fn sizes_in_tuple(text: &str) -> Option<Vec<&str>> {
    let mut sizes = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                // A tuple of one item ends in a comma.
                let size = text[start..offset].trim();
                if !size.is_empty() {
                    sizes.push(size);
                }
                if character == ')' {
                    return Some(sizes);
                }
                start = offset + 1;
            }
            _ => {}
        }
    }
    None
}
