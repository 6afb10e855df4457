//! A context of LLVM, with the errors that are reported in it and its target machines.

use std::cell::RefCell;
use std::ffi::{c_int, c_uint};
use std::ptr::{null, null_mut};
use std::rc::Rc;

use super::Module;
use super::api::{Api, Ref};
use super::text::{c_text, string, take_message};
use crate::Result;
use crate::protocol::{Failure, Machine};

/// Owns the modules that are read into it.
pub struct Context {
    pub(super) api: &'static Api,
    pub(super) handle: Ref,
    /// LLVM holds its address.
    errors: Rc<Errors>,
    /// Kept from the passes to the generation of code, since a machine is slow to set up.
    machines: RefCell<Vec<(Machine, Ref)>>,
}

struct Errors {
    api: &'static Api,
    /// What LLVM has reported and nobody has looked at yet.
    unread: RefCell<Vec<String>>,
}

extern "C" fn on_diagnostic(info: Ref, errors: Ref) {
    const ERROR: c_int = 0;
    let Errors { api, unread } = unsafe { &*errors.cast() };
    if unsafe { (api.LLVMGetDiagInfoSeverity)(info) } == ERROR {
        unread.borrow_mut().push(unsafe { take_message(api, (api.LLVMGetDiagInfoDescription)(info)) });
    }
}

impl Context {
    pub fn new(api: &'static Api) -> Self {
        let errors = Rc::new(Errors { api, unread: RefCell::default() });
        let handle = unsafe { (api.LLVMContextCreate)() };
        unsafe { (api.LLVMContextSetDiagnosticHandler)(handle, on_diagnostic, Rc::as_ptr(&errors).cast_mut().cast()) };
        Self { api, handle, errors, machines: RefCell::default() }
    }

    /// The first error that LLVM has reported, or else `message` if the call says that it failed.
    pub(super) fn outcome(&self, failed: bool, message: &str) -> Result<()> {
        match self.errors.unread.take().into_iter().next() {
            Some(text) => Err(Failure::Reported { text }),
            None if failed => Err(Failure::Reported { text: message.to_owned() }),
            None => Ok(()),
        }
    }

    /// A copy of `data`, which the reader that gets it takes over.
    fn buffer(&self, data: &[u8], name: &str) -> Result<Ref> {
        let name = c_text(name)?;
        let create = self.api.LLVMCreateMemoryBufferWithMemoryRangeCopy;
        Ok(unsafe { create(data.as_ptr().cast(), data.len(), name.as_ptr()) })
    }

    /// Reads and verifies LLVM IR. Errors name it `name`.
    pub fn parse(&self, text: &str, name: &str) -> Result<Module<'_>> {
        let buffer = self.buffer(text.as_bytes(), name)?;
        let mut handle = null_mut();
        let mut message = null();
        let failed = unsafe { (self.api.LLVMParseIRInContext)(self.handle, buffer, &raw mut handle, &raw mut message) };
        self.outcome(failed != 0, &unsafe { take_message(self.api, message) })?;
        let module = Module { context: self, handle };
        module.verify()?;
        Ok(module)
    }

    /// Reads bitcode, but the bodies of its functions only when they are linked.
    pub fn read_lazily(&self, bitcode: &[u8]) -> Result<Module<'_>> {
        let buffer = self.buffer(bitcode, "")?;
        let mut handle = null_mut();
        let failed = unsafe { (self.api.LLVMGetBitcodeModuleInContext2)(self.handle, buffer, &raw mut handle) };
        self.outcome(failed != 0, "this is no LLVM bitcode")?;
        Ok(Module { context: self, handle })
    }

    /// LLVM's target machine, which lives as long as the context.
    pub(super) fn machine(&self, machine: &Machine) -> Result<Ref> {
        if let Some(&(_, handle)) = self.machines.borrow().iter().find(|(known, _)| known == machine) {
            return Ok(handle);
        }
        let handle = self.create_machine(machine)?;
        self.machines.borrow_mut().push((machine.clone(), handle));
        Ok(handle)
    }

    fn create_machine(&self, machine: &Machine) -> Result<Ref> {
        const AGGRESSIVE: c_int = 3;
        const PIC: c_int = 2;
        const DEFAULT_CODE_MODEL: c_int = 0;
        let api = self.api;
        if machine.triple.starts_with("nvptx") {
            api.initialize_nvptx()?;
        }
        let triple = c_text(&machine.triple)?;
        let arch = c_text(&machine.arch)?;
        let features = c_text(&machine.features)?;
        let mut backend = null_mut();
        let mut message = null();
        unsafe {
            let failed = (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &raw mut backend, &raw mut message);
            self.outcome(failed != 0, &take_message(api, message))?;
            let handle = (api.LLVMCreateTargetMachine)(
                backend,
                triple.as_ptr(),
                arch.as_ptr(),
                features.as_ptr(),
                AGGRESSIVE,
                PIC,
                DEFAULT_CODE_MODEL,
            );
            self.outcome(handle.is_null(), "LLVM cannot compile for this target")?;
            (api.LLVMSetTargetMachineAsmVerbosity)(handle, 1);
            Ok(handle)
        }
    }

    /// Fails with the error of a run of passes, if there is one, and frees it.
    pub(super) fn outcome_of_passes(&self, error: Ref) -> Result<()> {
        if error.is_null() {
            return self.outcome(false, "");
        }
        unsafe {
            let message = (self.api.LLVMGetErrorMessage)(error);
            let copy = string(message);
            (self.api.LLVMDisposeErrorMessage)(message);
            self.outcome(true, &copy)
        }
    }

    pub(super) fn constant(&self, bits: u32, value: u64) -> Ref {
        unsafe { (self.api.LLVMConstInt)((self.api.LLVMIntTypeInContext)(self.handle, bits), value, 0) }
    }

    /// LLVM's number for an attribute that is a keyword, such as `noinline`.
    pub(super) fn attribute_kind(&self, name: &str) -> Option<c_uint> {
        let kind = unsafe { (self.api.LLVMGetEnumAttributeKindForName)(name.as_ptr().cast(), name.len()) };
        (kind != 0).then_some(kind)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        unsafe { (self.api.LLVMContextDispose)(self.handle) };
        for (_, machine) in self.machines.take() {
            unsafe { (self.api.LLVMDisposeTargetMachine)(machine) };
        }
    }
}
