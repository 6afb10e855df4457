//! Makes the changes that the host asks for.

use std::collections::HashSet;

use crate::protocol::{Edit, FunctionEdit, TARGET_TRIPLE};
use crate::sys::{Context, Global, Linkage, Module};
use crate::{Result, refuse};

pub fn apply<'c>(context: &'c Context, module: &mut Module<'c>, edit: Edit) -> Result<()> {
    match edit {
        Edit::SetTriple => module.set_triple(TARGET_TRIPLE)?,
        Edit::SetTarget { machine } => module.set_target(&machine)?,
        Edit::SetAssembly { assembly } => module.set_assembly(&assembly),
        Edit::AddFlag { name, value } => module.add_flag(&name, value),
        Edit::DefineConstant { name, bits, value } => module.define_constant(&name, bits, value)?,
        Edit::EraseMetadata { name } => module.erase_metadata(&name),
        Edit::Link { bitcode } => link(module, context.read_lazily(&bitcode)?)?,
        Edit::RunPasses { machine, pipeline } => module.run_passes(&machine, &pipeline)?,
        Edit::Function { name, edit } => match module.functions().find(|function| function.name() == name) {
            Some(function) => apply_to_function(function, edit),
            None => return refuse(format!("there is no function @{name}")),
        },
    }
    Ok(())
}

fn apply_to_function(function: Global<'_>, edit: FunctionEdit) {
    match edit {
        FunctionEdit::SetCallingConvention { convention } => function.set_calling_convention(convention),
        FunctionEdit::AddAttribute { name, value } => function.add_attribute(&name, &value),
        FunctionEdit::RemoveAttribute { name } => function.remove_attribute(&name),
        FunctionEdit::PassArgumentsInRegisters => function.add_to_arguments("inreg", &NOT_IN_REGISTERS),
    }
}

/// The attributes that choose another way to pass an argument. LLVM refuses `inreg` beside any of them.
const NOT_IN_REGISTERS: [&str; 6] = ["byref", "byval", "inalloca", "nest", "preallocated", "sret"];

fn link<'c>(module: &mut Module<'c>, library: Module<'c>) -> Result<()> {
    let own: HashSet<String> = module.globals().filter(is_exported).map(Global::name).collect();
    // The linker takes only what is used among the definitions that may be left out.
    for global in library.globals().filter(is_exported) {
        global.set_linkage(Linkage::LinkOnceOdr);
    }
    module.link(library)?;
    for global in module.globals().filter(is_exported) {
        if !own.contains(&global.name()) {
            global.set_linkage(Linkage::Internal);
        }
    }
    Ok(())
}

fn is_exported(global: &Global<'_>) -> bool {
    let is_local = global.has_linkage(Linkage::Internal) || global.has_linkage(Linkage::Private);
    !global.is_declaration() && !is_local && !global.name().starts_with("llvm.")
}
