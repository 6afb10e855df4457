//! The functions of LLVM's C API that we use, loaded at run time.

use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use smalti_ir::{Error, Result, ensure, error};

use crate::find::{OLDEST_LLVM, llvm_candidates};

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
pub type Text = *const c_char;
pub type Bool = c_int;

macro_rules! api {
    ($($name:ident($($input:ty),*) $(-> $output:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            pub path: PathBuf,
            pub version: [u32; 3],
            $(pub(super) $name: unsafe extern "C" fn($($input),*) $(-> $output)?,)*
        }

        impl Api {
            fn bind(library: &'static Library, path: &Path) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of LLVM's headers, and the library is never unloaded.
                Ok(Self { path: path.to_owned(), version: [0; 3], $($name: unsafe { *library.get(stringify!($name).as_bytes())? },)* })
            }
        }
    };
}

api! {
    LLVMGetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUDisassembler();
    LLVMParseCommandLineOptions(c_int, *const Text, Text);
    LLVMInstallFatalErrorHandler(extern "C" fn(Text));

    LLVMContextCreate() -> Ref;
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> Text;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> Text;
    LLVMGetBufferSize(Ref) -> usize;

    LLVMParseIRInContext(Ref, Ref, *mut Ref, *mut Text) -> Bool;
    LLVMGetBitcodeModuleInContext2(Ref, Ref, *mut Ref) -> Bool;
    LLVMVerifyModule(Ref, c_int, *mut Text) -> Bool;
    LLVMPrintModuleToString(Ref) -> Text;
    LLVMCloneModule(Ref) -> Ref;
    LLVMLinkModules2(Ref, Ref) -> Bool;
    LLVMGetTarget(Ref) -> Text;
    LLVMSetTarget(Ref, Text);
    LLVMGetDataLayoutStr(Ref) -> Text;
    LLVMSetDataLayout(Ref, Text);
    LLVMSetModuleInlineAsm2(Ref, Text, usize);
    LLVMGetModuleFlag(Ref, Text, usize) -> Ref;
    LLVMAddModuleFlag(Ref, c_int, Text, usize, Ref);
    LLVMGetNamedMetadata(Ref, Text, usize) -> Ref;
    // `NamedMDNode::eraseFromParent`, which the C API lacks.
    _ZN4llvm11NamedMDNode15eraseFromParentEv(Ref);

    LLVMIntTypeInContext(Ref, c_uint) -> Ref;
    LLVMConstInt(Ref, c_ulonglong, Bool) -> Ref;
    LLVMValueAsMetadata(Ref) -> Ref;
    LLVMGetValueName2(Ref, *mut usize) -> Text;
    LLVMSetValueName2(Ref, Text, usize);
    LLVMReplaceAllUsesWith(Ref, Ref);
    LLVMTypeOf(Ref) -> Ref;

    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMGetFirstGlobal(Ref) -> Ref;
    LLVMGetNextGlobal(Ref) -> Ref;
    LLVMAddGlobalInAddressSpace(Ref, Ref, Text, c_uint) -> Ref;
    LLVMDeleteGlobal(Ref);
    LLVMSetInitializer(Ref, Ref);
    LLVMSetGlobalConstant(Ref, Bool);
    LLVMSetAlignment(Ref, c_uint);
    LLVMSetUnnamedAddress(Ref, c_int);
    LLVMSetVisibility(Ref, c_int);
    LLVMIsDeclaration(Ref) -> Bool;
    LLVMGetLinkage(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);

    LLVMGetFunctionCallConv(Ref) -> c_uint;
    LLVMSetFunctionCallConv(Ref, c_uint);
    LLVMCountParams(Ref) -> c_uint;
    LLVMGetEnumAttributeKindForName(Text, usize) -> c_uint;
    LLVMCreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    LLVMCreateStringAttribute(Ref, Text, c_uint, Text, c_uint) -> Ref;
    LLVMAddAttributeAtIndex(Ref, c_uint, Ref);
    LLVMGetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    LLVMRemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    LLVMRemoveStringAttributeAtIndex(Ref, c_uint, Text, c_uint);
    LLVMGetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    LLVMGetAttributesAtIndex(Ref, c_uint, *mut Ref);
    LLVMIsStringAttribute(Ref) -> Bool;
    LLVMGetStringAttributeKind(Ref, *mut c_uint) -> Text;
    LLVMGetStringAttributeValue(Ref, *mut c_uint) -> Text;

    LLVMGetTargetFromTriple(Text, *mut Ref, *mut Text) -> Bool;
    LLVMCreateTargetMachine(Ref, Text, Text, Text, c_int, c_int, c_int) -> Ref;
    LLVMSetTargetMachineAsmVerbosity(Ref, Bool);
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMSetModuleDataLayout(Ref, Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Text, *mut Ref) -> Bool;

    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMPassBuilderOptionsSetSLPVectorization(Ref, Bool);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> Text;

    LLVMCreateDisasmCPUFeatures(Text, Text, Text, Ref, c_int, Ref, Ref) -> Ref;
    LLVMDisasmInstruction(Ref, *const u8, u64, u64, *mut c_char, usize) -> usize;
    LLVMDisasmDispose(Ref);
}

impl Api {
    /// LLVM, which the first call loads.
    pub fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Self::find).as_ref().map_err(Error::clone)
    }

    fn find() -> Result<Self> {
        let mut failure = error!(
            "cannot find LLVM {OLDEST_LLVM} or later with the AMDGPU target: install Rust 1.95 or later with rustup, or \
             the package libllvm{OLDEST_LLVM}, or set SMALTI_LLVM to the path of a libLLVM"
        );
        for path in llvm_candidates() {
            match Self::load(&path) {
                Ok(api) => return Ok(api),
                Err(reason) => failure = failure.with_note(error!("{}: {}", path.display(), reason.message())),
            }
        }
        Err(failure)
    }

    fn load(path: &Path) -> Result<Self> {
        let explain = |fault: libloading::Error| {
            Error::new(std::error::Error::source(&fault).map_or_else(|| fault.to_string(), ToString::to_string))
        };
        // SAFETY: loading runs the library's initialisers. It is one that the user installed or named as LLVM.
        let library = Box::leak(Box::new(unsafe { Library::new(path) }.map_err(explain)?));
        let api = Self::bind(library, path).map_err(explain)?;
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: it writes the three numbers.
        unsafe { (api.LLVMGetVersion)(&raw mut major, &raw mut minor, &raw mut patch) };
        ensure!(major >= OLDEST_LLVM, "this is LLVM {major}.{minor}.{patch}");
        Ok(Self { version: [major, minor, patch], ..api })
    }
}
