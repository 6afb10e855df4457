//! Makes a failing program smaller, one edit at a time, for as long as it fails in the same way.

use smalti::ir::{Function, Place, Traits};
use smalti::{Ir, Op, Value, sdy};

use crate::routes::{Fault, Original, Route};

#[derive(Clone, Copy)]
enum Edit {
    /// Return nothing but this result of the op.
    Return(usize),
    /// Take an argument in place of the op's first result, with the sharding that propagation finds for it or none.
    Cut {
        keeps_sharding: bool,
    },
    /// Use the op's first operand in place of its result.
    Bypass,
    DropSharding,
    DropArgumentSharding(usize),
    DropResultShardings,
}

/// The text of the smallest program found, and its fault.
pub fn shrink(text: &str, route: Route, mut fault: Fault) -> (String, Fault) {
    let ir = &mut Ir::new(&smalti::context());
    let mut module = ir.parse(text).unwrap();
    tidy(ir, module);
    'smaller: loop {
        for (position, edit) in edits(ir, module) {
            let copy = ir.clone_op(module);
            if apply(ir, copy, position, edit).is_some()
                && size(ir, copy) < size(ir, module)
                && let Ok(original) = Original::run(ir, copy)
                && let Err(new) = original.compare(ir, route)
                && new.is_like(&fault)
            {
                module = copy;
                fault = new;
                continue 'smaller;
            }
        }
        return (ir.display(module).to_string(), fault);
    }
}

fn size(ir: &Ir, module: Op) -> (usize, usize) {
    (module.walk(ir).count(), ir.display(module).to_string().len())
}

/// Each edit, with the position of its op in a walk of the module.
fn edits(ir: &Ir, module: Op) -> Vec<(usize, Edit)> {
    let mut edits = Vec::new();
    for (position, op) in module.walk(ir).enumerate() {
        edits.extend((0..op.results(ir).len()).map(|index| (position, Edit::Return(index))));
    }
    for (position, op) in module.walk(ir).enumerate().collect::<Vec<_>>().into_iter().rev() {
        let cuts = [false, true].map(|keeps_sharding| Edit::Cut { keeps_sharding });
        edits.extend(cuts.into_iter().chain([Edit::Bypass, Edit::DropSharding]).map(|edit| (position, edit)));
        if let Some(function) = Function::of(ir, op) {
            edits.push((position, Edit::DropResultShardings));
            edits.extend((0..function.inputs(ir).len()).map(|index| (position, Edit::DropArgumentSharding(index))));
        }
    }
    edits
}

fn main_of(ir: &Ir, module: Op) -> Function {
    Function::of(ir, smalti::ir::symbols::lookup_in(ir, module, ir.intern("main")).unwrap()).unwrap()
}

/// `None` if the edit does not apply to the op.
fn apply(ir: &mut Ir, module: Op, position: usize, edit: Edit) -> Option<()> {
    let main = main_of(ir, module);
    let body = main.body(ir).entry(ir)?;
    let op = module.walk(ir).nth(position)?;
    // Scalars stay: a loop with another counter may never end, and a sum must start from zero.
    if op.result_types(ir).any(|ty| ty.rank(ir) == Some(0)) {
        return None;
    }
    match edit {
        Edit::Return(index) if op.parent_block(ir) == Some(body) => {
            let result = op.results(ir)[index];
            ir.set_operands(body.last_op(ir)?, &[result]);
            ir.remove_attr(main, "res_attrs");
        }
        Edit::Return(_) => return None,
        Edit::Cut { keeps_sharding } => {
            let result = *op.results(ir).first()?;
            let argument = ir.add_argument(body, result.ty(ir), op.loc(ir));
            let mut attrs: Vec<_> = (0..main.inputs(ir).len()).map(|index| main.argument_attrs(ir, index)).collect();
            attrs.push(Default::default());
            update_signature(ir, main);
            main.set_argument_attrs(ir, &attrs);
            let replacement = if keeps_sharding { constrained(ir, module, position, op, argument)? } else { argument };
            ir.replace_all_uses(result, replacement);
        }
        Edit::Bypass => {
            let operand = *op.operands(ir).first()?;
            let result = *op.results(ir).first()?;
            if operand.ty(ir) != result.ty(ir) {
                return None;
            }
            ir.replace_all_uses(result, operand);
        }
        Edit::DropSharding => _ = ir.remove_attr(op, sdy::SHARDING)?,
        Edit::DropArgumentSharding(index) => Function::of(ir, op)?.set_argument_attr(ir, index, sdy::SHARDING, None),
        Edit::DropResultShardings => _ = ir.remove_attr(op, "res_attrs")?,
    }
    tidy(ir, module);
    Some(())
}

/// `argument`, under the sharding that propagation gives to the result of `op`.
fn constrained(ir: &mut Ir, module: Op, position: usize, op: Op, argument: Value) -> Option<Value> {
    let marked = ir.clone_op(module);
    ir.set_attr(marked.walk(ir).nth(position)?, "marked", true);
    sdy::propagate(ir, marked).ok()?;
    let propagated = marked.walk(ir).find(|op| op.attr(ir, "marked").is_some())?;
    let sharding = sdy::sharding_of(ir, propagated.results(ir)[0])?;
    sdy::sharding_constraint(&mut smalti::Builder::at(ir, Place::Before(op)), argument, sharding).ok()
}

/// Removes what nothing uses.
fn tidy(ir: &mut Ir, module: Op) {
    for op in module.walk(ir).collect::<Vec<_>>().into_iter().rev() {
        if ir.contains(op) && !op.results(ir).is_empty() && op.is_unused(ir) && !op.has(ir, Traits::TERMINATOR) {
            ir.erase(op).unwrap();
        }
    }
    let text = ir.display(module).to_string();
    for function in module.children(ir).filter_map(|op| Function::of(ir, op)).collect::<Vec<_>>() {
        let name = function.name(ir).as_str(ir);
        if name != "main" && !text.contains(&format!("call @{name}(")) && !text.contains(&format!("callee = @{name}}}"))
        {
            ir.erase(function).unwrap();
        }
    }
    let main = main_of(ir, module);
    let body = main.body(ir).entry(ir).unwrap();
    let is_unused: Vec<bool> = body.arguments(ir).iter().map(|argument| argument.is_unused(ir)).collect();
    let kept = (0..is_unused.len()).filter(|&index| !is_unused[index]);
    let attrs: Vec<_> = kept.map(|index| main.argument_attrs(ir, index)).collect();
    ir.erase_arguments(body, |index| is_unused[index]).unwrap();
    update_signature(ir, main);
    main.set_argument_attrs(ir, &attrs);
}

fn update_signature(ir: &mut Ir, function: Function) {
    let body = function.body(ir).entry(ir).unwrap();
    let inputs: Vec<_> = body.argument_types(ir).collect();
    let outputs: Vec<_> = body.last_op(ir).unwrap().operand_types(ir).collect();
    function.set_type(ir, ir.function_type(&inputs, &outputs));
}
