//! Walking over ops with a Python callback, which may change them.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyType;
use smalti::Op;

use super::{Operation, OperationBase};
use crate::classes::Imported;
use crate::errors::type_error;

static WALK_ORDER: Imported = Imported::new("smalti._enums", "WalkOrder");
static WALK_RESULT: Imported = Imported::new("smalti._enums", "WalkResult");

const PRE_ORDER: u8 = 0;
const ADVANCE: u8 = 0;
const INTERRUPT: u8 = 1;

enum Step {
    Visit(Op),
    Descend(Op),
}

/// The value of a member of `class`.
fn member_value(class: &Imported, wanted: &str, member: &Bound<'_, PyAny>) -> PyResult<u8> {
    if !member.get_type().is(class.get(member.py())?) {
        return Err(type_error(wanted, member));
    }
    member.getattr(intern!(member.py(), "_value_"))?.extract()
}

#[pymethods]
impl OperationBase {
    /// Calls `callback` with this op and each one inside it, or only with those of `op_class`. By default an op comes
    /// after those inside it. The callback returns a `WalkResult`, and may erase ops: those are then left out.
    #[pyo3(signature = (callback, walk_order=None, op_class=None))]
    fn walk<'py>(
        &self,
        callback: &Bound<'py, PyAny>,
        walk_order: Option<&Bound<'py, PyAny>>,
        op_class: Option<&Bound<'py, PyType>>,
    ) -> PyResult<()> {
        let py = callback.py();
        let root = self.handle()?;
        let order = walk_order.map(|order| member_value(&WALK_ORDER, "a WalkOrder", order)).transpose()?;
        let is_pre_order = order == Some(PRE_ORDER);
        let first = |op| if is_pre_order { Step::Visit(op) } else { Step::Descend(op) };
        let mut steps = vec![root.read(py, |_, op| first(op))?];
        loop {
            let next = root.context().locked(py, |state| {
                let ir = &state.ir;
                while let Some(step) = steps.pop() {
                    match step {
                        Step::Visit(op) | Step::Descend(op) if !ir.contains(op) => {}
                        Step::Visit(op) => return Ok(Some(op)),
                        Step::Descend(op) => {
                            steps.extend((!is_pre_order).then_some(Step::Visit(op)));
                            steps.extend(op.children(ir).rev().map(first));
                        }
                    }
                }
                Ok(None)
            })?;
            let Some(op) = next else { return Ok(()) };
            let operation = Operation::wrap(py, root.to(op))?;
            let is_wanted = op_class.map(|class| operation.getattr(intern!(py, "opview"))?.is_instance(class));
            let answer = is_wanted.unwrap_or(Ok(true))?.then(|| callback.call1((operation,))).transpose()?;
            let answer = answer.filter(|answer| !answer.is_none());
            match answer.map_or(Ok(ADVANCE), |answer| member_value(&WALK_RESULT, "a WalkResult", &answer))? {
                INTERRUPT => return Ok(()),
                ADVANCE if is_pre_order => steps.push(Step::Descend(op)),
                _ => {}
            }
        }
    }
}
