//! Runs blocks of ops on simulated devices.
//!
//! The devices run in lockstep: each op is done on all of them before the next begins. So a collective finds the
//! operands of its whole group at hand, there are no threads, and every run gives the same result.
//!
//! Devices may take different ways. A branch runs each of its regions for the devices that chose it, and a loop goes on
//! for those whose condition holds. If only some devices of a group reach a collective, real ones would wait forever;
//! here it is an error.
//!
//! A sharded program that is not yet partitioned runs on one device that holds whole tensors, and fans out to all of
//! them for the body of a manual computation.

mod computation;
mod datum;
mod schedule;

use std::rc::Rc;

use hashbrown::HashMap;
use smalti_ir::limits::with_stack;
use smalti_ir::{Ir, Op, Region, Result, Value, ensure, error, interrupt};
use smalti_stablehlo::stablehlo::{GetTupleElementOp, IfOp, OpKind};

pub(crate) use self::computation::{Computation, Scalars};
pub(crate) use self::datum::{Datum, data, tensor_types, tensors};
pub(crate) use self::schedule::{Action, Functions};
use self::schedule::{Instruction, Schedule};
use crate::devices::{Grid, Transfers, collectives, manual};
use crate::element::Element;
use crate::limits::{MAX_CALL_DEPTH, MAX_STEPS, STEPS_PER_ELEMENT};
use crate::ops;
use crate::tensor::Tensor;

/// A device, with the values of the function that it is running.
pub(crate) struct Device {
    /// Its place in the [`Grid`].
    pub id: usize,
    values: HashMap<Value, Datum>,
}

impl Device {
    pub fn new(id: usize) -> Self {
        Self { id, values: HashMap::new() }
    }

    fn read(&self, values: &[Value]) -> Vec<Datum> {
        values.iter().map(|value| self.values[value].clone()).collect()
    }
}

/// The operands or results of an op on each of the devices that run it, in their order.
pub(crate) type PerDevice = Vec<Vec<Datum>>;

/// What all devices share.
pub(crate) struct Machine<'a> {
    pub ir: &'a Ir,
    pub grid: Grid,
    /// Whether every partition runs the current block. If not, partition 0 stands for all, with whole tensors.
    pub is_partitioned: bool,
    pub transfers: Transfers,
    pub rng: fastrand::Rng,
    /// How many checks have run.
    pub checks: usize,
    functions: &'a Functions,
    schedules: HashMap<Region, Rc<Schedule>>,
    steps: u64,
    call_depth: usize,
}

impl<'a> Machine<'a> {
    pub fn new(ir: &'a Ir, functions: &'a Functions, grid: Grid, is_partitioned: bool, transfers: Transfers) -> Self {
        Self {
            ir,
            grid,
            is_partitioned,
            transfers,
            rng: fastrand::Rng::with_seed(0),
            checks: 0,
            functions,
            schedules: HashMap::new(),
            steps: 0,
            call_depth: 0,
        }
    }

    /// Runs a region that sees no values from outside, on the devices `ids`.
    pub fn call(&mut self, body: Region, ids: &[usize], arguments: PerDevice) -> Result<PerDevice> {
        ensure!(self.call_depth < MAX_CALL_DEPTH, "calls are nested more than {MAX_CALL_DEPTH} deep");
        let mut devices: Vec<Device> = ids.iter().map(|&id| Device::new(id)).collect();
        self.call_depth += 1;
        let results = self.run(body, &mut devices.iter_mut().collect::<Vec<_>>(), arguments);
        self.call_depth -= 1;
        results
    }

    /// Runs `region` on `devices`, and gives what its terminator returns.
    fn run(&mut self, region: Region, devices: &mut [&mut Device], arguments: PerDevice) -> Result<PerDevice> {
        debug_assert_eq!(devices.len(), arguments.len());
        let ir = self.ir;
        let schedule = self.schedule(region)?;
        for (device, arguments) in devices.iter_mut().zip(arguments) {
            device.values.extend(schedule.block.arguments(ir).iter().copied().zip(arguments));
        }
        for instruction in &schedule.instructions {
            with_stack(|| self.execute(instruction, devices)).map_err(|error| instruction.op.blame(ir, error))?;
        }
        // Even an empty block takes time, or a loop of them would never meet the limit.
        self.spend(64 * STEPS_PER_ELEMENT)?;
        Ok(devices.iter().map(|device| device.read(schedule.terminator.operands(ir))).collect())
    }

