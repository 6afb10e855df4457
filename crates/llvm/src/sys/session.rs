//! Safe handles over LLVM's C API.
//!
//! Why the calls are sound: every reference came from LLVM and has the kind that the function takes, every string is
//! terminated or comes with its length, and only linking and `define_constant` free anything. Those, and the passes,
//! take the module by `&mut`, which ends the handles of its globals.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_int, c_uint};
use std::ptr::{null, null_mut};

use smalti_ir::{Error, Position, Result, bail, error};

use super::api::{Api, Ref, Text};
use super::child::exit_with;
use crate::{TARGET_TRIPLE, Target};

const FUNCTION_INDEX: c_uint = !0;

/// A context of LLVM, in the child process.
pub struct Session {
    pub(super) api: &'static Api,
    context: Ref,
    errors: &'static Errors,
}

/// What LLVM has reported and nobody has looked at yet.
struct Errors(&'static Api, RefCell<Vec<String>>);

/// A module.
pub struct ModuleRef<'s>(&'s Session, Ref);

/// A function or a variable of a module.
#[derive(Clone, Copy)]
pub struct Global<'m> {
    session: &'m Session,
    value: Ref,
    is_function: bool,
}

#[derive(Clone, Copy)]
pub enum FileKind {
    Assembly = 0,
    Object = 1,
}

#[derive(Clone, Copy)]
pub enum Linkage {
    External = 0,
    LinkOnceOdr = 3,
    Internal = 8,
    Private = 9,
}

pub(super) fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!("'{}' holds a NUL byte", text.escape_debug()))
}

/// # Safety
/// `text` is null or terminated.
pub(super) unsafe fn string(text: Text) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `start` points to `length` bytes.
unsafe fn bytes(start: Text, length: usize) -> Vec<u8> {
    if length == 0 { Vec::new() } else { unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec() }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

extern "C" fn on_fatal_error(reason: Text) {
    exit_with(&unsafe { string(reason) });
}

extern "C" fn on_diagnostic(info: Ref, errors: Ref) {
    const ERROR: c_int = 0;
    let Errors(api, list) = unsafe { &*errors.cast() };
    if unsafe { (api.LLVMGetDiagInfoSeverity)(info) } == ERROR {
        list.borrow_mut().push(unsafe { string((api.LLVMGetDiagInfoDescription)(info)) });
    }
}

/// The error for one of LLVM's messages, whose first line may start with `FILE:LINE:COLUMN:`.
fn located(message: &str) -> Error {
    let first = message.lines().next().unwrap_or_default();
    let with_place = first.match_indices(": ").find_map(|(end, _)| {
        let mut parts = first[..end].rsplitn(3, ':');
        let (column, line, file) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?.to_owned());
        let text = first[end + 2..].trim_start_matches("error: ");
        Some(Error::new(text).at(Position { file, line, column }))
    });
    with_place.unwrap_or_else(|| Error::new(first))
}

impl Session {
    pub(super) fn start(api: &'static Api, flags: &[String]) -> Result<Self> {
        let words =
            ["smalti"].into_iter().chain(flags.iter().map(String::as_str)).map(c_text).collect::<Result<Vec<_>>>()?;
        let pointers: Vec<Text> = words.iter().map(|word| word.as_ptr()).collect();
        let errors: &'static Errors = Box::leak(Box::new(Errors(api, RefCell::default())));
        unsafe {
            (api.LLVMInstallFatalErrorHandler)(on_fatal_error);
            (api.LLVMInitializeAMDGPUTargetInfo)();
            (api.LLVMInitializeAMDGPUTarget)();
            (api.LLVMInitializeAMDGPUTargetMC)();
            (api.LLVMInitializeAMDGPUAsmPrinter)();
            (api.LLVMInitializeAMDGPUAsmParser)();
            (api.LLVMInitializeAMDGPUDisassembler)();
            if !flags.is_empty() {
                (api.LLVMParseCommandLineOptions)(pointers.len() as c_int, pointers.as_ptr(), c"".as_ptr());
            }
            let context = (api.LLVMContextCreate)();
            (api.LLVMContextSetDiagnosticHandler)(context, on_diagnostic, std::ptr::from_ref(errors).cast_mut().cast());
            Ok(Self { api, context, errors })
        }
    }

