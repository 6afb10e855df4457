//! Writing and reading portable artifacts.

use smalti_bytecode::{Encoded, Header, WriteOptions};
use smalti_ir::{Attr, AttrKind, Ir, Op, Result};

use crate::{Version, from_vhlo, to_vhlo, vhlo};

/// What comes before the version in the name of an artifact's producer.
const PRODUCER: &str = "StableHLO_v";

/// The first version in which the groups of a collective can be named by the axes of a mesh.
const GROUPS_BY_AXES: Version = Version::new(1, 16, 0);

/// The portable artifact of `module` for readers of version `target`. The module stays as it is.
///
/// Fails, naming the op, if the program needs something that `target` lacks.
pub fn serialize(ir: &mut Ir, module: impl Into<Op>, target: Version) -> Result<Vec<u8>> {
    encode(ir, module, target).map(Encoded::into_bytes)
}

/// Like [`serialize`], without a copy of large constants.
pub fn encode(ir: &mut Ir, module: impl Into<Op>, target: Version) -> Result<Encoded> {
    let module = module.into();
    ir.check(&[module])?;
    ir.verify(module)?;
    check_has_values(ir, module)?;
    let mut options = WriteOptions::for_version(target.bytecode_version());
    options.producer = format!("{PRODUCER}{target}");
    options.for_older_readers = true;
    let copy = ir.clone_op(module);
    let artifact = convert(ir, copy, target).and_then(|()| smalti_bytecode::encode(ir, copy, &options));
    ir.erase(copy).and(artifact)
}

fn convert(ir: &mut Ir, module: Op, target: Version) -> Result<()> {
    if target < GROUPS_BY_AXES {
        smalti_shardy::list_replica_groups(ir, module)?;
    }
    to_vhlo(ir, module, target)
}

/// An artifact is made to be run, which a constant that a printer has elided cannot be.
fn check_has_values(ir: &Ir, module: Op) -> Result<()> {
    let is_elided =
        |attr: &Attr| matches!(attr.kind(ir), AttrKind::Resource { name, .. } if name.as_str(ir) == "__elided__");
    match module.walk(ir).find(|op| op.properties(ir).iter().flatten().any(is_elided)) {
        Some(op) => Err(op.error(
            ir,
            "its values were left out when the program was printed: print it again with no limit on constants",
        )),
        None => Ok(()),
    }
}

/// The version of StableHLO that `bytes` were written for, if they are a portable artifact.
pub fn artifact_version(bytes: &[u8]) -> Option<Version> {
    Header::read(bytes).ok()?.producer.strip_prefix(PRODUCER)?.parse().ok()
}

/// Reads a portable artifact of any version into `ir`, as a verified module of today's StableHLO.
///
/// This registers the `vhlo` dialect. Any other that the artifact uses, such as `sdy`, must be registered already.
pub fn deserialize(ir: &mut Ir, bytes: &[u8]) -> Result<Op> {
    artifact_version(bytes).map_or(Ok(()), Version::check_readable)?;
    ir.register(&vhlo::DIALECT)?;
    let module = smalti_bytecode::read_unverified(ir, bytes)?;
    from_vhlo(ir, module).and_then(|()| ir.verify(module)).map(|()| module).inspect_err(|_| _ = ir.erase(module))
}
