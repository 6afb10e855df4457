//! Reads the ops that rewrites look into.

use smalti_ir::{Op, Result, Traits};
use smalti_shardy as sdy;
use smalti_stablehlo::chlo::OpKind as Chlo;
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::Importer;
use crate::program::{Constant, Dims, Dot, Function, Kind, NodeId, Operands, Shape, ShapeId};

impl Importer<'_> {
    /// Adds the nodes of `op`, and gives those of its results.
    pub(super) fn op(&mut self, op: Op) -> Result<Operands> {
        let ir = self.ir;
        if let Some(callee) = self.callees.of(ir, op) {
            return self.call(op, callee);
        }
        if let Some(kind) = sdy::OpKind::of(ir, op) {
            return self.sdy_op(op, kind);
        }
        if let Some(op) = op.cast(ir) {
            return self.repeat(op);
        }
        match (Hlo::of(ir, op), Chlo::of(ir, op)) {
            (Some(Hlo::Constant), _) | (_, Some(Chlo::Constant | Chlo::ConstantLike)) => return self.constant(op),
            (Some(Hlo::Case | Hlo::If), _) => return self.conditional(op),
            (Some(Hlo::OptimizationBarrier), _) => return Ok(self.barrier(op)),
            _ => {}
        }
        let &[result] = op.results(ir) else { return self.ruled(op) };
        let Some(kind) = self.kind(op) else { return self.ruled(op) };
        let shape = self.shape(op, result.ty(ir))?;
        let mut operands = self.operands(op);
        if matches!(kind, Kind::Elementwise(_)) {
            for operand in &mut operands {
                *operand = self.spread(op, *operand, shape);
            }
        }
        Ok(smallvec::smallvec![self.add(kind, operands, shape)])
    }

    /// A constant that repeats one number is a broadcast of it.
    pub(super) fn constant(&mut self, op: Op) -> Result<Operands> {
        let ir = self.ir;
        let Some(value) = op.attr(ir, "value") else { return self.ruled(op) };
        let shape = self.shape(op, op.results(ir)[0].ty(ir))?;
        let repeated = value.as_dense(ir).filter(|dense| dense.is_splat() || dense.len() == 1);
        if repeated.is_none() && value.is_elements(ir) {
            return Ok(smallvec::smallvec![self.add(Kind::Constant(Constant::Other(value)), [], shape)]);
        }
        let integer = repeated.and_then(|dense| dense.ints()?.next()).map(Constant::Integer);
        let float = repeated.and_then(|dense| dense.floats()?.next()).map(|number| Constant::Float(number.to_bits()));
        let scalar =
            self.program.shapes.intern(Shape { dims: Dims::new(), element: self.program.shapes[shape].element });
        let node = self.add(Kind::Constant(integer.or(float).unwrap_or(Constant::Other(value))), [], scalar);
        Ok(smallvec::smallvec![if scalar == shape {
            node
        } else {
            self.add(Kind::Broadcast(Dims::new()), [node], shape)
        }])
    }

    /// The operand of an elementwise op of CHLO, broadcast as that op implies.
    fn spread(&mut self, op: Op, operand: NodeId, result: ShapeId) -> NodeId {
        let own = self.program.shape(operand);
        let dims = self.program.shapes[result].dims.clone();
        if own.dims.is_empty() || own.dims == dims || own.dims.len() > dims.len() {
            return operand;
        }
        let stated =
            op.attr(self.ir, "broadcast_dimensions").and_then(|it| it.as_int_array(self.ir, smalti_ir::Type::I64));
        let trailing = (dims.len() - own.dims.len()) as i64..dims.len() as i64;
        let places = match stated {
            Some(places) if places.len() == own.dims.len() && places.len() < dims.len() => places.into(),
            _ => trailing.collect(),
        };
        let shape = Shape { dims, element: own.element };
        let shape = self.program.shapes.intern(shape);
        self.add(Kind::Broadcast(places), [operand], shape)
    }

    fn kind(&self, op: Op) -> Option<Kind> {
        let ir = self.ir;
        let rank = |value: smalti_ir::Value| value.ty(ir).rank(ir).unwrap_or(0) as i64;
        let other = || Kind::Elementwise(Function::Other(op.op_name(ir), op.properties(ir).into()));
        let is_elementwise = op.has(ir, Traits::ELEMENTWISE) || op.def(ir).is_in("BroadcastingElementwise");
        let Some(kind) = Hlo::of(ir, op) else {
            return (Chlo::of(ir, op).is_some() && (is_elementwise || op.def(ir).is_in("Binary"))).then(other);
        };
        Some(match kind {
            Hlo::Add => Kind::Elementwise(Function::Add),
            Hlo::Subtract => Kind::Elementwise(Function::Subtract),
            Hlo::Mul => Kind::Elementwise(Function::Multiply),
            Hlo::Div => Kind::Elementwise(Function::Divide),
            Hlo::Select => Kind::Elementwise(Function::Select),
            Hlo::Convert => Kind::Elementwise(Function::Convert),
            Hlo::BitcastConvert if rank(op.operands(ir)[0]) == rank(op.results(ir)[0]) => other(),
            _ if is_elementwise => other(),
            Hlo::Iota => Kind::Iota(op.cast::<hlo::IotaOp>(ir)?.iota_dimension(ir) as usize),
            Hlo::BroadcastInDim => {
                Kind::Broadcast(op.cast::<hlo::BroadcastInDimOp>(ir)?.broadcast_dimensions(ir).into())
            }
            Hlo::Broadcast => {
                let rank_after = rank(op.results(ir)[0]);
                Kind::Broadcast((rank_after - rank(op.operands(ir)[0])..rank_after).collect())
            }
            Hlo::Reshape => Kind::Reshape,
            Hlo::Transpose => Kind::Transpose(op.cast::<hlo::TransposeOp>(ir)?.permutation(ir).into()),
            Hlo::Reverse => Kind::Reverse(op.cast::<hlo::ReverseOp>(ir)?.dimensions(ir).into()),
            Hlo::Slice => {
                let op = op.cast::<hlo::SliceOp>(ir)?;
                Kind::Slice { starts: op.start_indices(ir).into(), strides: op.strides(ir).into() }
            }
            Hlo::Pad => {
                let op = op.cast::<hlo::PadOp>(ir)?;
                let [low, high] = [op.edge_padding_low(ir), op.edge_padding_high(ir)].map(Dims::from);
                Kind::Pad { low, high, interior: op.interior_padding(ir).into() }
            }
            Hlo::Concatenate => Kind::Concatenate(op.cast::<hlo::ConcatenateOp>(ir)?.dimension(ir) as usize),
            Hlo::DynamicSlice => Kind::DynamicSlice,
            Hlo::DynamicUpdateSlice => Kind::DynamicUpdateSlice,
            Hlo::Dot => {
                let last = rank(op.operands(ir)[0]) - 1;
                let contracting = [[last], [0]].map(|it| Dims::from_slice(&it));
                Kind::Dot(Dot { batch: Default::default(), contracting, is_exact: self.is_exact(op) })
            }
            Hlo::DotGeneral => {
                let dims = op.cast::<hlo::DotGeneralOp>(ir)?.dot_dimension_numbers(ir);
                Kind::Dot(Dot {
                    batch: [dims.lhs_batching_dimensions(ir), dims.rhs_batching_dimensions(ir)].map(Dims::from),
                    contracting: [dims.lhs_contracting_dimensions(ir), dims.rhs_contracting_dimensions(ir)]
                        .map(Dims::from),
                    is_exact: self.is_exact(op),
                })
            }
            Hlo::Reduce => self.reduce(op)?,
            Hlo::CustomCall => {
                let target = op.cast::<hlo::CustomCallOp>(ir)?.call_target_name(ir).as_str(ir);
                if op.operands(ir).len() != 1 || op.operands(ir)[0].ty(ir) != op.results(ir)[0].ty(ir) {
                    return None;
                }
                let to_host = match target {
                    "MoveToHost" => true,
                    "MoveToDevice" => false,
                    "annotate_device_placement" => {
                        let attrs = op.attr(ir, "mhlo.frontend_attributes")?.as_dict(ir)?;
                        attrs.get(ir, "_xla_buffer_placement")?.as_str(ir)?.ends_with("_host")
                    }
                    _ => return None,
                };
                Kind::Transfer { to_host }
            }
            _ => return None,
        })
    }

    /// Whether a product asks for the highest precision.
    fn is_exact(&self, op: Op) -> bool {
        let ir = self.ir;
        let precisions = op.attr(ir, "precision_config").and_then(|list| list.as_array(ir)).unwrap_or_default();
        let is_highest =
            |&attr| hlo::PrecisionAttr::cast(ir, attr).is_some_and(|it| it.value(ir) == hlo::Precision::Highest);
        precisions.iter().any(is_highest)
    }

    pub(super) fn reduce(&self, op: Op) -> Option<Kind> {
        let ir = self.ir;
        let mut body = op.regions(ir).first()?.ops(ir);
        let combiner = match (body.next(), body.nth(1)) {
            (Some(only), None) => Some(only.op_name(ir)),
            _ => None,
        };
        Some(Kind::Reduce { dims: op.cast::<hlo::ReduceOp>(ir)?.dimensions(ir).into(), combiner })
    }
}
