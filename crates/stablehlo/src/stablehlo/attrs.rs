//! The rules, tests and defaults of the dialect's attributes and types.

use smalti_ir::{Attr, AttrKind, Context, DYNAMIC, FloatFormat, Result, TensorEncoding, Type, bail, ensure};

use super::{
    AxisRefAttr, DotAlgorithmAttr, FutureType, MeshAttr, ReplicaGroupMeshAxesAttr, ResultAccuracyAttr,
    ResultAccuracyMode, TypeExtensionsAttr,
};
use crate::dim::one_per_dimension;
use crate::tensor::Tensor;

fn dense_type(cx: &Context, attr: Attr) -> Option<Type> {
    if let AttrKind::Dense { ty, .. } = attr.kind(cx) { Some(ty) } else { None }
}

pub(super) fn is_int_elements(cx: &Context, attr: Attr) -> bool {
    dense_type(cx, attr).map(|ty| ty.element(cx)).is_some_and(|ty| ty == Type::INDEX || ty.as_integer(cx).is_some())
}

pub(super) fn is_i64_elements(cx: &Context, attr: Attr) -> bool {
    dense_type(cx, attr).is_some_and(|ty| ty.element(cx) == Type::I64)
}

pub(super) fn is_index_list(cx: &Context, attr: Attr) -> bool {
    dense_type(cx, attr).is_some_and(|ty| ty.element(cx) == Type::INDEX && ty.rank(cx) == Some(1))
}

pub(super) fn is_replica_groups(cx: &Context, attr: Attr) -> bool {
    is_i64_elements(cx, attr) || ReplicaGroupMeshAxesAttr::cast(cx, attr).is_some()
}

pub(super) fn is_backend_config(cx: &Context, attr: Attr) -> bool {
    attr.as_name(cx).is_some() || attr.as_dict(cx).is_some()
}

pub(super) fn empty_array(_: &Context) -> Attr {
    Attr::EMPTY_ARRAY
}

pub(super) fn empty_dict(_: &Context) -> Attr {
    Attr::EMPTY_DICT
}

pub(super) fn default_accuracy(cx: &Context) -> Attr {
    ResultAccuracyAttr::new_unchecked(cx, 0.0, 0.0, 0, ResultAccuracyMode::Default).into()
}

pub(super) fn verify_future(cx: &Context, future: FutureType) -> Result<()> {
    for ty in future.types(cx).iter() {
        ensure!(Tensor::cast(cx, ty).is_some(), "a future holds ranked tensors, not {}", ty.display(cx));
    }
    Ok(())
}

pub(super) static BOUNDS: TensorEncoding = TensorEncoding { verify: verify_bounds };

fn verify_bounds(cx: &Context, encoding: Attr, shape: &[i64], _: Type) -> Result<()> {
    let Some(bounds) = TypeExtensionsAttr::cast(cx, encoding).map(|attr| attr.bounds(cx)) else { return Ok(()) };
    one_per_dimension("#stablehlo.bounds", bounds.len(), shape.len())?;
    match bounds.iter().zip(shape).position(|(&bound, &size)| bound != DYNAMIC && size != DYNAMIC) {
        Some(axis) => bail!("dimension {axis} is static, so its bound must be '?'"),
        None => Ok(()),
    }
}

pub(super) fn verify_result_accuracy(cx: &Context, accuracy: ResultAccuracyAttr) -> Result<()> {
    let atol = accuracy.atol(cx);
    let rtol = accuracy.rtol(cx);
    let ulps = accuracy.ulps(cx);
    ensure!(atol.is_sign_positive() && rtol.is_sign_positive() && ulps >= 0, "a tolerance cannot be negative");
    ensure!(
        accuracy.mode(cx) == ResultAccuracyMode::Tolerance || (atol == 0.0 && rtol == 0.0 && ulps == 0),
        "only the mode TOLERANCE takes tolerances"
    );
    Ok(())
}

pub(super) fn verify_dot_algorithm(cx: &Context, algorithm: DotAlgorithmAttr) -> Result<()> {
    use FloatFormat::{BF16, F16, F32, F64, TF32};
    ensure!(
        algorithm.lhs_component_count(cx) == 1 && algorithm.rhs_component_count(cx) == 1,
        "the component counts of a dot algorithm must be 1"
    );
    let types = [algorithm.lhs_precision_type(cx), algorithm.rhs_precision_type(cx), algorithm.accumulation_type(cx)];
    let [Some(lhs), Some(rhs), Some(sum)] = types.map(|ty| ty.as_float(cx)) else {
        bail!("the types of a dot algorithm must be floats");
    };
    let passes = algorithm.num_primitive_operations(cx);
    let is_known = if is_signed_f8(lhs) && is_signed_f8(rhs) {
        (sum, passes) == (F32, 1)
    } else {
        lhs == rhs
            && !algorithm.allow_imprecise_accumulation(cx)
            && matches!(
                (lhs, sum, passes),
                (F16, F16 | F32, 1)
                    | (BF16, BF16, 1)
                    | (BF16, F32, 1 | 3 | 6 | 9)
                    | (TF32, F32, 1 | 3)
                    | (F32, F32, 1)
                    | (F64, F64, 1)
            )
    };
    ensure!(is_known, "no hardware is known to offer this dot algorithm");
    Ok(())
}

fn is_signed_f8(format: FloatFormat) -> bool {
    use FloatFormat::{F8E3M4, F8E4M3, F8E4M3B11FNUZ, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ};
    matches!(format, F8E3M4 | F8E4M3 | F8E4M3B11FNUZ | F8E4M3FN | F8E4M3FNUZ | F8E5M2 | F8E5M2FNUZ)
}

pub(super) fn verify_mesh_axes(cx: &Context, groups: ReplicaGroupMeshAxesAttr) -> Result<()> {
    let Some(mesh) = MeshAttr::cast(cx, groups.mesh(cx)) else {
        ensure!(groups.mesh(cx).as_flat_symbol(cx).is_some(), "the mesh must be a symbol or a #stablehlo.mesh");
        return Ok(());
    };
    for &axis in groups.axes(cx) {
        let Some(axis) = AxisRefAttr::cast(cx, axis) else { bail!("each of the axes must be a #stablehlo.axis_ref") };
        let name = axis.name(cx);
        ensure!(
            mesh.axes(cx).iter().any(|known| known.name(cx) == name),
            "the mesh has no axis \"{}\"",
            name.as_str(cx)
        );
    }
    Ok(())
}