    /// The first error that LLVM has reported, or else `message` if the call says that it failed.
    fn outcome(&self, failed: c_int, message: Text) -> Result<()> {
        match self.errors.1.take().first() {
            Some(reported) => Err(located(reported)),
            None if failed != 0 => Err(located(&unsafe { string(message) })),
            None => Ok(()),
        }
    }

    fn buffer(&self, data: &[u8], name: &str) -> Result<Ref> {
        let name = c_text(name)?;
        Ok(unsafe {
            (self.api.LLVMCreateMemoryBufferWithMemoryRangeCopy)(data.as_ptr().cast(), data.len(), name.as_ptr())
        })
    }

    /// Reads and verifies LLVM IR. Errors name it `name`.
    pub fn parse(&self, text: &str, name: &str) -> Result<ModuleRef<'_>> {
        let (buffer, mut module, mut message) = (self.buffer(text.as_bytes(), name)?, null_mut(), null());
        let failed =
            unsafe { (self.api.LLVMParseIRInContext)(self.context, buffer, &raw mut module, &raw mut message) };
        self.outcome(failed, message)?;
        let module = ModuleRef(self, module);
        module.verify().map(|()| module)
    }

    /// Reads bitcode, but the bodies of its functions only when they are linked.
    pub fn read_lazily(&self, bitcode: &[u8]) -> Result<ModuleRef<'_>> {
        let (buffer, mut module) = (self.buffer(bitcode, "")?, null_mut());
        let failed = unsafe { (self.api.LLVMGetBitcodeModuleInContext2)(self.context, buffer, &raw mut module) };
        self.outcome(failed, c"this is no LLVM bitcode".as_ptr()).map(|()| ModuleRef(self, module))
    }

    fn machine(&self, target: &Target) -> Result<Ref> {
        const AGGRESSIVE: c_int = 3;
        const PIC: c_int = 2;
        let (triple, arch, features) = (c_text(TARGET_TRIPLE)?, c_text(target.arch())?, c_text(target.features())?);
        let (api, mut backend, mut message) = (self.api, null_mut(), null());
        unsafe {
            let failed = (api.LLVMGetTargetFromTriple)(triple.as_ptr(), &raw mut backend, &raw mut message);
            self.outcome(failed, message)?;
            let machine = (api.LLVMCreateTargetMachine)(
                backend,
                triple.as_ptr(),
                arch.as_ptr(),
                features.as_ptr(),
                AGGRESSIVE,
                PIC,
                0,
            );
            self.outcome(machine.is_null().into(), c"LLVM cannot compile for this target".as_ptr())?;
            (api.LLVMSetTargetMachineAsmVerbosity)(machine, 1);
            Ok(machine)
        }
    }

    fn constant(&self, bits: u32, value: u64) -> Ref {
        unsafe { (self.api.LLVMConstInt)((self.api.LLVMIntTypeInContext)(self.context, bits), value, 0) }
    }

    /// LLVM's number for an attribute that is a keyword, such as `noinline`.
    fn attribute_kind(&self, name: &str) -> Option<c_uint> {
        Some(unsafe { (self.api.LLVMGetEnumAttributeKindForName)(name.as_ptr().cast(), name.len()) })
            .filter(|&kind| kind != 0)
    }
}

