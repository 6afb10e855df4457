//! A compiled program, and its runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use smalti_eval::{Parameter, Tensor, check_argument, check_argument_count};
use smalti_ir::{Result, ensure};

use crate::layout::Layout;
use crate::program::Program;
use crate::{Array, MemoryUse, sys};

/// The part that a device of this process has in a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// Its place among the devices of the client.
    pub device: usize,
    /// Its number in the meshes of the program.
    pub partition: usize,
}

/// A program that is compiled for the devices of a client.
pub struct Executable {
    client: Arc<sys::Client>,
    raw: sys::Executable,
    shares: Arc<[Share]>,
    /// Whether devices of other processes take part in its runs.
    spans_processes: bool,
    parameters: Vec<Parameter>,
    arguments: Vec<Arc<Layout>>,
    results: Vec<Arc<Layout>>,
}

impl Executable {
    pub(crate) fn new(
        client: Arc<sys::Client>,
        raw: sys::Executable,
        program: Program,
        shares: Arc<[Share]>,
    ) -> Result<Self> {
        let declared = program.results.len();
        let compiled = raw.output_count();
        ensure!(declared == compiled, "the program has {declared} results, but the plugin has compiled {compiled}");
        let spans_processes = shares.len() < program.device_count;
        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        for (index, (name, layout)) in program.arguments.into_iter().enumerate() {
            parameters.push(Parameter::new(index, name, layout.element, &layout.shape));
            arguments.push(layout);
        }
        Ok(Self { client, raw, shares, spans_processes, parameters, arguments, results: program.results })
    }

    /// The whole tensors that it takes.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The memory that it needs on each device.
    pub fn memory_use(&self) -> Result<MemoryUse> {
        self.raw.memory_use()
    }

    /// Puts `tensor` on the devices, cut as the argument at `index` is sharded. A process keeps only its own pieces.
    pub fn upload(&self, index: usize, tensor: &Tensor) -> Result<Array> {
        check_argument(&self.parameters, index, tensor)?;
        Array::upload(&self.client, &self.arguments[index], &self.shares, tensor)
    }

    /// Starts a run, and returns its results while they are still being computed. They stay on the devices.
    ///
    /// An argument with the attribute `tf.aliasing_output` or `jax.buffer_donor` is donated: a result may take its
    /// memory.
    pub fn run(&self, arguments: &[&Array]) -> Result<Vec<Array>> {
        check_argument_count(&self.parameters, arguments.len())?;
        for (index, array) in arguments.iter().enumerate() {
            self.check(index, array)?;
        }
        let buffers: Vec<&[sys::Buffer]> = arguments.iter().map(|array| &array.buffers[..]).collect();
        let results = self.raw.execute(&buffers, self.next_launch_id())?.into_iter().zip(&self.results);
        Ok(results
            .map(|(buffers, layout)| Array { layout: layout.clone(), shares: self.shares.clone(), buffers })
            .collect())
    }

    /// One run from and to tensors of the host.
    pub fn run_on_tensors(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        check_argument_count(&self.parameters, arguments.len())?;
        let arrays = arguments.iter().enumerate().map(|(index, tensor)| self.upload(index, tensor));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        self.run(&arrays.iter().collect::<Vec<_>>())?.iter().map(Array::to_tensor).collect()
    }

    /// The number by which the devices of one run find each other in a collective.
    ///
    /// XLA matches these numbers across all clients of a process, so two runs with the same one at the same time would
    /// exchange their data. The processes of a job must agree on the number instead. They start their runs in one order,
    /// so zero serves for all of those.
    fn next_launch_id(&self) -> i32 {
        static LAUNCHES: AtomicI32 = AtomicI32::new(0);
        if self.spans_processes {
            return 0;
        }
        // The sign keeps it apart from zero, and from the numbers that other users of the plugin count upwards.
        LAUNCHES.fetch_add(1, Ordering::Relaxed) | i32::MIN
    }

    fn check(&self, index: usize, array: &Array) -> Result<()> {
        let parameter = &self.parameters[index];
        let wanted = &self.arguments[index];
        let given = &array.layout;
        ensure!(array.buffers[0].is_of(&self.client), "{} belongs to another client", parameter.label());
        ensure!(!array.is_donated()?, "{} has been donated to an earlier run", parameter.label());
        let has_type = given.element == wanted.element && given.shape == wanted.shape;
        ensure!(has_type, "{} must be {parameter}, not {}", parameter.label(), given.type_name());
        ensure!(
            given.has_pieces_of(wanted),
            "{} is sharded otherwise than the program takes it: give both the same sharding, or upload it again",
            parameter.label()
        );
        Ok(())
    }
}
