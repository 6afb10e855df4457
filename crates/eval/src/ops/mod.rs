//! The ops that take tensors and give tensors on one device. This file reads their attributes; the others compute.

mod batch_norm;
pub(crate) mod custom_calls;
mod indexing;
mod linalg;
mod products;
mod random;
mod reductions;
pub(crate) mod shapes;
mod window;

use smalti_ir::{DYNAMIC, Ir, Op, OpView, Result, Type, Value, bail, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind};

use self::batch_norm::Batch;
use self::custom_calls::Target;
use self::indexing::Indexing;
use self::products::ConvolutionAttrs;
use self::reductions::Reduction;
use self::shapes::Padding;
use self::window::{Window, WindowAttrs, padding_of};
use crate::element::{Element, Number};
use crate::machine::{Computation, Device, Machine};
use crate::offsets::{Shape, unsigned};
use crate::quantized::{self, dequantize, expressed_element, quantize};
use crate::scalar;
use crate::tensor::{Tensor, require_same_shape};

/// One run of an op.
struct Instance<'a> {
    ir: &'a Ir,
    op: Op,
    kind: OpKind,
}

/// The results of `op` on `device`.
pub(crate) fn evaluate(
    machine: &mut Machine<'_>,
    device: &mut Device,
    op: Op,
    kind: OpKind,
    operands: &[Tensor],
) -> Result<Vec<Tensor>> {
    let ir = machine.ir;
    let instance = Instance { ir, op, kind };
    if !op.regions(ir).is_empty() {
        return instance.apply_regions(machine, device, operands);
    }
    if let Some(call) = op.cast::<hlo::CustomCallOp>(ir) {
        let target = Target::of(ir, call)?;
        machine.checks += usize::from(matches!(target, Target::Check(_)));
        return custom_calls::call(ir, call, target, operands);
    }
    if let Some(moved) = instance.move_elements(operands)? {
        return Ok(vec![moved]);
    }
    // Arithmetic is done on the real numbers that quantized tensors stand for.
    let dequantized = operands.iter().zip(op.operand_types(ir)).map(|(operand, ty)| dequantize(ir, operand, ty));
    let results = instance.compute(machine, &dequantized.collect::<Result<Vec<_>>>()?)?;
    results.iter().zip(op.result_types(ir)).map(|(result, ty)| quantize(ir, result, ty)).collect()
}

fn static_shape(ir: &Ir, ty: Type) -> Result<Shape> {
    ensure!(ty.has_static_shape(ir), "needs a static shape, not that of {}", ty.display(ir));
    Ok(unsigned(ty.shape(ir).unwrap_or_default()))
}

impl<'a> Instance<'a> {
    fn view<V: OpView>(&self) -> V {
        self.op.cast(self.ir).expect("the op's kind has been matched")
    }

    fn result_type(&self) -> Type {
        self.op.results(self.ir)[0].ty(self.ir)
    }

    /// The shape of the result, with what `size_of` gives for each dynamic dimension.
    fn result_shape(&self, size_of: impl Fn(usize) -> usize) -> Shape {
        let declared = self.result_type().shape(self.ir).unwrap_or_default();
        declared
            .iter()
            .enumerate()
            .map(|(dim, &size)| if size == DYNAMIC { size_of(dim) } else { size as usize })
            .collect()
    }

