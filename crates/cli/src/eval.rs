//! `smalti eval`

use std::path::{Path, PathBuf};

use clap::Args;
use smalti::eval::{self, Element, Evaluation, Parameter, Tensor};
use smalti::ir::error;
use smalti::pjrt::{Client, Plugin};
use smalti::{Ir, Result};

use crate::input::{Endings, Input};
use crate::{Failed, output, render};

#[derive(Args)]
pub struct Flags {
    /// The program, as text, bytecode or a portable artifact; - is standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,

    /// A whole array for each argument of the program
    #[arg(value_name = "ARG.npy")]
    arguments: Vec<PathBuf>,

    /// Write the results into this folder as 0.npy, 1.npy and so on, in place of a summary
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// The next array that the program receives from its host
    #[arg(long, value_name = "ARRAY.npy")]
    infeed: Vec<PathBuf>,

    /// Compile and run the program with XLA, through the PJRT plugin at this path
    #[arg(long, value_name = "PLUGIN", conflicts_with = "infeed")]
    pjrt: Option<PathBuf>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    let input = Input::read(&flags.input, Endings::PROGRAM).map_err(|error| render::fail(&error, None))?;
    evaluate(flags, &input).map_err(|error| render::fail(&error, Some(&input)))
}

fn evaluate(flags: &Flags, input: &Input) -> Result<()> {
    let ir = &mut Ir::new(&smalti::context());
    let module = input.module(ir)?;
    let evaluation = match &flags.pjrt {
        Some(path) => {
            let client = Client::for_program(&Plugin::load(path)?, ir, module)?;
            let executable = client.compile(ir, module)?;
            let arguments = read_arguments(flags, executable.parameters())?;
            Evaluation::from(executable.run_on_tensors(&arguments)?)
        }
        None => {
            let arguments = read_arguments(flags, &eval::parameters(ir, module)?)?;
            let infeed = flags.infeed.iter().map(|path| read_array(path, None)).collect::<Result<Vec<_>>>()?;
            eval::evaluate_with_infeed(ir, module, &arguments, &infeed)?
        }
    };
    match &flags.output {
        Some(folder) => write_arrays(flags, folder, &evaluation),
        None => output::print(&summary(&evaluation)),
    }
}

fn read_arguments(flags: &Flags, parameters: &[Parameter]) -> Result<Vec<Tensor>> {
    eval::check_argument_count(parameters, flags.arguments.len())?;
    let mut arguments = Vec::new();
    for (parameter, path) in parameters.iter().zip(&flags.arguments) {
        let argument = read_array(path, Some(parameter.element)).map_err(|error| error.about(parameter.label()))?;
        parameter.check(&argument).map_err(|error| error.about(path.display()))?;
        arguments.push(argument);
    }
    Ok(arguments)
}

fn read_array(path: &Path, expected: Option<Element>) -> Result<Tensor> {
    let file = std::fs::read(path).map_err(|fault| error!("cannot read {}: {fault}", path.display()))?;
    Tensor::from_npy(&file, expected).map_err(|error| error.about(path.display()))
}

fn write_arrays(flags: &Flags, folder: &Path, evaluation: &Evaluation) -> Result<()> {
    let mut files = Vec::new();
    for (prefix, tensors) in [("", &evaluation.results), ("outfeed", &evaluation.outfeed)] {
        files.extend(
            tensors.iter().enumerate().map(|(index, tensor)| (folder.join(format!("{prefix}{index}.npy")), tensor)),
        );
    }
    output::make_folder(folder)?;
    let inputs: Vec<&PathBuf> = [&flags.input].into_iter().chain(&flags.arguments).chain(&flags.infeed).collect();
    output::check_apart(&inputs, &files.iter().map(|(path, _)| path).collect::<Vec<_>>())?;
    files.iter().try_for_each(|(path, tensor)| output::write(path, |out| out.write_all(&tensor.to_npy())))
}

fn summary(evaluation: &Evaluation) -> String {
    let mut text = String::new();
    for (noun, tensors) in [("result", &evaluation.results), ("outfeed", &evaluation.outfeed)] {
        for (index, tensor) in tensors.iter().enumerate() {
            text += &format!("{noun} {index}: {tensor}\n");
        }
    }
    match evaluation.checks {
        0 if text.is_empty() => text += "The program has no result and no check.\n",
        0 => {}
        1 => text += "1 check passed.\n",
        count => text += &format!("{count} checks passed.\n"),
    }
    text
}
