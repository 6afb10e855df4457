//! Makes a program of `jax.export` an ordinary one, as JAX does just before it compiles it.
//!
//! An export may leave two things open. For several platforms, `main` takes the index of one as its first argument, and
//! each difference between them is a `stablehlo.case`. For symbolic sizes, its tensors have dynamic shapes, and it
//! computes the values of the dimension variables from the shapes of its arguments. [`specialize`] settles both.

mod expression;
mod platform;
mod refine;
mod sizes;
mod wrapper;

use smalti_ir::{Function, Ir, Op, Region, Result, Value, ensure};
use smalti_passes::transforms::SYMBOL_DCE;
use smalti_passes::{PassManager, Pipeline};

/// What an export has left open.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Choices {
    /// The platforms of the export, in its order. Its module does not name them.
    pub platforms: Vec<String>,
    /// One of those, or its index. The default is the first.
    pub platform: Option<String>,
    /// The value of each dimension variable.
    pub dims: Vec<(String, i64)>,
}

/// What [`specialize`] has chosen.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Specialization {
    /// The index of the platform, if the program was for several.
    pub platform: Option<usize>,
}

/// Leaves the code of one platform in `module`, gives its tensors static shapes, and makes sdy's ops and attributes of
/// the `xla.sdy.*` form that JAX 0.6 exports. Any other program stays as it is.
///
/// If this fails, the module may be left half done.
pub fn specialize(ir: &mut Ir, module: impl Into<Op>, choices: &Choices) -> Result<Specialization> {
    let module = module.into();
    smalti_shardy::import_from_xla(ir, module)?;

    let entries = smalti_shardy::entry_functions(ir, module);
    let main = match entries[..] {
        [only] => Function::of(ir, only).filter(|main| !main.is_declaration(ir)),
        _ => None,
    };
    let has_choices = choices.platform.is_some() || !choices.dims.is_empty();
    let Some(main) = main.filter(|&main| has_choices || is_open(ir, main)) else {
        ensure!(!has_choices, "a platform or a size can be chosen only in a program with one main function");
        return Ok(Specialization::default());
    };

    ir.verify(module)?;
    let was_wrapped = wrapper::inline(ir, module, main)?;
    let has_new_sizes = sizes::assign(ir, module, main, &choices.dims)?;
    let platform = platform::choose(ir, main, choices)?;
    if was_wrapped || has_new_sizes || platform.is_some() {
        refine::run(ir, module, main)?;
        ir.remove_attr(module, "jax.uses_shape_polymorphism");
        // The functions of which copies were made are no longer called.
        let mut pipeline = Pipeline::new();
        pipeline.add(&SYMBOL_DCE, "")?;
        PassManager::new(pipeline).run(ir, module)?;
    }
    Ok(Specialization { platform })
}

/// Whether `main` leaves its platform or a size open.
fn is_open(ir: &Ir, main: Function) -> bool {
    platform::takes_platform(ir, main) || main.inputs(ir).iter().any(|&ty| refine::is_dynamic(ir, ty))
}

/// Makes the type of `function` that of its arguments and of what it returns.
fn update_signature(ir: &mut Ir, function: Function) {
    let inputs: Vec<_> = ir.types_of(function.arguments(ir)).collect();
    let outputs: Vec<_> = ir.types_of(returned(ir, function.body(ir))).collect();
    function.set_type(ir, ir.function_type(&inputs, &outputs));
}

/// The operands of the op that ends `region`.
fn returned(ir: &Ir, region: Region) -> &[Value] {
    region.ops(ir).next_back().map_or(&[], |end| end.operands(ir))
}
