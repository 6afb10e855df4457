//! What the host and the worker say to each other. Both compile this module, so it uses nothing but `std`.
//!
//! The worker is started as `smalti-llvm HOST_ID LIBRARY FLAGS...`, with a socket as its standard input. It loads LLVM
//! and answers with a [`Version`]. From then on the host asks, and each answer is a `Result<_, Failure>`:
//!
//! ```text
//! Job::Disassemble                    the instructions
//! Job::Open                           ()
//!     Step::Edit, Step::Emit, ...     what each step names
//!     Step::Close                     no answer; the worker frees the module while the host goes on
//! ```

mod wire;

use wire::wire;
pub use wire::{Wire, receive, send};

/// The triple of AMD's GPUs under the HSA runtime.
pub const TARGET_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// The oldest LLVM that reads the IR we write.
pub const OLDEST_LLVM: u32 = 22;

/// Every instruction is a whole number of these.
pub const WORD_BYTES: usize = 4;

/// What lists of processes call the worker.
pub const WORKER_NAME: &str = "smalti-llvm";

wire! {
    /// What a worker that has no module open can be asked.
    pub enum Job {
        /// Reads and verifies LLVM IR, which errors call `name`. Steps follow.
        Open { text: String, name: String },
        /// Gives a list of [`Disassembled`].
        Disassemble { machine: Machine, code: Vec<u8>, address: u64 },
    }
}

wire! {
    /// What can be done with the open module.
    pub enum Step {
        Edit { edit: Edit },
        Verify,
        /// Gives the text.
        Print,
        /// Gives a list of [`Function`].
        ListFunctions,
        /// Gives the bytes of the file. Generating code spoils a module, unless it is done `on_copy`.
        Emit { machine: Machine, kind: FileKind, on_copy: bool },
        Close,
    }
}

wire! {
    /// A change to a module.
    pub enum Edit {
        SetTriple,
        /// Sets the triple and the data layout.
        SetTarget { machine: Machine },
        SetAssembly { assembly: String },
        /// Gives the module this flag, unless it has one of the name.
        AddFlag { name: String, value: u32 },
        /// Defines an integer in constant memory, in place of a variable that has its name.
        DefineConstant { name: String, bits: u32, value: u32 },
        EraseMetadata { name: String },
        /// Links what the module needs of a library into it, as its own private functions and variables.
        Link { bitcode: Vec<u8> },
        /// Runs a pipeline that is written as for `opt -passes`.
        RunPasses { machine: Machine, pipeline: String },
        Function { name: String, edit: FunctionEdit },
    }
}

wire! {
    /// A change to a function.
    pub enum FunctionEdit {
        SetCallingConvention { convention: u32 },
        /// Adds `"name"="value"`, or the keyword `name` if it is one and there is no value.
        AddAttribute { name: String, value: String },
        RemoveAttribute { name: String },
        /// Marks the arguments `inreg`, but for those that are `byref` or `nest`.
        PassArgumentsInRegisters,
    }
}

wire! {
    /// A GPU, in LLVM's words.
    #[derive(Clone, PartialEq)]
    pub struct Machine {
        pub triple: String,
        pub arch: String,
        pub features: String,
    }
}

wire! {
    #[derive(Clone, Copy)]
    pub enum FileKind {
        Assembly,
        Object,
    }
}

wire! {
    #[derive(Clone, Copy)]
    pub struct Version {
        pub major: u32,
        pub minor: u32,
        pub patch: u32,
    }
}

wire! {
    /// Why a request was not done.
    pub enum Failure {
        /// LLVM's own text, whose first line may start with `FILE:LINE:COLUMN:`.
        Reported { text: String },
        /// A message of ours.
        Refused { message: String },
    }
}

wire! {
    /// What a [`Module`](crate::Module) says of one of its functions.
    #[derive(Clone, PartialEq, Eq, Debug)]
    #[non_exhaustive]
    pub struct Function {
        /// The name, without `@`.
        pub name: String,
        /// Whether it has no body.
        pub is_declaration: bool,
        /// Whether it has external linkage.
        pub is_external: bool,
        /// LLVM's number for its calling convention.
        pub calling_convention: u32,
        /// Its attributes of the form `"name"="value"`, sorted by name.
        pub attributes: Vec<(String, String)>,
    }
}

wire! {
    /// An instruction of machine code.
    #[derive(Clone, PartialEq, Eq, Debug)]
    pub struct Disassembled {
        /// Where it starts.
        pub address: u64,
        /// Its bytes, with those of a literal.
        pub size: u32,
        /// LLVM's text for it, such as `v_add_f32_e32 v0, v1, v2`, without comments.
        pub text: String,
    }
}