impl ModuleRef<'_> {
    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: c_int = 2;
        let mut message = null();
        if unsafe { (self.0.api.LLVMVerifyModule)(self.1, RETURN_STATUS, &raw mut message) } != 0 {
            let message = unsafe { string(message) };
            bail!(
                "the LLVM IR is not valid: {}",
                message.lines().take(3).map(str::trim).collect::<Vec<_>>().join(": ")
            );
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        unsafe { string((self.0.api.LLVMPrintModuleToString)(self.1)) }
    }

    pub fn copy(&self) -> Self {
        Self(self.0, unsafe { (self.0.api.LLVMCloneModule)(self.1) })
    }

    pub fn set_triple(&self) -> Result<()> {
        let triple = c_text(TARGET_TRIPLE)?;
        unsafe { (self.0.api.LLVMSetTarget)(self.1, triple.as_ptr()) };
        Ok(())
    }

    /// Sets the triple and the data layout.
    pub fn set_target(&self, target: &Target) -> Result<()> {
        let (api, machine) = (self.0.api, self.0.machine(target)?);
        unsafe { (api.LLVMSetModuleDataLayout)(self.1, (api.LLVMCreateTargetDataLayout)(machine)) };
        self.set_triple()
    }

    pub fn set_assembly(&self, assembly: &str) {
        unsafe { (self.0.api.LLVMSetModuleInlineAsm2)(self.1, assembly.as_ptr().cast(), assembly.len()) }
    }

    /// Gives the module this flag, unless it has one of the name.
    pub fn add_flag(&self, name: &str, value: u32) {
        const MUST_AGREE: c_int = 0;
        let (api, key) = (self.0.api, name.as_ptr().cast());
        unsafe {
            if (api.LLVMGetModuleFlag)(self.1, key, name.len()).is_null() {
                let value = (api.LLVMValueAsMetadata)(self.0.constant(32, value.into()));
                (api.LLVMAddModuleFlag)(self.1, MUST_AGREE, key, name.len(), value);
            }
        }
    }

    pub fn erase_metadata(&self, name: &str) {
        unsafe {
            let node = (self.0.api.LLVMGetNamedMetadata)(self.1, name.as_ptr().cast(), name.len());
            if !node.is_null() {
                (self.0.api._ZN4llvm11NamedMDNode15eraseFromParentEv)(node);
            }
        }
    }

    /// Defines an integer in constant memory, in place of a variable that has its name.
    pub fn define_constant(&mut self, name: &str, bits: u32, value: u32) -> Result<()> {
        const CONSTANT_SPACE: c_uint = 4;
        const PROTECTED: c_int = 2;
        const LOCAL_UNNAMED: c_int = 1;
        let (api, initializer) = (self.0.api, self.0.constant(bits, value.into()));
        let earlier = self.globals().find(|global| global.name() == name);
        unsafe {
            let variable =
                (api.LLVMAddGlobalInAddressSpace)(self.1, (api.LLVMTypeOf)(initializer), c"".as_ptr(), CONSTANT_SPACE);
            if let Some(earlier) = earlier {
                if earlier.is_function || (api.LLVMTypeOf)(earlier.value) != (api.LLVMTypeOf)(variable) {
                    bail!("@{name} exists, and is no variable in constant memory");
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
            session: self.0,
            value,
            is_function,
        })
    }

    pub fn functions(&self) -> impl Iterator<Item = Global<'_>> {
        self.chain(unsafe { (self.0.api.LLVMGetFirstFunction)(self.1) }, self.0.api.LLVMGetNextFunction, true)
    }

    /// The functions and the variables.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> {
        let first = unsafe { (self.0.api.LLVMGetFirstGlobal)(self.1) };
        self.functions().chain(self.chain(first, self.0.api.LLVMGetNextGlobal, false))
    }

    /// Links `other` in, as if it had been made for this module's target.
    pub fn link(&mut self, other: Self) -> Result<()> {
        let api = self.0.api;
        let failed = unsafe {
            (api.LLVMSetTarget)(other.1, (api.LLVMGetTarget)(self.1));
            (api.LLVMSetDataLayout)(other.1, (api.LLVMGetDataLayoutStr)(self.1));
            (api.LLVMLinkModules2)(self.1, other.1)
        };
        self.0.outcome(failed, c"linking failed".as_ptr())
    }

    /// Runs a pipeline that is written as for `opt -passes`.
    pub fn run_passes(&mut self, target: &Target, pipeline: &str) -> Result<()> {
        let (api, machine, pipeline) = (self.0.api, self.0.machine(target)?, c_text(pipeline)?);
        unsafe {
            let options = (api.LLVMCreatePassBuilderOptions)();
            (api.LLVMPassBuilderOptionsSetSLPVectorization)(options, 1);
            let failure = (api.LLVMRunPasses)(self.1, pipeline.as_ptr(), machine, options);
            let message = if failure.is_null() { null() } else { (api.LLVMGetErrorMessage)(failure) };
            self.0.outcome((!failure.is_null()).into(), message)
        }
    }

    /// Generates code, which uses the module up.
    pub fn emit(self, target: &Target, kind: FileKind) -> Result<Vec<u8>> {
        let (api, machine, mut message, mut buffer) = (self.0.api, self.0.machine(target)?, null(), null_mut());
        unsafe {
            let failed = (api.LLVMTargetMachineEmitToMemoryBuffer)(
                machine,
                self.1,
                kind as c_int,
                &raw mut message,
                &raw mut buffer,
            );
            self.0.outcome(failed, message)?;
            Ok(bytes((api.LLVMGetBufferStart)(buffer), (api.LLVMGetBufferSize)(buffer)))
        }
    }
}

