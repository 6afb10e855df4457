//! The functions of LLVM's C API that we use, loaded at run time.

use std::ffi::{CString, c_char, c_int, c_uint, c_ulonglong, c_void};
use std::io;
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::exit_with;
use super::text::{c_text, string};
use crate::protocol::{OLDEST_LLVM, Version, WORKER_NAME};
use crate::{Result, refuse};

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
pub type Text = *const c_char;
pub type Bool = c_int;

unsafe extern "C" {
    fn dlopen(path: Text, flags: c_int) -> Ref;
    fn dlsym(library: Ref, name: Text) -> Ref;
    fn dlerror() -> Text;
}

/// What `dlopen` or `dlsym` has given, or why that is null.
fn loaded(address: Ref) -> Result<Ref> {
    // SAFETY: the text is terminated, and lasts until the next call of the loader on this thread.
    if address.is_null() { refuse(unsafe { string(dlerror()) }) } else { Ok(address) }
}

macro_rules! api {
    ($($name:ident($($input:ty),*) $(-> $output:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            library: Ref,
            $(pub(super) $name: unsafe extern "C" fn($($input),*) $(-> $output)?,)*
        }

        impl Api {
            fn bind(library: Ref) -> Result<Self> {
                // SAFETY: the signatures are those of LLVM's headers, and the library is never unloaded.
                Ok(Self {library, $($name: unsafe {
                    let address = loaded(dlsym(library, c_text(stringify!($name))?.as_ptr()))?;
                    transmute::<Ref, unsafe extern "C" fn($($input),*) $(-> $output)?>(address)
                },)*})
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
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> Text;
    LLVMCreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    LLVMGetBufferStart(Ref) -> Text;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);
    LLVMDisposeMessage(Text);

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
    LLVMDisposeTargetMachine(Ref);
    LLVMSetTargetMachineAsmVerbosity(Ref, Bool);
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMDisposeTargetData(Ref);
    LLVMSetModuleDataLayout(Ref, Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, *mut Text, *mut Ref) -> Bool;

    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMPassBuilderOptionsSetSLPVectorization(Ref, Bool);
    LLVMDisposePassBuilderOptions(Ref);
    LLVMRunPasses(Ref, Text, Ref, Ref) -> Ref;
    LLVMGetErrorMessage(Ref) -> Text;
    LLVMDisposeErrorMessage(Text);

    LLVMCreateDisasmCPUFeatures(Text, Text, Text, Ref, c_int, Ref, Ref) -> Ref;
    LLVMDisasmInstruction(Ref, *const u8, u64, u64, *mut c_char, usize) -> usize;
    LLVMDisasmDispose(Ref);
}

extern "C" fn on_fatal_error(reason: Text) {
    exit_with(&unsafe { string(reason) });
}

impl Api {
    pub fn load(path: &Path) -> Result<&'static Self> {
        const RTLD_LAZY: c_int = 1;
        let path = CString::new(path.as_os_str().as_bytes()).expect("an argument of a program holds no NUL");
        // SAFETY: loading runs the library's initialisers. It is one that the user installed or named as LLVM.
        let library = loaded(unsafe { dlopen(path.as_ptr(), RTLD_LAZY) })?;
        let api = Self::bind(library)?;
        let Version { major, minor, patch } = api.version();
        if major < OLDEST_LLVM {
            return refuse(format!("this is LLVM {major}.{minor}.{patch}"));
        }
        Ok(Box::leak(Box::new(api)))
    }

    pub fn version(&self) -> Version {
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: it writes the three numbers.
        unsafe { (self.LLVMGetVersion)(&raw mut major, &raw mut minor, &raw mut patch) };
        Version { major, minor, patch }
    }

    /// Sets up the NVPTX target, which an LLVM for AMD's GPUs alone may lack. Doing it again changes nothing.
    pub fn initialize_nvptx(&self) -> Result<()> {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter"] {
            let name = c_text(&format!("LLVMInitializeNVPTX{part}"))?;
            // SAFETY: the library is loaded, and these functions take and return nothing.
            match loaded(unsafe { dlsym(self.library, name.as_ptr()) }) {
                Ok(address) => unsafe { transmute::<Ref, unsafe extern "C" fn()>(address)() },
                Err(_) => return refuse("this LLVM lacks the NVPTX target: set SMALTI_LLVM to one that has it".into()),
            }
        }
        Ok(())
    }

    /// Sets up the AMDGPU target. The `flags` are as on the command line of `llc`, and hold until the process ends.
    pub fn initialize(&self, flags: &[String]) -> io::Result<()> {
        let mut words = vec![CString::new(WORKER_NAME)?];
        for flag in flags {
            words.push(CString::new(flag.as_str())?);
        }
        // LLVM may keep pointers into them.
        let pointers: Vec<Text> = words.leak().iter().map(|word| word.as_ptr()).collect();
        unsafe {
            (self.LLVMInstallFatalErrorHandler)(on_fatal_error);
            (self.LLVMInitializeAMDGPUTargetInfo)();
            (self.LLVMInitializeAMDGPUTarget)();
            (self.LLVMInitializeAMDGPUTargetMC)();
            (self.LLVMInitializeAMDGPUAsmPrinter)();
            (self.LLVMInitializeAMDGPUAsmParser)();
            (self.LLVMInitializeAMDGPUDisassembler)();
            if !flags.is_empty() {
                (self.LLVMParseCommandLineOptions)(pointers.len() as c_int, pointers.as_ptr(), c"".as_ptr());
            }
        }
        Ok(())
    }
}