    /// The result, if the op only moves elements, and so does not care what they stand for.
    fn move_elements(&self, operands: &[Tensor]) -> Result<Option<Tensor>> {
        let ir = self.ir;
        let result = match (self.kind, operands) {
            (OpKind::Constant, []) => {
                Tensor::from_attr_as(ir, self.view::<hlo::ConstantOp>().value(ir), Element::of(ir, self.result_type())?)
            }
            (OpKind::Reshape, [x]) => {
                let static_count: usize = self.result_shape(|_| 1).iter().product();
                x.reshape(&self.result_shape(|_| x.len() / static_count.max(1)))
            }
            (OpKind::DynamicReshape, [x, shape]) => x.reshape(&shape.sizes()?),
            (OpKind::Broadcast, [x]) => {
                let mut shape = unsigned(self.view::<hlo::BroadcastOp>().broadcast_sizes(ir));
                let dims: Shape = (shape.len()..shape.len() + x.rank()).collect();
                shape.extend_from_slice(x.shape());
                shapes::broadcast(x, &dims, &shape)
            }
            (OpKind::BroadcastInDim, [x]) => {
                let dims = unsigned(self.view::<hlo::BroadcastInDimOp>().broadcast_dimensions(ir));
                let size_of = |dim: usize| dims.iter().position(|&it| it == dim).map_or(1, |source| x.shape()[source]);
                shapes::broadcast(x, &dims, &self.result_shape(size_of))
            }
            (OpKind::DynamicBroadcastInDim, [x, shape]) => {
                let dims = unsigned(self.view::<hlo::DynamicBroadcastInDimOp>().broadcast_dimensions(ir));
                shapes::broadcast(x, &dims, &shape.sizes()?)
            }
            (OpKind::Transpose, [x]) => {
                shapes::transpose(x, &unsigned(self.view::<hlo::TransposeOp>().permutation(ir)))
            }
            (OpKind::Reverse, [x]) => shapes::reverse(x, &unsigned(self.view::<hlo::ReverseOp>().dimensions(ir))),
            (OpKind::Concatenate, _) => {
                shapes::concatenate(operands, self.view::<hlo::ConcatenateOp>().dimension(ir) as usize)
            }
            (OpKind::BitcastConvert, [x]) => shapes::bitcast(x, Element::of(ir, self.result_type())?),
            (OpKind::GetDimensionSize, [x]) => {
                Tensor::new(&[], &[x.shape()[self.view::<hlo::GetDimensionSizeOp>().dimension(ir) as usize] as i32])
            }
            (OpKind::SetDimensionSize, [x, size]) => {
                shapes::resize(x, self.view::<hlo::SetDimensionSizeOp>().dimension(ir) as usize, size.int(0))
            }
            (OpKind::Slice, [x]) => {
                let op = self.view::<hlo::SliceOp>();
                let [start, limit, step] = [op.start_indices(ir), op.limit_indices(ir), op.strides(ir)].map(unsigned);
                shapes::slice(x, &start, &limit, &step)
            }
            (OpKind::RealDynamicSlice, [x, start, limit, step]) => {
                shapes::slice(x, &start.sizes()?, &limit.sizes()?, &step.sizes()?)
            }
            (OpKind::DynamicSlice, [x, start @ ..]) => {
                shapes::dynamic_slice(x, start, &unsigned(self.view::<hlo::DynamicSliceOp>().slice_sizes(ir)))
            }
            (OpKind::DynamicUpdateSlice, [x, update, start @ ..]) => shapes::dynamic_update_slice(x, update, start),
            (OpKind::Pad, [x, value]) => {
                let op = self.view::<hlo::PadOp>();
                let lists = [op.edge_padding_low(ir), op.edge_padding_high(ir), op.interior_padding(ir)];
                pad(x, value, lists.map(|list| list.iter().map(|&entry| entry.into()).collect()))
            }
            (OpKind::DynamicPad, [x, value, low, high, interior]) => {
                pad(x, value, [low, high, interior].map(Tensor::ints))
            }
            (OpKind::Gather, [x, indices]) => {
                let op = self.view::<hlo::GatherOp>();
                let indexing = Indexing::of_gather(ir, op.dimension_numbers(ir));
                indexing::gather(x, indices, &indexing, &unsigned(op.slice_sizes(ir)))
            }
            (OpKind::DynamicGather, [x, indices, sizes]) => {
                let indexing = Indexing::of_gather(ir, self.view::<hlo::DynamicGatherOp>().dimension_numbers(ir));
                indexing::gather(x, indices, &indexing, &sizes.sizes()?)
            }
            (OpKind::TorchIndexSelect, [x, indices]) => {
                let op = self.view::<hlo::TorchIndexSelectOp>();
                indexing::index_select(x, indices, op.dim(ir), op.batch_dims(ir))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    /// The results of an op that computes new numbers. No tensor is quantized here.
    fn compute(&self, machine: &mut Machine<'_>, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        let ir = self.ir;
        let element = expressed_element(ir, self.result_type())?;
        let result = match (self.kind, operands) {
            (kind, _) if scalar::is_elementwise(kind) => self.elementwise(operands, element),
            (OpKind::Iota, []) => {
                let dim = self.view::<hlo::IotaOp>().iota_dimension(ir) as usize;
                shapes::iota(element, &static_shape(ir, self.result_type())?, dim)
            }
            (OpKind::DynamicIota, [shape]) => {
                shapes::iota(element, &shape.sizes()?, self.view::<hlo::DynamicIotaOp>().iota_dimension(ir) as usize)
            }
            (OpKind::Dot, [lhs, rhs]) => {
                products::dot_general([lhs, rhs], [&[], &[]], [&[lhs.rank() - 1], &[0]], element)
            }
            (OpKind::DotGeneral, [lhs, rhs]) => self.dot_general([lhs, rhs], element),
            (OpKind::Einsum, _) => products::einsum(operands, self.view::<hlo::EinsumOp>().einsum_config(ir), element),
            (OpKind::UnaryEinsum, _) => {
                products::einsum(operands, self.view::<hlo::UnaryEinsumOp>().einsum_config(ir), element)
            }
            (OpKind::Convolution | OpKind::DynamicConv, [lhs, kernel, padding @ ..]) => {
                products::convolution(ir, [lhs, kernel], &self.convolution_attrs(padding.first())?, element)
            }
            (OpKind::Cholesky, [a]) => linalg::cholesky(a, self.view::<hlo::CholeskyOp>().lower(ir)),
            (OpKind::TriangularSolve, [a, b]) => {
                let op = self.view::<hlo::TriangularSolveOp>();
                let triangle = linalg::Triangle {
                    left_side: op.left_side(ir),
                    lower: op.lower(ir),
                    unit_diagonal: op.unit_diagonal(ir),
                    transpose: op.transpose_a(ir),
                };
                linalg::triangular_solve(a, b, triangle)
            }
            (OpKind::Fft, [x]) => {
                let op = self.view::<hlo::FftOp>();
                linalg::fft(x, op.fft_type(ir), &unsigned(op.fft_length(ir)), element)
            }
            (OpKind::BatchNormInference, [x, scale, offset, mean, variance]) => {
                let op = self.view::<hlo::BatchNormInferenceOp>();
                Batch::new(x, op.feature_index(ir) as usize, op.epsilon(ir)).inference(scale, offset, mean, variance)
            }
            (OpKind::BatchNormTraining, [x, scale, offset]) => {
                let op = self.view::<hlo::BatchNormTrainingOp>();
                return Batch::new(x, op.feature_index(ir) as usize, op.epsilon(ir)).training(scale, offset);
            }
            (OpKind::BatchNormGrad, [x, scale, mean, variance, output]) => {
                let op = self.view::<hlo::BatchNormGradOp>();
                let batch = Batch::new(x, op.feature_index(ir) as usize, op.epsilon(ir));
                return batch.gradients(scale, mean, variance, output);
            }
            (OpKind::Rng, [a, b, shape]) => {
                random::draw(&mut machine.rng, self.view::<hlo::RngOp>().rng_distribution(ir), [a, b], &shape.sizes()?)
            }
            (OpKind::RngBitGenerator, [state]) => {
                let op = self.view::<hlo::RngBitGeneratorOp>();
                let output = op.output(ir).ty(ir);
                return random::generate(
                    op.rng_algorithm(ir),
                    state,
                    Element::of(ir, output)?,
                    &static_shape(ir, output)?,
                );
            }
            _ => bail!("cannot be evaluated with these operands"),
        };
        Ok(vec![result?])
    }

    fn elementwise(&self, operands: &[Tensor], element: Element) -> Result<Tensor> {
        let kernel = scalar::kernel(self.ir, self.op, self.kind)?;
        // The predicate of a select and the bounds of a clamp may be scalars, which serve all elements.
        let shaped = operands.iter().filter(|operand| operand.rank() > 0);
        require_same_shape(shaped.clone())?;
        let like = shaped.into_iter().next().unwrap_or(&operands[0]);
        let compute = |offset: usize| {
            let mut arguments = [Element::ZERO; 3];
            for (argument, operand) in arguments.iter_mut().zip(operands) {
                *argument = operand.bits(if operand.rank() == 0 { 0 } else { offset });
            }
            kernel(arguments)
        };
        Tensor::from_bits(element, like.shape(), (0..like.len()).map(compute))
    }

    fn dot_general(&self, operands: [&Tensor; 2], element: Element) -> Result<Tensor> {
        let ir = self.ir;
        let op = self.view::<hlo::DotGeneralOp>();
        let mut operands = operands.map(Tensor::clone);
        if let Some(algorithm) = op.algorithm(ir) {
            let precisions = [algorithm.lhs_precision_type(ir), algorithm.rhs_precision_type(ir)];
            // An algorithm of several passes stands in for a product at the operands' own precision.
            let is_one_pass = algorithm.num_primitive_operations(ir) == 1;
            for (operand, precision) in operands.iter_mut().zip(precisions) {
                if is_one_pass && matches!(operand.element(), Element::Float(_)) {
                    *operand = operand.convert(Element::of(ir, precision)?)?;
                }
            }
        }
        let numbers = op.dot_dimension_numbers(ir);
        let batching = [numbers.lhs_batching_dimensions(ir), numbers.rhs_batching_dimensions(ir)].map(unsigned);
        let contracting =
            [numbers.lhs_contracting_dimensions(ir), numbers.rhs_contracting_dimensions(ir)].map(unsigned);
        products::dot_general(
            operands.each_ref(),
            [&batching[0], &batching[1]],
            [&contracting[0], &contracting[1]],
            element,
        )
    }

    /// The two convolutions have the same attributes, but the dynamic one has its padding as an operand.
    fn convolution_attrs(&self, padding: Option<&Tensor>) -> Result<ConvolutionAttrs<'a>> {
        let ir = self.ir;
        macro_rules! read {
            ($op:expr, $padding:expr) => {
                ConvolutionAttrs {
                    numbers: $op.dimension_numbers(ir),
                    window: WindowAttrs {
                        strides: $op.window_strides(ir),
                        padding: $padding,
                        base_dilations: $op.lhs_dilation(ir),
                        window_dilations: $op.rhs_dilation(ir),
                    },
                    reversal: $op.window_reversal(ir),
                    feature_groups: $op.feature_group_count(ir) as usize,
                    batch_groups: $op.batch_group_count(ir) as usize,
                }
            };
        }
        Ok(match self.op.cast::<hlo::ConvolutionOp>(ir) {
            Some(op) => read!(op, padding_of(ir, op.padding(ir))?),
            None => read!(self.view::<hlo::DynamicConvOp>(), padding.map(Tensor::ints)),
        })
    }

    /// `tensors`, which are the operands `values`, in the types of the results. A region may compute in wider types
    /// than the operands have.
    fn promote(&self, tensors: &[Tensor], values: &[Value]) -> Result<Vec<Tensor>> {
        let ir = self.ir;
        let targets = self.op.result_types(ir).cycle();
        let promoted = tensors.iter().zip(values).zip(targets);
        promoted.map(|((tensor, value), target)| quantized::cast(ir, tensor, value.ty(ir), target)).collect()
    }

    /// The results of an op whose regions are functions of scalars.
    fn apply_regions(
        &self,
        machine: &mut Machine<'_>,
        device: &mut Device,
        operands: &[Tensor],
    ) -> Result<Vec<Tensor>> {
        let ir = self.ir;
        let values = self.op.operands(ir);
        let regions = self.op.regions(ir);
        let all_dims: Shape = (0..operands[0].rank()).collect();
        let mut first = Computation::new(machine, device, regions[0])?;
        match self.kind {
            OpKind::Reduce => {
                let dims = unsigned(self.view::<hlo::ReduceOp>().dimensions(ir));
                Reduction::new(&self.promote(operands, values)?)?.along(&dims, &mut first)
            }
            OpKind::ReduceWindow => {
                let op = self.view::<hlo::ReduceWindowOp>();
                let attrs = WindowAttrs {
                    strides: op.window_strides(ir),
                    padding: padding_of(ir, op.padding(ir))?,
                    base_dilations: op.base_dilations(ir),
                    window_dilations: op.window_dilations(ir),
                };
                let window = Window::new(operands[0].shape(), &all_dims, &unsigned(op.window_dimensions(ir)), &attrs)?;
                Reduction::new(&self.promote(operands, values)?)?.in_windows(&window, &mut first)
            }
            OpKind::SelectAndScatter => {
                let op = self.view::<hlo::SelectAndScatterOp>();
                let padding = padding_of(ir, op.padding(ir))?;
                let attrs = WindowAttrs { strides: op.window_strides(ir), padding, ..WindowAttrs::default() };
                let sizes = unsigned(op.window_dimensions(ir).unwrap_or_default());
                let window = Window::new(operands[0].shape(), &all_dims, &sizes, &attrs)?;
                let selected = reductions::select(&operands[0], &window, &mut first)?;

                let promoted = self.promote(&operands[1..], &values[1..])?;
                let initial = shapes::broadcast(&promoted[1], &[], operands[0].shape())?;
                let mut scatter = Computation::new(machine, device, regions[1])?;
                Ok(vec![reductions::scatter_selected(initial, &promoted[0], &selected, &mut scatter)?])
            }
            OpKind::Scatter => {
                let indexing = Indexing::of_scatter(ir, self.view::<hlo::ScatterOp>().scatter_dimension_numbers(ir));
                let count = operands.len() / 2;
                let inputs = self.promote(&operands[..count], &values[..count])?;
                let updates = self.promote(&operands[count + 1..], &values[count + 1..])?;
                indexing::scatter(&inputs, &operands[count], &updates, &indexing, &mut first)
            }
            OpKind::Map => Ok(vec![reductions::map(operands, Element::of(ir, self.result_type())?, &mut first)?]),
            OpKind::Sort => {
                let dim = self.view::<hlo::SortOp>().dimension(ir).rem_euclid(all_dims.len() as i64) as usize;
                reductions::sort(operands, dim, |a, b| {
                    first.holds(operands.iter().flat_map(|operand| [operand.bits(a), operand.bits(b)]))
                })
            }
            _ => bail!("cannot be evaluated"),
        }
    }
}

fn pad(operand: &Tensor, value: &Tensor, [low, high, interior]: [Vec<i128>; 3]) -> Result<Tensor> {
    ensure!(low.len() == operand.rank(), "needs padding for each dimension of {}", operand.type_name());
    let padding = |dim: usize| Padding { low: low[dim], high: high[dim], interior: interior[dim] };
    shapes::pad(operand, value.bits(0), &(0..operand.rank()).map(padding).collect::<Vec<_>>())
}

/// The scalar of type `ui32` that `partition_id` and `replica_id` give.
pub(crate) fn process_id(id: usize) -> Result<Tensor> {
    Tensor::from_numbers(Element::Int { width: 32, signed: false }, &[], [Number::Int(id as i128)])
}