impl Global<'_> {
    pub fn name(self) -> String {
        let mut length = 0;
        let start = unsafe { (self.session.api.LLVMGetValueName2)(self.value, &raw mut length) };
        lossy(&unsafe { bytes(start, length) })
    }

    pub fn is_declaration(self) -> bool {
        unsafe { (self.session.api.LLVMIsDeclaration)(self.value) != 0 }
    }

    pub fn has_linkage(self, linkage: Linkage) -> bool {
        unsafe { (self.session.api.LLVMGetLinkage)(self.value) == linkage as c_int }
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe { (self.session.api.LLVMSetLinkage)(self.value, linkage as c_int) }
    }

    fn function(self) -> (&'static Api, Ref) {
        assert!(self.is_function, "only a function has attributes and a calling convention");
        (self.session.api, self.value)
    }

    pub fn calling_convention(self) -> u32 {
        let (api, function) = self.function();
        unsafe { (api.LLVMGetFunctionCallConv)(function) }
    }

    pub fn set_calling_convention(self, convention: u32) {
        let (api, function) = self.function();
        unsafe { (api.LLVMSetFunctionCallConv)(function, convention) }
    }

    /// The function's attributes of the form `"name"="value"`.
    pub fn attributes(self) -> Vec<(String, String)> {
        let (api, function) = self.function();
        let part = |attribute: Ref, read: unsafe extern "C" fn(Ref, *mut c_uint) -> Text| unsafe {
            let mut length = 0;
            let start = read(attribute, &raw mut length);
            lossy(&bytes(start, length as usize))
        };
        let mut all =
            vec![null_mut(); unsafe { (api.LLVMGetAttributeCountAtIndex)(function, FUNCTION_INDEX) } as usize];
        unsafe { (api.LLVMGetAttributesAtIndex)(function, FUNCTION_INDEX, all.as_mut_ptr()) };
        all.retain(|&attribute| unsafe { (api.LLVMIsStringAttribute)(attribute) } != 0);
        all.into_iter()
            .map(|it| (part(it, api.LLVMGetStringAttributeKind), part(it, api.LLVMGetStringAttributeValue)))
            .collect()
    }

    fn add_keyword(self, index: c_uint, kind: c_uint) {
        let (api, function) = self.function();
        unsafe {
            (api.LLVMAddAttributeAtIndex)(function, index, (api.LLVMCreateEnumAttribute)(self.session.context, kind, 0))
        }
    }

    /// Adds `"name"="value"`, or the keyword `name` if it is one and there is no value.
    pub fn add_attribute(self, name: &str, value: &str) {
        let (api, function) = self.function();
        if let Some(kind) = self.session.attribute_kind(name).filter(|_| value.is_empty()) {
            return self.add_keyword(FUNCTION_INDEX, kind);
        }
        let (context, lengths) = (self.session.context, (name.len() as c_uint, value.len() as c_uint));
        unsafe {
            let attribute = (api.LLVMCreateStringAttribute)(
                context,
                name.as_ptr().cast(),
                lengths.0,
                value.as_ptr().cast(),
                lengths.1,
            );
            (api.LLVMAddAttributeAtIndex)(function, FUNCTION_INDEX, attribute);
        }
    }

    pub fn remove_attribute(self, name: &str) {
        let (api, function) = self.function();
        if let Some(kind) = self.session.attribute_kind(name) {
            unsafe { (api.LLVMRemoveEnumAttributeAtIndex)(function, FUNCTION_INDEX, kind) };
        }
        unsafe {
            (api.LLVMRemoveStringAttributeAtIndex)(function, FUNCTION_INDEX, name.as_ptr().cast(), name.len() as c_uint)
        }
    }

    /// Adds the keyword `name` to each argument that has none of the keywords `unless`.
    pub fn add_to_arguments(self, name: &str, unless: &[&str]) {
        let (api, function) = self.function();
        let Some(kind) = self.session.attribute_kind(name) else { return };
        for index in 1..=unsafe { (api.LLVMCountParams)(function) } {
            let mut obstacles = unless.iter().filter_map(|name| self.session.attribute_kind(name));
            if obstacles.all(|kind| unsafe { (api.LLVMGetEnumAttributeAtIndex)(function, index, kind) }.is_null()) {
                self.add_keyword(index, kind);
            }
        }
    }
}
