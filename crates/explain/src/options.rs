//! What if: changes to a program's meshes, shardings and rules.

use smalti_exports::Choices;
use smalti_ir::{Attr, Context, Error, Function, Ir, Op, Replacer, Result, Type, bail, ensure, error};
use smalti_shardy::{self as sdy, Factor, ManualComputationOp, MeshAttr, MeshOp, OpShardingRuleAttr, RuleBuilder};
use smalti_stablehlo::stablehlo::{self as hlo, CustomCallOp};

use crate::study::signature::{self, Port};

/// What to change in a program before the report, and what to ask about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ShardOptions {
    /// New sizes of mesh axes. An axis that the mesh lacks is added if one of `shardings` uses it.
    pub mesh: Vec<(String, i64)>,
    /// The name of an argument or result, in which `*` stands for any text, and its sharding: `[{"data"}, {}]`.
    pub shardings: Vec<(String, String)>,
    /// The target of a custom call, and its rule: `batch _, _ -> batch _`, or a whole `#sdy.op_sharding_rule<...>`.
    ///
    /// Dimensions of one name are sharded alike. A dimension stays whole if it is `_`, or is named on one side only.
    pub rules: Vec<(String, String)>,
    /// Names of arguments or results, or places as `file.py:line`, whose shardings to explain.
    pub why: Vec<String>,
    /// The platform and the sizes that a program of `jax.export` has left open.
    pub export: Choices,
}

