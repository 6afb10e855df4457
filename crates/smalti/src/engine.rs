//! One way to run programs, on the evaluator or on the devices of a PJRT plugin.
//!
//! ```
//! use smalti::engine::Engine;
//! use smalti::eval::Tensor;
//!
//! let mut ir = smalti::Ir::new(&smalti::context());
//! let module = ir.parse(
//!     "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
//!        %sum = stablehlo.add %x, %x : tensor<2xf32>
//!        return %sum : tensor<2xf32>
//!      }",
//! )?;
//! let mut double = Engine::Evaluator.compile(&mut ir, module)?;
//! let x = double.upload(0, &Tensor::new(&[2], &[1f32, 2.0])?)?;
//! let once = double.run(&[&x])?;
//! let twice = double.run(&[&once[0]])?;
//! assert_eq!(twice[0].to_tensor()?.to_vec::<f32>()?, [4.0, 8.0]);
//! # Ok::<(), smalti::Error>(())
//! ```

use std::sync::{Mutex, MutexGuard, PoisonError};

use smalti_bytecode::WriteOptions;
use smalti_eval::{Parameter, Tensor, check_argument, check_argument_count};
use smalti_ir::{Function, Ir, Op, ParseOptions, Result, error};
#[cfg(feature = "pjrt")]
use smalti_pjrt as pjrt;

/// The attributes with which an argument is donated.
const DONATIONS: [&str; 2] = ["tf.aliasing_output", "jax.buffer_donor"];

/// What runs programs.
#[derive(Clone)]
#[non_exhaustive]
pub enum Engine {
    /// [The evaluator](crate::eval), which needs nothing and is slow.
    Evaluator,
    /// XLA, on the devices of a plugin.
    #[cfg(feature = "pjrt")]
    Pjrt(pjrt::Client),
}

impl Engine {
    /// The plugin that `SMALTI_PJRT` names, with the devices that `module` needs. Without one it is the evaluator.
    #[cfg(feature = "pjrt")]
    pub fn from_environment(ir: &Ir, module: impl Into<Op>) -> Result<Self> {
        match pjrt::Plugin::from_environment()? {
            Some(plugin) => pjrt::Client::for_program(&plugin, ir, module).map(Self::Pjrt),
            None => Ok(Self::Evaluator),
        }
    }

    /// Prepares the function `main` of `module`, which stays as it is and is no longer needed afterwards.
    pub fn compile(&self, ir: &mut Ir, module: impl Into<Op>) -> Result<Executable> {
        let module = module.into();
        Ok(Executable(match self {
            Self::Evaluator => Prepared::Evaluated(Box::new(Evaluated::new(ir, module)?)),
            #[cfg(feature = "pjrt")]
            Self::Pjrt(client) => Prepared::Compiled(client.compile(ir, module)?),
        }))
    }
}

/// A program that an [`Engine`] is ready to run.
pub struct Executable(Prepared);

enum Prepared {
    Evaluated(Box<Evaluated>),
    #[cfg(feature = "pjrt")]
    Compiled(pjrt::Executable),
}

impl Executable {
    /// The whole tensors that it takes.
    pub fn parameters(&self) -> &[Parameter] {
        match &self.0 {
            Prepared::Evaluated(program) => &program.parameters,
            #[cfg(feature = "pjrt")]
            Prepared::Compiled(program) => program.parameters(),
        }
    }

    /// Makes `tensor` ready to be the argument at `index`.
    pub fn upload(&self, index: usize, tensor: &Tensor) -> Result<Array> {
        match &self.0 {
            Prepared::Evaluated(program) => {
                check_argument(&program.parameters, index, tensor)?;
                Ok(Array::on_host(tensor.clone()))
            }
            #[cfg(feature = "pjrt")]
            Prepared::Compiled(program) => program.upload(index, tensor).map(|array| Array(Held::OnDevices(array))),
        }
    }

