//! The rules of custom calls and composites.

use smalti_ir::{Attr, Context, Ir, Result, Shape, Type, TypeKind, Verifier, bail, ensure};

use super::{CompositeOp, CustomCallApiVersion, CustomCallOp};
use crate::constants::dense_ints;
use crate::dim::{Roles, one_per_dimension};
use crate::tensor::types_of;

/// The members of a lone tuple stand for several results.
fn unpacked<'a>(cx: &'a Context, results: &'a [Type]) -> &'a [Type] {
    match results {
        [only] => only.as_tuple(cx).unwrap_or(results),
        _ => results,
    }
}

fn is_buffer(cx: &Context, ty: Type) -> bool {
    matches!(ty.kind(cx), TypeKind::MemRef { .. })
}

pub(super) fn verify_custom_call(ir: &Ir, op: CustomCallOp) -> Result<()> {
    let cx = ir.context();
    let inputs = types_of(ir, op.inputs(ir));
    let results = types_of(ir, op.results(ir));
    match (op.operand_layouts(ir), op.result_layouts(ir)) {
        (None, None) => {}
        (Some(of_inputs), Some(of_results)) => {
            verify_layouts(cx, "operand_layouts", &inputs, &of_inputs.iter().collect::<Vec<_>>())?;
            verify_layouts(cx, "result_layouts", unpacked(cx, &results), &of_results.iter().collect::<Vec<_>>())?;
        }
        _ => bail!("needs both operand_layouts and result_layouts, or neither"),
    }
    if let Some(config) = op.backend_config(ir) {
        ensure!(
            config.as_dict(cx).is_some() == (op.api_version(ir) == CustomCallApiVersion::TypedFfi),
            "backend_config must be a dictionary with api_version 4, and a string with any other"
        );
    }
    let aliased = verify_aliases(ir, op, &inputs, &results)?;
    let target = op.call_target_name(ir).as_str(cx);
    match BufferCall::named(target) {
        Some(call) => call.verify(cx, target, &inputs, &results),
        None => verify_buffers_aliased(cx, &results, aliased),
    }
}

fn verify_layouts(cx: &Context, what: &str, types: &[Type], layouts: &[Attr]) -> Result<()> {
    ensure!(types.len() == layouts.len(), "{what} has {} entries for {} values", layouts.len(), types.len());
    for (&ty, &layout) in types.iter().zip(layouts) {
        ensure!(ty.as_tuple(cx).is_none(), "{what} cannot describe the tuple {}", ty.display(cx));
        let rank = match ty.rank(cx) {
            Some(rank) => rank,
            None if ty.is_shaped(cx) => continue,
            None => 0,
        };
        let length = layout.ty(cx).and_then(|ty| ty.element_count(cx)).unwrap_or(0);
        one_per_dimension(what, length as usize, rank)?;
        Roles::new(rank).assign(what, &dense_ints(cx, layout).into_iter().flatten().collect::<Shape>())?;
    }
    Ok(())
}

/// Follows `path` through nested tuples.
fn member(cx: &Context, root: Type, path: &[i64]) -> Option<Type> {
    path.iter().try_fold(root, |ty, &index| ty.as_tuple(cx)?.get(usize::try_from(index).ok()?).copied())
}

/// Returns the paths of the parts of the results that share memory with an operand.
fn verify_aliases<'a>(ir: &'a Ir, op: CustomCallOp, inputs: &[Type], results: &[Type]) -> Result<Vec<&'a [i64]>> {
    let cx = ir.context();
    let Some(aliases) = op.get(ir, CustomCallOp::OUTPUT_OPERAND_ALIASES).and_then(|list| list.as_array(cx)) else {
        return Ok(Vec::new());
    };
    let all_results = if let &[only] = results { only } else { cx.tuple(results) };
    let mut paths = Vec::new();
    for alias in aliases.iter().filter_map(|&alias| super::OutputOperandAliasAttr::cast(cx, alias)) {
        let index = alias.operand_index(cx);
        let path = alias.output_tuple_indices(cx);
        let input = usize::try_from(index).ok().and_then(|index| inputs.get(index));
        let Some(from) = input.and_then(|&input| member(cx, input, alias.operand_tuple_indices(cx))) else {
            bail!("an alias names part {:?} of operand {index}, which does not exist", alias.operand_tuple_indices(cx));
        };
        let Some(to) = member(cx, all_results, path) else {
            bail!("an alias names part {path:?} of the results, which does not exist");
        };
        ensure!(from == to, "an alias joins the types {} and {}", from.display(cx), to.display(cx));
        paths.push(path);
    }
    Ok(paths)
}

