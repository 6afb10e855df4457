//! The meshes of a program, and its arguments and results by the names that they have in JAX.

use smalti_ir::{DYNAMIC, Error, Function, Ir, LocKind, Op, Result, Type, Value, error};
use smalti_shardy::{self as sdy, AxisRefAttr, MeshAttr, MeshOp, TensorShardingAttr};

use crate::{Axis, Mesh, Tensor, bytes};

/// An argument or result of the program.
pub struct Port {
    pub name: String,
    pub function: Function,
    pub index: usize,
    pub is_result: bool,
}

impl Port {
    pub fn argument(&self, ir: &Ir) -> Option<Value> {
        (!self.is_result).then(|| self.function.arguments(ir)[self.index])
    }

    pub fn tensor(&self, ir: &Ir) -> sdy::Tensor {
        let result = sdy::Tensor::Result { function: self.function.into(), index: self.index };
        self.argument(ir).map_or(result, Into::into)
    }

    pub fn ty(&self, ir: &Ir) -> Type {
        self.argument(ir).map_or_else(|| self.function.outputs(ir)[self.index], |value| value.ty(ir))
    }

    pub fn sharding(&self, ir: &Ir) -> Option<TensorShardingAttr> {
        let result = || sdy::result_sharding(ir, self.function, self.index);
        self.argument(ir).map_or_else(result, |value| sdy::sharding_of(ir, value))
    }

    pub fn describe(&self, ir: &Ir) -> Result<Tensor> {
        describe(ir, self.function.into(), &self.name, self.ty(ir), self.sharding(ir))
    }

    /// `params` for `params['embed']`.
    pub fn root(&self) -> &str {
        self.name.split(['[', '.']).next().filter(|root| !root.is_empty()).unwrap_or(&self.name)
    }
}

pub fn entries(ir: &Ir, module: Op) -> Vec<Function> {
    let functions = sdy::entry_functions(ir, module).into_iter().filter_map(|op| Function::of(ir, op));
    functions.filter(|function| !function.is_declaration(ir)).collect()
}

pub fn ports(ir: &Ir, module: Op) -> Vec<Port> {
    let (functions, mut ports) = (entries(ir, module), Vec::new());
    for &function in &functions {
        let prefix = if functions.len() > 1 { format!("{}:", function.name(ir).as_str(ir)) } else { String::new() };
        let mut add = |index, is_result, name: Option<&str>, fallback: String| {
            let name = format!("{prefix}{}", name.filter(|name| !name.is_empty()).unwrap_or(&fallback));
            ports.push(Port { name, function, index, is_result });
        };
        for (index, argument) in function.arguments(ir).iter().enumerate() {
            // JAX writes the name of an argument as its location.
            let located = match argument.loc(ir).kind(ir) {
                LocKind::Name { name, .. } => Some(name.as_str(ir)),
                _ => None,
            };
            let info = function.argument_attrs(ir, index).get(ir, "jax.arg_info").and_then(|info| info.as_str(ir));
            add(index, false, info.or(located), format!("%arg{index}"));
        }
        for index in 0..function.outputs(ir).len() {
            let info = function.result_attrs(ir, index).get(ir, "jax.result_info").and_then(|info| info.as_str(ir));
            add(index, true, info, format!("result[{index}]"));
        }
    }
    ports
}

/// The ports that `pattern` names, of which there must be one.
pub fn matching<'p>(ports: &'p [Port], pattern: &str) -> Result<Vec<&'p Port>> {
    let found: Vec<&Port> = ports.iter().filter(|port| matches(pattern, &port.name)).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let shared = |port: &&Port| port.name.bytes().zip(pattern.bytes()).take_while(|(a, b)| a == b).count();
    let mut near: Vec<&Port> = ports.iter().collect();
    near.sort_by_key(|port| (!port.name.contains(pattern), std::cmp::Reverse(shared(port))));
    let names: Vec<_> = near.iter().take(4).map(|port| crate::show::printable(&port.name)).collect();
    let error = error!("the program has no argument or result named {pattern}");
    Err(if names.is_empty() { error } else { error.with_note(error!("its names include {}", names.join(", "))) })
}

