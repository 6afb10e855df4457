//! A kernel that is ready to run, and its launch.

use std::num::NonZero;
use std::sync::Arc;

use smalti_ir::{Result, bail, ensure, error};
use smalti_llvm::Target;

use crate::arch::Arch;
use crate::argument::Parameter;
use crate::isa::{self, Code};
use crate::llvm_ir::text::{Source, Type};
use crate::llvm_ir::{self, Program};
use crate::machine::{Grid, Image, Regions, Runner, SourceMap, Status, runtime_images, space};
use crate::timing::{Profile, Recording};
use crate::{Argument, Memory};

/// The threads that a workgroup can have.
const MAX_THREADS: u32 = 1024;
/// Triton adds up to two pointers to scratch memory behind a kernel's own arguments.
const SCRATCH_POINTERS: usize = 2;

/// A kernel, decoded from machine code or from LLVM IR. It can be run any number of times.
pub struct Kernel {
    body: Body,
    name: String,
    arch: Arch,
    parameters: Vec<Parameter>,
    source_map: Arc<dyn SourceMap>,
    /// The LDS that the kernel declares, and the private memory of a thread.
    static_lds: u32,
    private_bytes: u32,
}

enum Body {
    Ir(Program),
    MachineCode(Box<Code>),
}

/// How many threads run a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The workgroups along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a workgroup, all along x.
    pub threads: u32,
    /// The bytes of LDS that the launch adds to those which the kernel declares.
    pub lds_bytes: u32,
    /// After this many steps of its waves, a workgroup is taken never to end. A step is about one instruction.
    pub max_steps: u64,
    /// How many of the CPU's cores to use, if not all. The result does not depend on it.
    pub cores: Option<NonZero<usize>>,
}

impl Launch {
    /// A launch that allows a workgroup 200 million steps.
    pub fn new(grid: [u32; 3], threads: u32, lds_bytes: u32) -> Self {
        Self { grid, threads, lds_bytes, max_steps: 200_000_000, cores: None }
    }

    pub(crate) fn workgroups(&self) -> u64 {
        self.grid.iter().fold(1u64, |count, &size| count.saturating_mul(size.into()))
    }

    /// Workgroups are numbered along x first.
    pub(crate) fn workgroup_id(&self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.grid.map(u64::from);
        [number % width, number / width % height, number / width / height].map(|id| id as u32)
    }
}

/// Which workgroups run for a [profile](Kernel::profile). The estimate is the same with both.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extent {
    /// All, so that the buffers then hold the kernel's results.
    All,
    /// Only the 16 or fewer that the estimate rests on. A workgroup must then not wait for another.
    Sample,
}

impl Kernel {
    /// Decodes the one `amdgpu_kernel` of the LLVM IR `text` for an architecture such as `gfx942`. Errors name the text
    /// `name`. What the simulator cannot run is refused here, by name.
    pub fn parse(text: &str, name: &str, arch: &str) -> Result<Self> {
        let source = Source { name: name.to_owned(), text: text.to_owned() };
        let program = llvm_ir::decode(&source, Arch::parse(arch)?)?;
        let parameter = |ty: &Type| match *ty {
            Type::Pointer(space::FLAT | space::GLOBAL | space::CONSTANT) => Parameter::Pointer,
            Type::Int(bits) => Parameter::Int(bits),
            Type::Float(format) => Parameter::Float(format),
            _ => Parameter::Other { is_pointer: matches!(ty, Type::Pointer(_)) },
        };
        Ok(Self {
            name: program.name.clone(),
            arch: program.arch,
            parameters: program.parameters.iter().map(|(ty, _)| parameter(ty)).collect(),
            source_map: Arc::new(source),
            static_lds: program.static_lds,
            private_bytes: program.private_bytes,
            body: Body::Ir(program),
        })
    }

    /// Loads a code object, which errors name `name`. If it has several kernels, `kernel` chooses one. An instruction
    /// that the simulator lacks is refused here, by name. It needs LLVM, for its disassembler.
    pub fn load(code_object: &[u8], name: &str, kernel: Option<&str>) -> Result<Self> {
        let code = Code::load(code_object, name, kernel)?;
        Ok(Self {
            name: code.object.info.name.clone(),
            arch: code.arch(),
            parameters: code.object.info.parameters(),
            source_map: code.listing.clone(),
            static_lds: code.object.descriptor.lds_bytes,
            private_bytes: code.object.descriptor.private_bytes,
            body: Body::MachineCode(code.into()),
        })
    }

