//! What Triton IR says of a kernel's parameters, and its machine code no longer does.

use smalti_ir::{Function, Ir, Op};
use smalti_triton::tt;

/// What a kernel assumes of one of its arguments.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Parameter {
    /// For a pointer, the type of the elements, such as `f16`.
    pub pointee: Option<String>,
    /// For a number, its type, such as `i32` or `bf16`.
    pub number: Option<String>,
    /// The number that the argument is a multiple of.
    pub divisor: Option<i64>,
}

/// `None` if `kernel` takes a descriptor, which has yet to be replaced by the several arguments that are passed for it.
pub(crate) fn of(ir: &Ir, kernel: Op) -> Option<Vec<Parameter>> {
    let kernel = Function::of(ir, kernel)?;
    let mut parameters = Vec::new();
    for (index, &ty) in kernel.inputs(ir).iter().enumerate() {
        if tt::TensorDescType::cast(ir, ty).is_some() {
            return None;
        }
        let divisibility = kernel.argument_attrs(ir, index).get(ir, "tt.divisibility");
        let pointee = tt::pointee(ir, ty);
        parameters.push(Parameter {
            pointee: pointee.map(|pointee| pointee.display(ir).to_string()),
            number: pointee.is_none().then(|| ty.display(ir).to_string()),
            divisor: divisibility.and_then(|divisor| divisor.as_int(ir)),
        });
    }
    Some(parameters)
}