/// Only the calls that manage buffers make new ones: any other can return just those that it was given.
fn verify_buffers_aliased(cx: &Context, results: &[Type], mut aliased: Vec<&[i64]>) -> Result<()> {
    if results.iter().all(|ty| ty.is_tensor(cx)) {
        return Ok(());
    }
    aliased.sort_unstable();
    let mut pending = vec![(if let &[only] = results { only } else { cx.tuple(results) }, Shape::new())];
    let mut without_buffers = std::collections::HashSet::new();
    while let Some((ty, path)) = pending.pop() {
        ensure!(
            !is_buffer(cx, ty) || aliased.binary_search(&&path[..]).is_ok(),
            "the buffer in part {path:?} of the results must be an alias of an operand"
        );
        for (index, &member) in (0..).zip(ty.as_tuple(cx).unwrap_or_default()) {
            if holds_buffer(cx, member, &mut without_buffers) {
                pending.push((member, path.iter().copied().chain([index]).collect()));
            }
        }
    }
    Ok(())
}

/// Type aliases let a short text nest one tuple very many times, so `cleared` keeps those already searched.
fn holds_buffer(cx: &Context, root: Type, cleared: &mut std::collections::HashSet<Type>) -> bool {
    let mut pending = vec![root];
    let mut seen = std::collections::HashSet::new();
    while let Some(ty) = pending.pop() {
        if is_buffer(cx, ty) {
            return true;
        }
        if !cleared.contains(&ty) && seen.insert(ty) {
            pending.extend(ty.as_tuple(cx).unwrap_or_default());
        }
    }
    cleared.extend(seen);
    false
}

/// What stands on one side of a call that manages buffers.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Nothing,
    Tensor,
    Buffer,
    Buffers,
}

impl Side {
    fn admits(self, cx: &Context, types: &[Type]) -> bool {
        match (self, types) {
            (Self::Nothing, []) => true,
            (Self::Tensor, [only]) => only.is_tensor(cx),
            (Self::Buffer, [_]) | (Self::Buffers, [_, _, ..]) => types.iter().all(|&ty| is_buffer(cx, ty)),
            _ => false,
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Tensor => "one tensor",
            Self::Buffer => "one memref",
            Self::Buffers => "two or more memrefs",
        }
    }
}

/// The inputs and results of a call target with which XLA manages buffers.
struct BufferCall(Side, Side);

impl BufferCall {
    fn named(target: &str) -> Option<Self> {
        Some(match target {
            "CreateBuffer" => Self(Side::Nothing, Side::Buffer),
            "Pin" => Self(Side::Tensor, Side::Buffer),
            "Unpin" => Self(Side::Buffer, Side::Tensor),
            "FanIn" => Self(Side::Buffers, Side::Buffer),
            "FanOut" => Self(Side::Buffer, Side::Buffers),
            _ => return None,
        })
    }

    fn verify(self, cx: &Context, target: &str, inputs: &[Type], results: &[Type]) -> Result<()> {
        let Self(takes, returns) = self;
        let results = if returns == Side::Buffers { unpacked(cx, results) } else { results };
        ensure!(takes.admits(cx, inputs), "@{target} must take {}", takes.describe());
        ensure!(returns.admits(cx, results), "@{target} must return {}", returns.describe());
        for (&input, &result) in inputs.iter().flat_map(|input| results.iter().map(move |result| (input, result))) {
            ensure!(
                input.has_compatible_shape(cx, result) && input.element(cx) == result.element(cx),
                "@{target} cannot turn {} into {}",
                input.display(cx),
                result.display(cx)
            );
        }
        Ok(())
    }
}

/// Whether `name` is a namespace and one or more further words, joined by dots.
fn is_namespaced(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|c| c.is_ascii_alphanumeric() || b"_$".contains(&c));
    name.split_once('.').is_some_and(|(namespace, rest)| {
        namespace.starts_with(|c: char| c.is_ascii_alphabetic())
            && !namespace.contains('$')
            && is_word(namespace)
            && rest.split('.').all(is_word)
    })
}

pub(super) fn verify_composite(verifier: &Verifier<'_>, op: CompositeOp) -> Result<()> {
    let ir = verifier.ir();
    let cx = verifier.ir().context();
    ensure!(is_namespaced(op.name(ir)), "its name must look like \"namespace.op\", but is \"{}\"", op.name(ir));
    let symbol = op.decomposition(ir);
    let function = verifier.lookup(op, symbol).filter(|found| found.name(ir) == "func.func");
    let Some(theirs) = function.and_then(|function| function.attr(ir, "function_type")?.as_type(cx)) else {
        bail!("its decomposition @{} is not a function", symbol.as_str(cx));
    };
    let own = cx.function_type(&types_of(ir, op.inputs(ir)), &types_of(ir, op.results(ir)));
    ensure!(own == theirs, "has the type {}, but its decomposition has {}", own.display(cx), theirs.display(cx));
    Ok(())
}