    /// Assembles, links and [loads](Self::load) `text`, whose directive `.amdgcn_target` names the architecture.
    pub fn assemble(text: &str, name: &str, kernel: Option<&str>) -> Result<Self> {
        let Some(target_id) = smalti_llvm::target_of_assembly(text) else {
            bail!(r#"{name} needs a line such as .amdgcn_target "amdgcn-amd-amdhsa--gfx942""#)
        };
        let target = Target::new(target_id).map_err(|error| error.about(name))?;
        let object = smalti_llvm::assemble_file(text, name, &target)?;
        Self::load(&smalti_llvm::link_hsaco(&object).map_err(|error| error.about(name))?, name, kernel)
    }

    /// Gives the parameter `index` of a code object the type that MLIR calls `ty`, such as `i1`, `f32` or `bf16`.
    /// Arguments are then converted to it. Gives whether the parameter was a number of that size with no known type.
    pub fn declare(&mut self, index: usize, ty: &str) -> bool {
        let Some(declared) = self.parameters.get(index).and_then(|parameter| parameter.declared(ty)) else {
            return false;
        };
        self.parameters[index] = declared;
        true
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The architecture, such as `gfx942`.
    pub fn arch(&self) -> &str {
        self.arch.name()
    }

    /// The threads of a wave.
    pub fn wave_size(&self) -> u32 {
        self.arch.wave_size() as u32
    }

    /// The most threads that a code object is compiled for. Those of Triton and smalti need exactly so many.
    pub fn max_threads(&self) -> Option<u32> {
        match &self.body {
            Body::Ir(_) => None,
            Body::MachineCode(code) => Some(code.object.info.max_threads),
        }
    }

    /// The most LDS that a launch can add.
    pub fn max_lds_bytes(&self) -> u32 {
        self.arch.lds_bytes().saturating_sub(self.static_lds)
    }

    /// Runs the workgroups on all cores, with the result of running them one after another. Appends what they print to
    /// `printed`.
    ///
    /// The last two parameters may be left out if they are pointers, and are then null. After an error, the buffers
    /// hold what was written until then.
    pub fn run(&self, launch: &Launch, arguments: &mut [Argument<'_>], printed: &mut String) -> Result<()> {
        self.run_in(launch, &mut [], arguments, printed)
    }

    /// Like [`run`](Self::run), where arguments may be [views](Argument::View) of `memories`, and so may overlap.
    pub fn run_in(
        &self,
        launch: &Launch,
        memories: &mut [Memory<'_>],
        arguments: &mut [Argument<'_>],
        printed: &mut String,
    ) -> Result<()> {
        self.execute(launch, None, memories, arguments, printed)
    }

    /// Like [`run_in`](Self::run_in), and estimates how long the launch takes on a GPU. That needs machine code.
    pub fn profile(
        &self,
        launch: &Launch,
        extent: Extent,
        memories: &mut [Memory<'_>],
        arguments: &mut [Argument<'_>],
        printed: &mut String,
    ) -> Result<Profile> {
        let Body::MachineCode(code) = &self.body else {
            bail!("only machine code has cycles to estimate, and {} is LLVM IR", self.name)
        };
        let recording = Recording::new(launch);
        self.execute(launch, Some((&recording, extent)), memories, arguments, printed)?;
        Profile::new(code, launch, recording)
    }

    fn execute(
        &self,
        launch: &Launch,
        profiling: Option<(&Recording, Extent)>,
        memories: &mut [Memory<'_>],
        arguments: &mut [Argument<'_>],
        printed: &mut String,
    ) -> Result<()> {
        self.check_launch(launch, arguments.len())?;
        // The order of the regions gives their addresses, which the decoders have already built into the instructions.
        let mut images = runtime_images(launch).to_vec();
        match &self.body {
            Body::Ir(program) => images.extend_from_slice(&program.variables),
            Body::MachineCode(code) => images.extend(code.images()),
        }
        let mut regions = Regions::default();
        for Image { name, bytes, is_constant } in &mut images {
            regions.add(name.clone(), bytes, *is_constant)?;
        }
        let values = self.bind_arguments(memories, arguments, &mut regions)?;

        let segment = match &self.body {
            Body::Ir(_) => Vec::new(),
            Body::MachineCode(code) => isa::write_arguments(code, launch, &values, &mut regions)?,
        };
        let recording = profiling.map(|(recording, _)| recording);
        let new_wave = |status: Status| -> Box<dyn Runner + '_> {
            match &self.body {
                Body::Ir(program) => Box::new(llvm_ir::wave::Interpreter::new(program, status, &values)),
                Body::MachineCode(code) => Box::new(isa::Interpreter::new(code, status, &segment, recording)),
            }
        };
        let grid = Grid {
            launch,
            wave_size: self.arch.wave_size(),
            lds_bytes: self.static_lds + launch.lds_bytes,
            private_bytes: self.private_bytes as usize,
            source_map: self.source_map.clone(),
            new_wave: &new_wave,
        };
        let only = match profiling {
            Some((recording, Extent::Sample)) => Some(&recording.sample[..]),
            _ => None,
        };
        grid.run(only, &mut regions, printed)
    }

    fn check_launch(&self, launch: &Launch, given: usize) -> Result<()> {
        let threads = launch.threads;
        ensure!((1..=MAX_THREADS).contains(&threads), "a workgroup has 1 to {MAX_THREADS} threads, not {threads}");
        if let Some(most) = self.max_threads() {
            ensure!(threads <= most, "{} is compiled for at most {most} threads, not {threads}", self.name);
        }
        let needed = u64::from(launch.lds_bytes) + u64::from(self.static_lds);
        let limit = self.arch.lds_bytes();
        ensure!(needed <= limit.into(), "{needed} bytes of LDS are more than the {limit} of {}", self.arch());

        let omitted = self.parameters.get(given..).filter(|omitted| omitted.len() <= SCRATCH_POINTERS);
        ensure!(
            omitted.is_some_and(|omitted| omitted.iter().all(|parameter| parameter.is_pointer())),
            "{} has {} parameters, of which only the last two may be left out if they are pointers, but {given} arguments are given",
            self.name,
            self.parameters.len(),
        );
        Ok(())
    }

    /// Adds the memories and the buffers to `regions`, and gives the bits of each argument.
    fn bind_arguments<'m>(
        &self,
        memories: &'m mut [Memory<'_>],
        arguments: &'m mut [Argument<'_>],
        regions: &mut Regions<'m>,
    ) -> Result<Vec<u64>> {
        let has_known_addresses = memories.iter().any(|memory| memory.address.is_some());
        let mut extents = Vec::new();
        for Memory { name, bytes, address } in memories {
            let size = bytes.len();
            let start = match *address {
                Some(address) => regions.place(name.clone(), bytes, address)?,
                None => regions.add(name.clone(), bytes, false)?,
            };
            extents.push((start, size));
        }

        let mut values = Vec::new();
        let mut buffers = Vec::new();
        for (index, (argument, &parameter)) in arguments.iter_mut().zip(&self.parameters).enumerate() {
            values.push(match (argument, parameter) {
                (Argument::Buffer(bytes), Parameter::Pointer) => {
                    buffers.push(index);
                    regions.add(format!("argument {index}"), bytes, false)?
                }
                (&mut Argument::SameBuffer(first), Parameter::Pointer) => {
                    ensure!(
                        buffers.contains(&first),
                        "argument {index} repeats argument {first}, which is no earlier buffer"
                    );
                    values[first]
                }
                (&mut Argument::View { memory, offset }, Parameter::Pointer) => {
                    let &(start, size) =
                        extents.get(memory).ok_or_else(|| error!("argument {index} is a view of no memory"))?;
                    ensure!(offset <= size, "argument {index} starts at byte {offset} of a memory that has {size}");
                    start + offset as u64
                }
                (&mut Argument::Int(address), Parameter::Pointer) if has_known_addresses => address as u64,
                (number, _) => parameter.encode(number, index)?,
            });
        }
        Ok(values)
    }
}
