//! Choosing one of the platforms for which a program was exported.

use smalti_ir::{Dict, Function, Ir, Place, Result, bail, ensure};
use smalti_stablehlo::stablehlo::CaseOp;

use crate::Choices;
use crate::refine::integers;

/// Replaces the argument that says the platform by a constant, and gives its value.
/// `None` if there is no such argument.
pub fn choose(ir: &mut Ir, main: Function, choices: &Choices) -> Result<Option<usize>> {
    let has_choice = takes_platform(ir, main);
    if choices.platform.is_some() && choices.platforms.is_empty() {
        ensure!(has_choice, "there is no platform to choose: the program was not exported for several");
    }
    // The one platform of an export may be named too.
    let index = chosen_index(choices)?;
    if !has_choice {
        return Ok(None);
    }
    let argument = main.arguments(ir)[0];
    // Without their names, only a choice between the platforms tells how many there are.
    let branches = argument.users(ir).filter(|op| op.is::<CaseOp>(ir)).map(|case| case.regions(ir).len()).max();
    if let Some(count) = branches {
        ensure!(index < count, "there is no platform {index}: the program has {count}, counted from 0");
    }

    let entry = main.body(ir).entry(ir).expect("main should have a body");
    integers::substitute(ir, Place::Start(entry), argument, &[index as i64])?;
    let other_attrs: Vec<Dict> = (1..main.inputs(ir).len()).map(|index| main.argument_attrs(ir, index)).collect();
    ir.erase_arguments(entry, |position| position == 0)?;
    crate::update_signature(ir, main);
    main.set_argument_attrs(ir, &other_attrs);
    Ok(Some(index))
}

pub fn takes_platform(ir: &Ir, main: Function) -> bool {
    if main.inputs(ir).is_empty() {
        return false;
    }
    let constant = main.argument_attrs(ir, 0).get(ir, "jax.global_constant");
    constant.and_then(|name| name.as_str(ir)) == Some("_platform_index")
}

fn chosen_index(Choices { platforms, platform, .. }: &Choices) -> Result<usize> {
    let Some(wanted) = platform.as_deref().map(str::trim) else { return Ok(0) };
    let by_name = platforms.iter().position(|name| name.eq_ignore_ascii_case(wanted));
    match by_name.or(wanted.parse::<u8>().ok().map(usize::from)) {
        Some(index) if platforms.is_empty() || index < platforms.len() => Ok(index),
        _ if platforms.is_empty() => bail!(
            "cannot choose the platform '{wanted}': only a serialized jax.export.Exported names its platforms, \
             so give its index, counted from 0"
        ),
        _ => bail!("the program was not exported for '{wanted}', but for {}", platforms.join(", ")),
    }
}