    /// Runs the program. Its results stay where they are, and can be the arguments of a further run.
    ///
    /// An argument with the attribute `tf.aliasing_output` or `jax.buffer_donor` is donated, and must not be used again.
    pub fn run(&mut self, arguments: &[&Array]) -> Result<Vec<Array>> {
        check_argument_count(self.parameters(), arguments.len())?;
        match &mut self.0 {
            Prepared::Evaluated(program) => program.run(arguments),
            #[cfg(feature = "pjrt")]
            Prepared::Compiled(program) => {
                let mut arrays = Vec::new();
                for (parameter, array) in program.parameters().iter().zip(arguments) {
                    match &array.0 {
                        Held::OnDevices(array) => arrays.push(array),
                        Held::OnHost(_) => return Err(foreign(parameter)),
                    }
                }
                Ok(program.run(&arrays)?.into_iter().map(|array| Array(Held::OnDevices(array))).collect())
            }
        }
    }
}

fn foreign(parameter: &Parameter) -> smalti_ir::Error {
    error!("{} belongs to another engine", parameter.label())
}

/// A tensor where an [`Engine`] keeps it.
pub struct Array(Held);

enum Held {
    /// `None` once it is donated.
    OnHost(Mutex<Option<Tensor>>),
    #[cfg(feature = "pjrt")]
    OnDevices(pjrt::Array),
}

impl Array {
    fn on_host(tensor: Tensor) -> Self {
        Self(Held::OnHost(Mutex::new(Some(tensor))))
    }

    fn host_slot(&self) -> Option<MutexGuard<'_, Option<Tensor>>> {
        match &self.0 {
            Held::OnHost(slot) => Some(slot.lock().unwrap_or_else(PoisonError::into_inner)),
            #[cfg(feature = "pjrt")]
            Held::OnDevices(_) => None,
        }
    }

    /// Waits for the array, and gives it whole.
    pub fn to_tensor(&self) -> Result<Tensor> {
        #[cfg(feature = "pjrt")]
        if let Held::OnDevices(array) = &self.0 {
            return array.to_tensor();
        }
        self.host_slot().and_then(|slot| slot.clone()).ok_or_else(|| error!("the array has been donated to a run"))
    }
}

/// A module of its own for the evaluator. That needs no donations, but takes them, so that a mistake shows here too.
struct Evaluated {
    ir: Ir,
    module: Op,
    parameters: Vec<Parameter>,
    donated: Vec<usize>,
}

impl Evaluated {
    fn new(source: &mut Ir, module: Op) -> Result<Self> {
        let parameters = smalti_eval::parameters(source, module)?;
        let bytes = smalti_bytecode::write(source, module, &WriteOptions::default())?;
        let mut ir = Ir::new(&crate::context());
        let module = crate::read_verbatim(&mut ir, &bytes, &ParseOptions::default())?;

        let functions = module.children(&ir).filter_map(|op| Function::of(&ir, op));
        let mut donated = Vec::new();
        for main in functions.filter(|function| function.name(&ir).as_str(&ir) == "main") {
            let is_donated = |&index: &usize| {
                let marks = DONATIONS.map(|name| main.argument_attrs(&ir, index).get(&ir, name));
                marks.into_iter().flatten().any(|mark| mark != smalti_ir::Attr::FALSE)
            };
            donated.extend((0..main.inputs(&ir).len().min(parameters.len())).filter(is_donated));
        }
        Ok(Self { ir, module, parameters, donated })
    }

    fn run(&mut self, arguments: &[&Array]) -> Result<Vec<Array>> {
        let mut tensors = Vec::new();
        for (parameter, array) in self.parameters.iter().zip(arguments) {
            let tensor = array.host_slot().ok_or_else(|| foreign(parameter))?.clone();
            tensors.push(tensor.ok_or_else(|| error!("{} has been donated to an earlier run", parameter.label()))?);
        }
        let results = smalti_eval::evaluate(&mut self.ir, self.module, &tensors)?;
        for mut slot in self.donated.iter().filter_map(|&index| arguments[index].host_slot()) {
            *slot = None;
        }
        Ok(results.into_iter().map(Array::on_host).collect())
    }
}
