//! A kernel that is ready to run, and its launch.

use hashbrown::HashMap;
use smalti_ir::{Result, bail, ensure};

use crate::arch::Arch;
use crate::decode::{self, Program};
use crate::float::mask;
use crate::machine::Machine;
use crate::text::{Source, Type};

/// The threads that a workgroup can have.
const MAX_THREADS: u32 = 1024;
/// Triton adds up to two pointers to scratch memory behind a kernel's own arguments.
const SCRATCH_POINTERS: usize = 2;

/// The kernel of a module of LLVM IR, decoded for one architecture. It can be run any number of times.
pub struct Kernel {
    source: Source,
    program: Program,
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
}

impl Launch {
    /// A launch that allows a workgroup 200 million steps.
    pub fn new(grid: [u32; 3], threads: u32, lds_bytes: u32) -> Self {
        Self { grid, threads, lds_bytes, max_steps: 200_000_000 }
    }
}

/// An argument of a kernel. A number is converted to the type of its parameter.
#[derive(Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// Global memory, for a pointer to its start.
    Buffer(&'a mut [u8]),
    /// The same pointer as the earlier argument of this index, which is a [`Buffer`](Self::Buffer).
    SameBuffer(usize),
    /// An integer. For a pointer, 0 is null.
    Int(i64),
    /// A float.
    Float(f64),
}

impl Kernel {
    /// Decodes the one `amdgpu_kernel` of `text` for gfx90a, gfx942, gfx950, gfx1100 or gfx1201. Errors name the text
    /// `name`. What the simulator cannot run is refused here, by name.
    pub fn parse(text: &str, name: &str, arch: &str) -> Result<Self> {
        let source = Source { name: name.to_owned(), text: text.to_owned() };
        Ok(Self { program: decode::program(&source, Arch::parse(arch)?)?, source })
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// The threads of a wave.
    pub fn wave_size(&self) -> u32 {
        self.program.arch.wave_size() as u32
    }

    /// The most LDS that a launch can add.
    pub fn max_lds_bytes(&self) -> u32 {
        self.program.arch.lds_bytes().saturating_sub(self.program.static_lds)
    }

    /// Runs the workgroups one after another, and appends what they print to `printed`.
    ///
    /// The last two parameters may be left out if they are pointers, and are then null. After an error, the buffers hold
    /// what was written until then.
    pub fn run(&self, launch: &Launch, arguments: &mut [Argument<'_>], printed: &mut String) -> Result<()> {
        ensure!(
            (1..=MAX_THREADS).contains(&launch.threads),
            "a workgroup has 1 to {MAX_THREADS} threads, not {}",
            launch.threads
        );
        let (needed, arch) = (u64::from(launch.lds_bytes) + u64::from(self.program.static_lds), self.program.arch);
        ensure!(
            needed <= arch.lds_bytes().into(),
            "{needed} bytes of LDS are more than the {} of {}",
            arch.lds_bytes(),
            arch.name()
        );
        let parameters = &self.program.parameters;
        let omitted = parameters.get(arguments.len()..).filter(|omitted| omitted.len() <= SCRATCH_POINTERS);
        ensure!(
            omitted.is_some_and(|omitted| omitted.iter().all(|(ty, _)| matches!(ty, Type::Pointer(_)))),
            "{} has {} parameters, of which only the last two may be left out if they are pointers, but {} arguments are given",
            self.name(),
            parameters.len(),
            arguments.len()
        );

        let mut machine = Machine::new(&self.program, &self.source, launch, printed);
        let mut values = Vec::new();
        let mut addresses = HashMap::new();
        for (index, (argument, (ty, register))) in arguments.iter_mut().zip(parameters).enumerate() {
            let fits = |value: i64, bits: u32| bits >= 64 || (-(1 << (bits - 1))..=mask(bits) as i64).contains(&value);
            let bits = match (argument, ty) {
                (Argument::Buffer(bytes), Type::Pointer(0 | 1 | 4)) => {
                    let address = machine.global.lend(format!("argument {index}"), bytes)?;
                    addresses.insert(index, address);
                    address
                }
                (&mut Argument::SameBuffer(first), Type::Pointer(0 | 1 | 4)) => match addresses.get(&first) {
                    Some(&address) => address,
                    None => bail!("argument {index} repeats argument {first}, which is no earlier buffer"),
                },
                (Argument::Int(0), Type::Pointer(_)) => 0,
                (&mut Argument::Int(value), &Type::Int(bits)) if fits(value, bits) => value as u64 & mask(bits),
                (&mut Argument::Int(value), Type::Float(format)) => format.encode_integer(value.into()),
                (&mut Argument::Float(value), Type::Float(format)) => format.encode(value),
                (_, Type::Pointer(_)) => bail!("argument {index} must be a buffer"),
                (_, Type::Int(bits)) => bail!("argument {index} must be an integer of {bits} bits"),
                _ => bail!("argument {index} must be a float"),
            };
            values.push((*register, bits));
        }
        machine.run(launch, &values)
    }
}
