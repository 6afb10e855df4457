//! A safe handle over a module.

use std::ffi::{c_int, c_uint};
use std::ptr::{null, null_mut};

use super::api::Ref;
use super::text::{bytes, c_text, take_message};
use super::{Context, Global, Linkage};
use crate::protocol::{FileKind, Machine};
use crate::{Result, refuse};

/// A module, which its context frees.
pub struct Module<'c> {
    pub(super) context: &'c Context,
    pub(super) handle: Ref,
}

impl Module<'_> {
    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: c_int = 2;
        let mut message = null();
        let api = self.context.api;
        let failed = unsafe { (api.LLVMVerifyModule)(self.handle, RETURN_STATUS, &raw mut message) };
        let message = unsafe { take_message(api, message) };
        if failed != 0 {
            let start: Vec<&str> = message.lines().take(3).map(str::trim).collect();
            return refuse(format!("the LLVM IR is not valid: {}", start.join(": ")));
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let api = self.context.api;
        unsafe { take_message(api, (api.LLVMPrintModuleToString)(self.handle)) }
    }

    pub fn copy(&self) -> Self {
        Self { context: self.context, handle: unsafe { (self.context.api.LLVMCloneModule)(self.handle) } }
    }

    pub fn set_triple(&self, triple: &str) -> Result<()> {
        let triple = c_text(triple)?;
        unsafe { (self.context.api.LLVMSetTarget)(self.handle, triple.as_ptr()) };
        Ok(())
    }

    /// Sets the triple and the data layout.
    pub fn set_target(&self, machine: &Machine) -> Result<()> {
        let api = self.context.api;
        let handle = self.context.machine(machine)?;
        unsafe {
            let layout = (api.LLVMCreateTargetDataLayout)(handle);
            (api.LLVMSetModuleDataLayout)(self.handle, layout);
            (api.LLVMDisposeTargetData)(layout);
        }
        self.set_triple(&machine.triple)
    }

    pub fn set_assembly(&self, assembly: &str) {
        unsafe { (self.context.api.LLVMSetModuleInlineAsm2)(self.handle, assembly.as_ptr().cast(), assembly.len()) }
    }

    /// Gives the module this flag, unless it has one of the name.
    pub fn add_flag(&self, name: &str, value: u32) {
        const MUST_AGREE: c_int = 0;
        let api = self.context.api;
        let key = name.as_ptr().cast();
        unsafe {
            if (api.LLVMGetModuleFlag)(self.handle, key, name.len()).is_null() {
                let value = (api.LLVMValueAsMetadata)(self.context.constant(32, value.into()));
                (api.LLVMAddModuleFlag)(self.handle, MUST_AGREE, key, name.len(), value);
            }
        }
    }

    pub fn erase_metadata(&self, name: &str) {
        unsafe {
            let node = (self.context.api.LLVMGetNamedMetadata)(self.handle, name.as_ptr().cast(), name.len());
            if !node.is_null() {
                (self.context.api._ZN4llvm11NamedMDNode15eraseFromParentEv)(node);
            }
        }
    }

    /// Defines an integer in constant memory, in place of a variable that has its name.
    pub fn define_constant(&mut self, name: &str, bits: u32, value: u32) -> Result<()> {
        const CONSTANT_SPACE: c_uint = 4;
        const PROTECTED: c_int = 2;
        const LOCAL_UNNAMED: c_int = 1;
        let api = self.context.api;
        let initializer = self.context.constant(bits, value.into());
        let earlier = self.globals().find(|global| global.name() == name);
        unsafe {
            let variable = (api.LLVMAddGlobalInAddressSpace)(
                self.handle,
                (api.LLVMTypeOf)(initializer),
                c"".as_ptr(),
                CONSTANT_SPACE,
            );
            if let Some(earlier) = earlier {
                if earlier.is_function || (api.LLVMTypeOf)(earlier.value) != (api.LLVMTypeOf)(variable) {
                    return refuse(format!("@{name} exists, and is no variable in constant memory"));
                }
                (api.LLVMReplaceAllUsesWith)(earlier.value, variable);
                (api.LLVMDeleteGlobal)(earlier.value);
            }
            (api.LLVMSetValueName2)(variable, name.as_ptr().cast(), name.len());
            (api.LLVMSetInitializer)(variable, initializer);
            (api.LLVMSetGlobalConstant)(variable, 1);
            (api.LLVMSetLinkage)(variable, Linkage::LinkOnceOdr as c_int);
            (api.LLVMSetAlignment)(variable, bits / 8);
            (api.LLVMSetUnnamedAddress)(variable, LOCAL_UNNAMED);
            (api.LLVMSetVisibility)(variable, PROTECTED);
        }
        Ok(())
    }

    fn chain(
        &self,
        first: Ref,
        next: unsafe extern "C" fn(Ref) -> Ref,
        is_function: bool,
    ) -> impl Iterator<Item = Global<'_>> {
        let present = |value: Ref| Some(value).filter(|value| !value.is_null());
        std::iter::successors(present(first), move |&value| present(unsafe { next(value) })).map(move |value| Global {
            context: self.context,
            value,
            is_function,
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = Global<'_>> {
        self.chain(
            unsafe { (self.context.api.LLVMGetFirstFunction)(self.handle) },
            self.context.api.LLVMGetNextFunction,
            true,
        )
    }

    /// The functions and the variables.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        let first = unsafe { (self.context.api.LLVMGetFirstGlobal)(self.handle) };
        self.functions().chain(self.chain(first, self.context.api.LLVMGetNextGlobal, false))
    }

    /// Links `other` in, as if it had been made for this module's target.
    pub fn link(&mut self, other: Self) -> Result<()> {
        let api = self.context.api;
        let failed = unsafe {
            (api.LLVMSetTarget)(other.handle, (api.LLVMGetTarget)(self.handle));
            (api.LLVMSetDataLayout)(other.handle, (api.LLVMGetDataLayoutStr)(self.handle));
            (api.LLVMLinkModules2)(self.handle, other.handle)
        };
        self.context.outcome(failed != 0, "linking failed")
    }

    /// Runs a pipeline that is written as for `opt -passes`.
    pub fn run_passes(&mut self, machine: &Machine, pipeline: &str) -> Result<()> {
        let api = self.context.api;
        let machine = self.context.machine(machine)?;
        let pipeline = c_text(pipeline)?;
        unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options, 1);
            let error = (api.LLVMRunPasses)(self.handle, pipeline.as_ptr(), machine, options);
            (api.LLVMDisposePassBuilderOptions)(options);
            self.context.outcome_of_passes(error)
        }
    }

    /// Generates code, which rewrites the module on the way.
    pub fn emit(&mut self, machine: &Machine, kind: FileKind) -> Result<Vec<u8>> {
        let api = self.context.api;
        let machine = self.context.machine(machine)?;
        let kind = match kind {
            FileKind::Assembly => 0,
            FileKind::Object => 1,
        };
        let mut message = null();
        let mut buffer = null_mut();
        let mut file = Vec::new();
        unsafe {
            let emit = api.LLVMTargetMachineEmitToMemoryBuffer;
            let failed = emit(machine, self.handle, kind, &raw mut message, &raw mut buffer);
            if !buffer.is_null() {
                file = bytes((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer));
                (api.LLVMDisposeMemoryBuffer)(buffer);
            }
            self.context.outcome(failed != 0, &take_message(api, message))?;
        }
        Ok(file)
    }
}