    fn schedule(&mut self, region: Region) -> Result<Rc<Schedule>> {
        if let Some(schedule) = self.schedules.get(&region) {
            return Ok(schedule.clone());
        }
        let schedule = Rc::new(Schedule::new(self.ir, self.functions, region)?);
        self.schedules.insert(region, schedule.clone());
        Ok(schedule)
    }

    fn spend(&mut self, steps: u64) -> Result<()> {
        interrupt::check()?;
        self.steps = self.steps.saturating_add(steps);
        ensure!(
            self.steps <= MAX_STEPS,
            "the run has passed the limit of {:.1e} steps; does a loop not end?",
            MAX_STEPS as f64
        );
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction, devices: &mut [&mut Device]) -> Result<()> {
        let ir = self.ir;
        let op = instruction.op;
        self.spend(instruction.steps.saturating_mul(devices.len() as u64))?;
        let operands = devices.iter().map(|device| device.read(op.operands(ir))).collect();
        let results = self.perform(op, instruction.action, devices, operands)?;
        for (device, results) in devices.iter_mut().zip(results) {
            self.check_results(op, &results)?;
            device.values.extend(op.results(ir).iter().copied().zip(results));
            for value in &instruction.last_uses {
                device.values.remove(value);
            }
        }
        Ok(())
    }

    /// Keeps the invariant that every value has the type that it declares. The ops rely on it for their ranks.
    fn check_results(&mut self, op: Op, results: &[Datum]) -> Result<()> {
        let ir = self.ir;
        ensure!(results.len() == op.results(ir).len(), "gives {} results, not {}", results.len(), op.results(ir).len());
        for (result, ty) in results.iter().zip(op.result_types(ir)) {
            if !ty.is_tensor(ir) {
                continue;
            }
            let tensor = result.tensor()?;
            let fits = tensor.fits_shape_of(ir, ty) && tensor.element() == Element::of(ir, ty)?;
            ensure!(fits, "gives {}, but declares {}", tensor.type_name(), ty.display(ir));
            if !ty.has_static_shape(ir) {
                self.spend(tensor.len() as u64 * STEPS_PER_ELEMENT)?;
            }
        }
        Ok(())
    }

    fn perform(
        &mut self,
        op: Op,
        action: Action,
        devices: &mut [&mut Device],
        operands: PerDevice,
    ) -> Result<PerDevice> {
        let ir = self.ir;
        let ids: Vec<usize> = devices.iter().map(|device| device.id).collect();
        let on_all = |results: Vec<Datum>| Ok(vec![results; ids.len()]);
        match action {
            Action::Compute(kind) => self.compute(op, kind, devices, &operands),
            Action::Collective(kind) => collectives::run(self, op, kind, devices, &operands),
            Action::Transfer(kind) => {
                let each = ids.iter().zip(operands);
                each.map(|(&id, operands)| self.transfers.run(ir, self.grid, op, kind, id, operands)).collect()
            }
            Action::Branch => self.branch(op, devices, &operands),
            Action::While => self.run_loop(op, devices, operands),
            Action::Call(body) => self.call(body, &ids, operands),
            Action::Inline => self.call(op.regions(ir)[0], &ids, operands),
            Action::ManualComputation => manual::run(self, op, &ids, operands),
            Action::Forward => Ok(operands),
            Action::Skip => on_all(Vec::new()),
            Action::SdyConstant => {
                let value = op.attr(ir, "value").ok_or_else(|| error!("has no value"))?;
                let element = Element::of(ir, op.results(ir)[0].ty(ir))?;
                on_all(data(vec![Tensor::from_attr_as(ir, value, element)?]))
            }
            Action::Tuple => Ok(operands.into_iter().map(|members| vec![Datum::Tuple(members)]).collect()),
            Action::TupleElement => {
                let index = op.cast::<GetTupleElementOp>(ir).map_or(0, |op| op.index(ir) as usize);
                let member = |operands: &Vec<Datum>| match &operands[0] {
                    Datum::Tuple(members) if index < members.len() => Ok(vec![members[index].clone()]),
                    _ => Err(error!("the operand has no member {index}")),
                };
                operands.iter().map(member).collect()
            }
            Action::Token => on_all(vec![Datum::TOKEN]),
            Action::PartitionId => {
                ensure!(self.is_partitioned, "has no one value outside a manual computation");
                ids.iter().map(|&id| Ok(data(vec![ops::process_id(self.grid.partition(id))?]))).collect()
            }
            Action::ReplicaId => {
                ids.iter().map(|&id| Ok(data(vec![ops::process_id(self.grid.replica(id))?]))).collect()
            }
        }
    }