impl ShardOptions {
    /// Makes the changes in `module`. If this fails, some of them may be made.
    pub fn apply(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<()> {
        let module = module.into();
        self.specialize(ir, module)?;
        self.change(ir, module)
    }

    /// Makes an export an ordinary program. Gives the note that names its platform, if it was for several.
    pub(crate) fn specialize(&self, ir: &mut Ir, module: Op) -> Result<Option<String>> {
        let Some(index) = smalti_exports::specialize(ir, module, &self.export)?.platform else { return Ok(None) };
        let names = &self.export.platforms;
        let chosen = match names.get(index) {
            Some(name) => format!("{}. This report is for {name}", names.join(", ")),
            None => format!("several platforms. This report is for number {index}, counted from 0"),
        };
        Ok(Some(format!("The program was exported for {chosen}; --platform chooses another.")))
    }

    /// Applies the meshes, the shardings and the rules.
    pub(crate) fn change(&self, ir: &mut Ir, module: Op) -> Result<()> {
        if self.mesh.is_empty() && self.shardings.is_empty() && self.rules.is_empty() {
            return Ok(());
        }
        ir.verify(module)?;
        signature::expect_mesh(ir, module)?;
        if !self.mesh.is_empty() {
            self.resize_meshes(ir, module)?;
        }
        for (name, sharding) in &self.shardings {
            set_sharding(ir, module, name, sharding)?;
        }
        self.rules.iter().try_for_each(|(target, rule)| set_rule(ir, module, target, rule))?;
        ir.verify(module).map_err(|error| error.with_note(Error::new("the program is valid without the changes")))
    }

    fn resize_meshes(&self, ir: &mut Ir, module: Op) -> Result<()> {
        let ops: Vec<MeshOp> = module.children(ir).filter_map(|op| op.cast(ir)).collect();
        let meshes: Vec<MeshAttr> = ops.iter().map(|op| op.mesh(ir)).filter(|mesh| !mesh.axes(ir).is_empty()).collect();
        let mut added = Vec::new();
        for (index, (name, size)) in self.mesh.iter().enumerate() {
            ensure!(*size >= 1, "the axis {name:?} needs a size of 1 or more");
            ensure!(self.mesh[..index].iter().all(|(other, _)| other != name), "the axis {name:?} is given twice");
            let sizes: Vec<i64> = meshes.iter().filter_map(|mesh| mesh.axis_size(ir, name)).collect();
            if sizes.is_empty() && self.shardings.iter().any(|(_, text)| text.contains(&format!("{name:?}"))) {
                added.push((name.as_str(), *size));
            } else if sizes.is_empty() {
                let known: Vec<&str> = meshes.iter().flat_map(|mesh| axes(ir, *mesh)).map(|(name, _)| name).collect();
                bail!("the mesh has no axis {name:?}; it has {}", known.join(", "));
            }
            if sizes.is_empty() || sizes.iter().any(|old| old != size) {
                expect_free(ir, module, name)?;
            }
        }
        let resized = |&mesh: &MeshAttr| {
            let size = |(name, old)| (name, self.mesh.iter().find(|(it, _)| it == name).map_or(old, |&(_, new)| new));
            let all: Vec<_> = axes(ir, mesh).map(size).chain(added.iter().copied()).collect();
            let is_same = axes(ir, mesh).eq(all.iter().copied());
            Ok((Attr::from(mesh), if is_same { mesh } else { MeshAttr::with_axes(ir, &all)? }))
        };
        let changes = meshes.iter().map(resized).collect::<Result<Vec<_>>>()?;
        let mut replacer = Replacer::new(|_: &Context, attr| Some(changes.iter().find(|it| it.0 == attr)?.1.into()));
        module.walk(ir).collect::<Vec<_>>().into_iter().for_each(|op| replacer.replace_in_op(ir, op));
        ops.into_iter().for_each(|op| _ = ir.remove_attr(op, "stablehlo.mesh"));
        let devices = changes.iter().map(|(_, mesh)| mesh.device_count(ir)).fold(1, i64::max);
        ensure!(i32::try_from(devices).is_ok(), "a mesh cannot have {devices} devices");
        ir.set_attr(module, "mhlo.num_partitions", ir.wrapping_int(Type::I32, devices));
        Ok(())
    }
}

fn axes(cx: &Context, mesh: MeshAttr) -> impl Iterator<Item = (&str, i64)> {
    mesh.axes(cx).iter().map(|axis| (axis.name(cx).as_str(cx), axis.size(cx)))
}

/// The trace fixed the shapes in a `shard_map`, and the devices that its collectives list.
fn expect_free(ir: &Ir, module: Op, axis: &str) -> Result<()> {
    let fixes = |&op: &Op| match op.cast::<ManualComputationOp>(ir) {
        Some(op) => op.manual_axes(ir).axes(ir).iter().any(|it| it.name(ir).as_str(ir) == axis),
        None => op.is::<hlo::CollectivePermuteOp>(ir) || op.is::<hlo::PartitionIdOp>(ir),
    };
    let Some(op) = module.walk(ir).find(fixes) else { return Ok(()) };
    let message = format!("the axis {axis:?} cannot change its size, because a shard_map was traced for it");
    Err(Error::new(message).at(op.position(ir)).with_note(Error::new("lower the function again on the new mesh")))
}

fn set_sharding(ir: &mut Ir, module: Op, pattern: &str, text: &str) -> Result<()> {
    let ports = signature::ports(ir, module);
    let meshes = module.children(ir).filter_map(|op| op.cast::<MeshOp>(ir));
    let meshes: Vec<_> = meshes.filter(|op| !op.mesh(ir).axes(ir).is_empty()).map(|op| op.sym_name(ir)).collect();
    for port in signature::matching(&ports, pattern)? {
        let own = port.sharding(ir).and_then(|sharding| sharding.mesh_name(ir)).filter(|name| meshes.contains(name));
        let mesh = own.or(meshes.first().copied()).ok_or_else(|| error!("the program has no mesh with axes"))?;
        let parsed = ir.parse_attr(format!("#sdy.sharding<{}, {text}>", ir.symbol(mesh).display(ir)));
        let advice = || Error::new(r#"give each dimension its axes, as in [{"data"}, {}]"#);
        let parsed =
            parsed.map_err(|why| error!("cannot read the sharding {text}: {}", why.message()).with_note(advice()))?;
        let sharding = sdy::TensorShardingAttr::cast(ir, parsed).ok_or_else(advice)?;
        check_fit(ir, port, sharding)?;
        match port.argument(ir) {
            Some(_) => port.function.set_argument_attr(ir, port.index, sdy::SHARDING, Some(parsed)),
            None => Function::set_result_attr(port.function, ir, port.index, sdy::SHARDING, Some(parsed)),
        }
    }
    Ok(())
}

fn check_fit(ir: &Ir, port: &Port, sharding: sdy::TensorShardingAttr) -> Result<()> {
    let (rank, given) = (port.ty(ir).rank(ir).unwrap_or(0), sharding.rank(ir));
    ensure!(rank == given, "{} has {rank} dimensions, but its new sharding has {given}", port.name);
    let Some(mesh) = sdy::mesh_of(ir, port.function, sharding) else { return Ok(()) };
    for name in sharding.axis_refs(ir).map(|axis| axis.name(ir).as_str(ir)) {
        let known: Vec<&str> = axes(ir, mesh).map(|(name, _)| name).collect();
        ensure!(known.contains(&name), "the mesh has no axis {name:?}; it has {}", known.join(", "));
    }
    Ok(())
}

fn set_rule(ir: &mut Ir, module: Op, target: &str, text: &str) -> Result<()> {
    let calls = module.walk(ir).filter_map(|op| op.cast::<CustomCallOp>(ir));
    let calls: Vec<_> = calls.filter(|call| call.call_target_name(ir).as_str(ir) == target).collect();
    ensure!(!calls.is_empty(), "the program has no custom call to {target:?}");
    for call in calls {
        let rule = if text.trim_start().starts_with('#') {
            ir.parse_attr(text)
                .and_then(|attr| OpShardingRuleAttr::cast(ir, attr).ok_or_else(|| error!("it is no rule")))
        } else {
            named_rule(ir, *call, text)
        };
        let rule =
            rule.map_err(|why| error!("the rule for {target} does not fit: {}", why.message()).at(call.position(ir)))?;
        ir.set_attr(call, sdy::SHARDING_RULE, rule);
    }
    Ok(())
}

/// Reads `batch _, _ -> batch _`.
fn named_rule(ir: &Ir, op: Op, text: &str) -> Result<OpShardingRuleAttr> {
    let (operands, results) = text.split_once("->").ok_or_else(|| error!("it needs an arrow, as in 'b _ -> b _'"))?;
    let (mut ranks, mut factors) = (Vec::new(), Vec::<(&str, i64, Vec<(usize, usize)>)>::new());
    for (side, values, what) in [(operands, op.operands(ir), "operands"), (results, op.results(ir), "results")] {
        let lists: Vec<&str> = side.split(',').filter(|list| !values.is_empty() || !list.trim().is_empty()).collect();
        ensure!(lists.len() == values.len(), "the call has {} {what}, not {}", values.len(), lists.len());
        for (list, value) in lists.into_iter().zip(values) {
            let (names, shape) = (list.split_whitespace(), value.ty(ir).shape(ir).unwrap_or_default());
            ensure!(names.clone().count() == shape.len(), "{:?} must name {} dimensions", list.trim(), shape.len());
            for (dim, (name, &size)) in names.zip(shape).enumerate() {
                let known = factors.iter().position(|factor| factor.0 == name && name != "_").unwrap_or(factors.len());
                factors.extend((known == factors.len()).then(|| (name, size, Vec::new())));
                ensure!(factors[known].1 == size, "{name} has the sizes {} and {size}", factors[known].1);
                factors[known].2.push((ranks.len(), dim));
            }
            ranks.push(shape.len());
        }
    }
    let (operands, results) = ranks.split_at(op.operands(ir).len());
    let add = |rule: RuleBuilder, (_, size, places): &(&str, i64, Vec<(usize, usize)>)| {
        let has_side = |is_result| places.iter().any(|&(tensor, _)| (tensor >= operands.len()) == is_result);
        let is_free = has_side(false) && has_side(true);
        rule.factor(if is_free { Factor::new(*size) } else { Factor::replicated(*size).blocked_if(true) }, places)
    };
    factors.iter().fold(RuleBuilder::new(operands, results).binding(), add).build(ir)
}
