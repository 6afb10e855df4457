//! The launch of a kernel: its sizes, and what its body takes from the host.
//!
//! JAX's host code passes the kernel's parameters by position, so their order is part of the contract. Constants and
//! the ops that put a buffer's descriptor together are repeated in the kernel, which leaves one pointer for each
//! buffer. Those pointers come first, in the order of their first use. All else that the body uses follows, such as the
//! array of TMA descriptors.

use hashbrown::HashSet;
use smalti_gpu::gpu::LaunchOp;
use smalti_gpu::llvm::{InsertvalueOp, MlirUndefOp};
use smalti_ir::builtin::UnrealizedConversionCastOp;
use smalti_ir::limits::with_stack;
use smalti_ir::{Block, Ir, Op, Result, Value, symbols};
use smalti_passes::rewrite::constant_value;

/// Sizes along x, y and z. One that the host computes is `None`.
pub type Sizes = [Option<i64>; 3];

pub struct Launch {
    pub op: Op,
    pub body: Block,
    /// The name of the kernel's function.
    pub name: String,
    pub grid: Sizes,
    pub block: Sizes,
    pub cluster: Option<Sizes>,
    /// The ops of the host that the kernel repeats, each after those that it uses.
    pub repeated: Vec<Op>,
    /// The values of the host that are passed.
    pub parameters: Vec<Value>,
}

impl Launch {
    /// The one launch of `module`.
    pub fn of(ir: &Ir, module: Op) -> Result<Self> {
        let launches: Vec<LaunchOp> = module.walk(ir).filter_map(|op| op.cast(ir)).collect();
        let &[launch] = launches.as_slice() else {
            return Err(module.error(ir, format!("has {} ops 'gpu.launch', but a kernel has one", launches.len())));
        };
        let body = launch.body(ir).single_block(ir);
        let body = body.ok_or_else(|| launch.error(ir, "a body of several blocks is not supported"))?;
        let host_name = module
            .children(ir)
            .find(|function| function.is_ancestor_of(ir, *launch))
            .and_then(|function| symbols::name(ir, function));

        let size = |value: Value| constant_value(ir, value)?.as_int(ir);
        let cluster = [launch.cluster_size_x(ir), launch.cluster_size_y(ir), launch.cluster_size_z(ir)];
        let mut captures = Captures { ir, seen: HashSet::new(), repeated: Vec::new(), passed: Vec::new() };
        let (rebuilt, others): (Vec<Value>, Vec<Value>) =
            used_from_outside(ir, *launch).partition(|&value| repeatable_producer(ir, value).is_some());
        for value in rebuilt.into_iter().chain(others) {
            captures.add(value);
        }
        Ok(Self {
            op: *launch,
            body,
            name: format!("{}_kernel", host_name.map_or("main", |name| name.as_str(ir))),
            grid: [launch.grid_size_x(ir), launch.grid_size_y(ir), launch.grid_size_z(ir)].map(size),
            block: [launch.block_size_x(ir), launch.block_size_y(ir), launch.block_size_z(ir)].map(size),
            cluster: cluster[0].is_some().then(|| cluster.map(|value| size(value?))),
            repeated: captures.repeated,
            parameters: captures.passed,
        })
    }
}

/// All three sizes, if they are constants.
pub fn known(sizes: Sizes) -> Option<[i64; 3]> {
    Some([sizes[0]?, sizes[1]?, sizes[2]?])
}

/// The operands in the body of `launch` that come from the host. An op follows the ops inside it.
fn used_from_outside(ir: &Ir, launch: Op) -> impl Iterator<Item = Value> {
    let is_outside = move |value: &Value| {
        let owner = value.parent_block(ir).and_then(|block| block.parent_op(ir));
        owner.is_none_or(|owner| !launch.is_ancestor_of(ir, owner))
    };
    let inner_ops = launch.walk_post_order(ir).filter(move |&op| op != launch);
    inner_ops.flat_map(|op| op.operands(ir)).copied().filter(is_outside)
}

fn repeatable_producer(ir: &Ir, value: Value) -> Option<Op> {
    value.defining_op(ir).filter(|op| {
        op.is::<UnrealizedConversionCastOp>(ir)
            || op.is::<InsertvalueOp>(ir)
            || op.is::<MlirUndefOp>(ir)
            || constant_value(ir, value).is_some()
    })
}

struct Captures<'a> {
    ir: &'a Ir,
    seen: HashSet<Value>,
    repeated: Vec<Op>,
    passed: Vec<Value>,
}

impl Captures<'_> {
    fn add(&mut self, value: Value) {
        let ir = self.ir;
        if !self.seen.insert(value) {
            return;
        }
        let Some(producer) = repeatable_producer(ir, value) else { return self.passed.push(value) };
        self.seen.extend(producer.results(ir).iter().copied());
        for &operand in producer.operands(ir) {
            with_stack(|| self.add(operand));
        }
        self.repeated.push(producer);
    }
}