    fn compute(
        &mut self,
        op: Op,
        kind: OpKind,
        devices: &mut [&mut Device],
        operands: &PerDevice,
    ) -> Result<PerDevice> {
        let depends_on_operands_alone =
            op.regions(self.ir).is_empty() && !matches!(kind, OpKind::Rng | OpKind::CustomCall);
        let mut results: PerDevice = Vec::with_capacity(devices.len());
        let mut previous: Vec<Tensor> = Vec::new();
        for (device, operands) in devices.iter_mut().zip(operands) {
            let operands = tensors(operands)?;
            // Devices share what is replicated, and so also what is computed from it.
            let is_repeat = depends_on_operands_alone && operands.iter().zip(&previous).all(|(a, b)| a.is_clone_of(b));
            results.push(match results.last() {
                Some(last) if is_repeat => last.clone(),
                _ => data(ops::evaluate(self, device, op, kind, &operands)?),
            });
            previous = operands;
        }
        Ok(results)
    }

    /// Runs `region` on those of `devices` whose index is `chosen`, and replaces their entries in `values`, which are
    /// the arguments, by the results.
    fn run_on(
        &mut self,
        region: Region,
        devices: &mut [&mut Device],
        chosen: &[usize],
        values: &mut PerDevice,
    ) -> Result<()> {
        debug_assert!(chosen.is_sorted());
        if chosen.is_empty() {
            return Ok(());
        }
        let is_chosen = |index: &usize| chosen.binary_search(index).is_ok();
        let active = devices.iter_mut().enumerate().filter(|(index, _)| is_chosen(index));
        let mut active: Vec<&mut Device> = active.map(|(_, device)| &mut **device).collect();
        let arguments = chosen.iter().map(|&index| std::mem::take(&mut values[index])).collect();
        for (&index, results) in chosen.iter().zip(self.run(region, &mut active, arguments)?) {
            values[index] = results;
        }
        Ok(())
    }

    fn branch(&mut self, op: Op, devices: &mut [&mut Device], operands: &PerDevice) -> Result<PerDevice> {
        let regions = op.regions(self.ir);
        let mut choosers = vec![Vec::new(); regions.len()];
        for (device, operands) in operands.iter().enumerate() {
            let selector = scalar(&operands[0])?;
            let index = if op.is::<IfOp>(self.ir) { 1 - selector } else { selector };
            // An index out of range chooses the last branch.
            choosers[usize::try_from(index).unwrap_or(usize::MAX).min(regions.len() - 1)].push(device);
        }
        let mut results = vec![Vec::new(); devices.len()];
        for (&region, chosen) in regions.iter().zip(&choosers) {
            self.run_on(region, devices, chosen, &mut results)?;
        }
        Ok(results)
    }

    fn run_loop(&mut self, op: Op, devices: &mut [&mut Device], mut carried: PerDevice) -> Result<PerDevice> {
        let regions = op.regions(self.ir);
        let mut running: Vec<usize> = (0..devices.len()).collect();
        while !running.is_empty() {
            let mut conditions = carried.clone();
            self.run_on(regions[0], devices, &running, &mut conditions)?;
            for index in std::mem::take(&mut running) {
                if scalar(&conditions[index][0])? != 0 {
                    running.push(index);
                }
            }
            self.run_on(regions[1], devices, &running, &mut carried)?;
        }
        Ok(carried)
    }
}

/// The value of a condition or an index.
fn scalar(datum: &Datum) -> Result<i128> {
    let tensor = datum.tensor()?;
    ensure!(tensor.len() == 1, "needs one value to choose by, not {}", tensor.type_name());
    Ok(tensor.int(0))
}
