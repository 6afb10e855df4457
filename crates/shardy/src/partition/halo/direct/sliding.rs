//! Convolutions and window reductions along a sharded dimension.
//!
//! The line of their [`Schedule`] is the input with the op's padding and dilation applied. Each device fetches the part
//! of it that its piece of the result reads, which is mostly its own piece and a halo, and runs the op on that with no
//! padding.

use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_stablehlo::stablehlo::{ConvolutionOp, ReduceWindowOp};

use super::schedule::{Schedule, Windows};
use super::transfer::{Exchange, whole_run};
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes, piece_count};
use crate::partition::emit::{self, ceil_div, window_entry, window_padding};
use crate::partition::halo::MAX_EXTENT;
use crate::partition::halo::manual_region::ManualRegion;
use crate::partition::runtime::Runtime;
use crate::rules::RULE;
use crate::shardings::resolved_sharding;

/// How the window moves along one dimension.
struct Slide {
    input_dim: usize,
    output_dim: usize,
    size: i64,
    window_dilation: i64,
    stride: i64,
    base_dilation: i64,
    padding: [i64; 2],
}

impl Slide {
    fn is_pointwise(&self) -> bool {
        self.size == 1 && self.stride == 1 && self.base_dilation == 1 && self.padding == [0, 0]
    }

    /// `None` if a gather is about as cheap.
    fn exchange(&self, ir: &Ir, op: Op, pieces: i64) -> Option<Exchange> {
        let run = whole_run(ir, op.operands(ir)[0], self.input_dim, pieces, self.padding[0], self.base_dilation)?;
        let positions = emit::shape(ir, op.results(ir)[0])[self.output_dim];
        let own_positions = ceil_div(positions, pieces);
        let extent = (self.size - 1).checked_mul(self.window_dilation)?.checked_add(1)?;
        let step = own_positions.checked_mul(self.stride)?;
        if step.max(extent).unsigned_abs() > MAX_EXTENT {
            return None;
        }
        let span = step - self.stride + extent;
        let end = (positions - 1) * self.stride + extent;
        let schedule = Schedule::new(&[run], Windows { count: pieces, step, span, end })?;
        let is_cheaper = schedule.beats_gather(run.piece_size / self.base_dilation * pieces);
        is_cheaper.then_some(Exchange { dim: self.input_dim, dilation: self.base_dilation, schedule })
    }
}

/// A convolution or a window reduction.
struct Sliding<'a> {
    op: Op,
    slides: Vec<Slide>,
    /// The name of the attribute that has the slides' `base_dilation`.
    dilation_name: &'static str,
    input: &'a TensorSharding,
    output: &'a TensorSharding,
    /// What the padding consists of, if not zeros.
    fill: Option<Value>,
}

pub(super) fn reduce_window(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ReduceWindowOp,
    sharding: &TensorSharding,
) -> Result<()> {
    let slide = |dim: usize| Slide {
        input_dim: dim,
        output_dim: dim,
        size: op.window_dimensions(ir)[dim],
        window_dilation: window_entry(op.window_dilations(ir), dim),
        stride: window_entry(op.window_strides(ir), dim),
        base_dilation: window_entry(op.base_dilations(ir), dim),
        padding: window_padding(ir, op.padding(ir), dim),
    };
    let slides = (0..sharding.dims.len()).map(slide).collect();
    let fill = Some(op.init_values(ir)[0]);
    Sliding { op: *op, slides, dilation_name: "base_dilations", input: sharding, output: sharding, fill }
        .split(ir, runtime)
}

pub(super) fn convolution(
    ir: &mut Ir,
    runtime: &mut Runtime,
    op: ConvolutionOp,
    input: &TensorSharding,
    output: &TensorSharding,
) -> Result<()> {
    let numbers = op.dimension_numbers(ir);
    let kernel_dims = numbers.kernel_spatial_dimensions(ir);
    if let Some(kernel) = resolved_sharding(ir, *op, op.rhs(ir))?
        && kernel_dims.iter().any(|&dim| !kernel.dims[dim as usize].axes.is_empty())
    {
        return Ok(());
    }
    let slide = |index: usize| Slide {
        input_dim: numbers.input_spatial_dimensions(ir)[index] as usize,
        output_dim: numbers.output_spatial_dimensions(ir)[index] as usize,
        size: emit::shape(ir, op.rhs(ir))[kernel_dims[index] as usize],
        window_dilation: window_entry(op.rhs_dilation(ir), index),
        stride: window_entry(op.window_strides(ir), index),
        base_dilation: window_entry(op.lhs_dilation(ir), index),
        padding: window_padding(ir, op.padding(ir), index),
    };
    let slides = (0..kernel_dims.len()).map(slide).collect();
    Sliding { op: *op, slides, dilation_name: "lhs_dilation", input, output, fill: None }.split(ir, runtime)
}

impl Sliding<'_> {
    fn split(mut self, ir: &mut Ir, runtime: &mut Runtime) -> Result<()> {
        let Self { op, input, output, .. } = self;
        let mut exchanges = Vec::new();
        let mut manual = Axes::new();
        for slide in &mut self.slides {
            let axes = &input.dims[slide.input_dim].axes;
            if axes.is_empty() || slide.is_pointwise() || *axes != output.dims[slide.output_dim].axes {
                continue;
            }
            let Some(exchange) = slide.exchange(ir, op, piece_count(axes)) else { continue };
            exchanges.push(exchange);
            manual.extend_from_slice(axes);
            slide.padding = [0, 0];
            slide.base_dilation = 1;
        }
        // The kernel, or the initial value.
        let second = op.operands(ir)[1];
        let second_sharding = resolved_sharding(ir, op, second)?.filter(|sharding| !sharding.is_unsharded());
        let is_in_the_way =
            |sharding: &TensorSharding| sharding.mesh != input.mesh || axis::any_overlap(&sharding.all_axes(), &manual);
        if exchanges.is_empty() || second_sharding.as_ref().is_some_and(is_in_the_way) {
            return Ok(());
        }

        let b = &mut emit::before(ir, op);
        let mut windows = op.operands(b)[0];
        let fill = self.fill.map_or_else(|| emit::zero_like(b, windows), Ok)?;
        for exchange in exchanges {
            windows = exchange.windows(b, runtime, input, &[windows], fill)?;
        }
        let shape = emit::shape(b, op.results(b)[0]);
        let region = &ManualRegion::new(b, input, manual)?;
        let result =
            region.run(b, windows, &[(second, second_sharding.as_ref())], output, &shape, |b, arguments| {
                let local = emit::copy_with_operands(b, op, arguments)?;
                b.remove_attr(local, RULE);
                self.write_slides(b, local)?;
                let result = local.results(b)[0];
                Ok(region.make_piece_of(b, result, output, &shape))
            })?;
        let result = emit::trim(b, result, &shape, Some(output.encode(b)))?;
        ir.replace(op, &[result])
    }

    /// Leaves to `local` only the padding and dilation that no exchange has applied.
    fn write_slides(&self, ir: &mut Ir, local: Op) -> Result<()> {
        let amounts: Vec<i64> = self.slides.iter().flat_map(|slide| slide.padding).collect();
        let padding = ir.dense_ints(ir.tensor(&[self.slides.len() as i64, 2], Type::I64), &amounts)?;
        ir.set_attr(local, "padding", padding);
        let dilations: Vec<i64> = self.slides.iter().map(|slide| slide.base_dilation).collect();
        ir.set_attr(local, self.dilation_name, ir.int_array(Type::I64, &dilations));
        Ok(())
    }
}
