//! The form in which JAX ships a kernel: every op is renamed out of its dialect, so that no reader checks it before
//! it has been upgraded.

mod history;

use smalti_bytecode::WriteOptions;
use smalti_ir::builtin::ModuleOp;
use smalti_ir::def::Dialect;
use smalti_ir::interfaces::UnknownOps;
use smalti_ir::{Ir, Op, OpName, Result, Type, bail, ensure};
use smalti_passes::{Pass, PassDef, PassRun, pass_options};

/// The current version of the serialized form.
pub const VERSION: i64 = 9;

const PREFIX: &str = "stable_mosaic_gpu.";
const VERSION_ATTR: &str = "stable_mosaic_gpu.version";

/// The dialect of all serialized ops. It defines none, and lets each pass.
pub static SERIALIZED_DIALECT: Dialect = Dialect {
    name: "stable_mosaic_gpu",
    summary: "The ops of a serialized Mosaic GPU kernel.",
    interfaces: &[&UnknownOps],
    ..Dialect::DEFAULT
};

/// Turns a module into the serialized form, or back.
pub static SERDE: PassDef =
    PassDef::of::<Serde>("mosaic_gpu-serde", "Turn a Mosaic GPU kernel into its versioned form, or back");

pass_options! {
    struct Serde {
        /// true to serialize, false to deserialize
        "serialize" => serializes: Option<bool> = None,
        /// The version to serialize for
        "target-version" => version: i64 = VERSION,
    }
}

impl Pass for Serde {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        match self.serializes {
            Some(true) => serialize(pass, root, self.version),
            Some(false) => deserialize(pass, root),
            None => bail!("mosaic_gpu-serde needs the option serialize=true or serialize=false"),
        }
    }
}

fn renamed_ops(ir: &Ir, module: Op) -> Vec<Op> {
    module.walk(ir).filter(|op| *op != module && !op.is::<ModuleOp>(ir)).collect()
}

fn check_version(ir: &Ir, module: Op, version: i64) -> Result<()> {
    if (1..=VERSION).contains(&version) {
        return Ok(());
    }
    Err(module.error(ir, format!("cannot have the Mosaic GPU version {version}: the versions are 1 to {VERSION}")))
}

/// Turns `module` into the serialized form of `version`. After an error it is as it was.
pub fn serialize(ir: &mut Ir, module: impl Into<Op>, version: i64) -> Result<()> {
    let module = module.into();
    check_version(ir, module, version)?;
    ensure!(!is_serialized(ir, module), "the module is serialized already");
    let ops = renamed_ops(ir, module);
    let older_sizes: Vec<_> = ops.iter().map(|&op| history::older_segments(ir, op, version)).collect::<Result<_>>()?;
    for (op, sizes) in ops.into_iter().zip(older_sizes) {
        let name = ir.intern(format!("{PREFIX}{}", op.name(ir)));
        // jaxlib leaves out the promises that llvm ops keep as plain numbers, such as `nsw`.
        let promises = op.def(ir).note("native");
        ir.rename_op(op, OpName::Unregistered(name));
        if let Some(promises) = promises {
            ir.remove_attr(op, promises);
        }
        if let Some(sizes) = sizes {
            history::set_segments(ir, op, &sizes);
        }
    }
    let version = ir.int(Type::I64, version)?;
    ir.set_attr(module, VERSION_ATTR, version);
    Ok(())
}

/// Turns a serialized `module` of any version into the ops of today. The result is not verified.
pub fn deserialize(ir: &mut Ir, module: impl Into<Op>) -> Result<()> {
    let module = module.into();
    let version = module.attr(ir, VERSION_ATTR).and_then(|version| version.as_int(ir));
    let version = version.ok_or_else(|| module.error(ir, format!("lacks the integer attribute '{VERSION_ATTR}'")))?;
    check_version(ir, module, version)?;
    let name_of = |op: Op| match op.name(ir).strip_prefix(PREFIX) {
        Some(name) => Ok((op, name.to_owned())),
        None => Err(op.error(ir, "is not serialized, but its module is")),
    };
    let ops: Vec<_> = renamed_ops(ir, module).into_iter().map(name_of).collect::<Result<_>>()?;
    for (op, name) in ops {
        let name = history::upgrade(ir, op, &name, version)?;
        let name = ir.op_def(name).map_or_else(|| OpName::Unregistered(ir.intern(name)), OpName::Registered);
        ir.rename_op(op, name);
    }
    ir.remove_attr(module, VERSION_ATTR);
    Ok(())
}

pub fn is_serialized(ir: &Ir, module: Op) -> bool {
    module.attr(ir, VERSION_ATTR).is_some()
}

/// The bytes that JAX's `mosaic_gpu` custom call takes for the kernel `module`, which stays as it is.
pub fn payload(ir: &mut Ir, module: impl Into<Op>, version: i64) -> Result<Vec<u8>> {
    let module = module.into();
    ir.verify(module)?;
    let copy = ir.clone_op(module);
    let bytes =
        serialize(ir, copy, version).and_then(|()| smalti_bytecode::write(ir, copy, &WriteOptions::for_version(0)));
    ir.erase(copy)?;
    bytes
}