/// A `*` in `pattern` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// Says how to get a program that Shardy can work on, if this is none.
pub fn expect_mesh(ir: &Ir, module: Op) -> Result<()> {
    let has = |key: &str| {
        module.walk(ir).any(|op| {
            let in_signature = |function: Function| {
                (0..function.inputs(ir).len()).any(|index| function.argument_attrs(ir, index).get(ir, key).is_some())
                    || (0..function.outputs(ir).len())
                        .any(|index| function.result_attrs(ir, index).get(ir, key).is_some())
            };
            op.attr(ir, key).is_some() || Function::of(ir, op).is_some_and(in_signature)
        })
    };
    if module.children(ir).any(|op| op.is::<MeshOp>(ir)) || has(sdy::SHARDING) {
        return Ok(());
    }
    let (problem, advice) = if has("mhlo.sharding") {
        (
            "the program has the older mhlo.sharding annotations, not Shardy's",
            r#"call jax.config.update("jax_use_shardy_partitioner", True)"#,
        )
    } else {
        (
            "the program has no sdy.mesh, so nothing in it is sharded",
            "give jax.jit arguments or out_shardings that have a NamedSharding",
        )
    };
    let advice = error!("{advice}, and save jax.jit(f).lower(...).as_text(debug_info=True)");
    Err(Error::new(problem).at(module.position(ir)).with_note(advice))
}

pub fn meshes(ir: &Ir, module: Op) -> Vec<Mesh> {
    let describe = |op: MeshOp| {
        let mesh = op.mesh(ir);
        let whole =
            |it: sdy::MeshAxisAttr| Axis { name: it.name(ir).as_str(ir).to_owned(), size: it.size(ir), pre_size: None };
        let name = op.sym_name(ir).as_str(ir).to_owned();
        Mesh { name, axes: mesh.axes(ir).iter().map(whole).collect(), devices: mesh.device_count(ir) }
    };
    module.children(ir).filter_map(|op| op.cast(ir)).map(describe).filter(|mesh| !mesh.axes.is_empty()).collect()
}

pub fn axis(ir: &Ir, mesh: Option<MeshAttr>, axis: AxisRefAttr) -> Axis {
    let size = mesh.and_then(|mesh| axis.size(ir, mesh)).unwrap_or(1);
    Axis { name: axis.name(ir).as_str(ir).to_owned(), size, pre_size: axis.sub_axis_info(ir).map(|it| it.pre_size(ir)) }
}

/// A tensor that is used in or at `op`.
pub fn describe(ir: &Ir, op: Op, name: &str, ty: Type, sharding: Option<TensorShardingAttr>) -> Result<Tensor> {
    let local = sdy::local_type(ir, op, ty, sharding)?;
    let mesh = sharding.and_then(|sharding| sdy::mesh_of(ir, op, sharding));
    let dims = |sharding: TensorShardingAttr| {
        let dims = sharding.dim_shardings(ir).iter();
        dims.map(|dim| dim.axes(ir).iter().map(|it| axis(ir, mesh, it)).collect()).collect()
    };
    Ok(Tensor {
        name: name.to_owned(),
        dtype: ty.element(ir).brief(ir),
        shape: sizes(ir, ty),
        local_shape: sizes(ir, local),
        mesh: sharding.and_then(|sharding| sharding.mesh_name(ir)).map(|name| name.as_str(ir).to_owned()),
        dims: sharding.map_or_else(|| vec![Vec::new(); sizes(ir, ty).len()], dims),
        unreduced: sharding.iter().flat_map(|it| it.unreduced_axes(ir)).map(|it| axis(ir, mesh, it)).collect(),
        bytes: bytes::size_of(ir, ty),
        bytes_per_device: bytes::size_of(ir, local),
    })
}

fn sizes(ir: &Ir, ty: Type) -> Vec<Option<i64>> {
    ty.shape(ir).unwrap_or_default().iter().map(|&size| Some(size).filter(|&size| size != DYNAMIC)).collect()
}

pub fn shape_text(ir: &Ir, ty: Type) -> String {
    crate::show::shape(&ty.element(ir).brief(ir), &sizes(ir, ty))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_text() {
        let matches = |pattern| super::matches(pattern, "p[0]['up']");
        assert_eq!(["*", "p*", "*['up']", "p[*]*up*", "p[0]['up']*"].map(matches), [true; 5]);
        assert_eq!(["p", "*down*", "*up*0*", "p[0]['up']*]"].map(matches), [false; 4]);
    }
}
