//! The values that VHLO spells out where StableHLO has no attribute.

use smalti_ir::{Attr, Context, Result, Type};
use smalti_stablehlo::stablehlo::{
    ComparisonType, ComparisonTypeAttr, CustomCallApiVersion, Precision, PrecisionAttr, ResultAccuracyAttr,
    ResultAccuracyMode,
};

use super::Fields;

/// What an absent attribute stands for.
#[derive(Clone, Copy)]
pub(super) enum Absent {
    Exactly(fn(&Context) -> Attr),
    /// A tensor of no integers.
    NoInts,
    /// This many of one value for each dimension of the op's window.
    Window {
        element: Type,
        value: i64,
        each: Option<i64>,
    },
    /// The default precision for both operands.
    Precisions,
    /// An empty dictionary for a typed custom call, and an empty string for any other.
    NoConfig,
}

impl Absent {
    /// The default of the VHLO attribute `name`, wherever StableHLO may leave it out.
    pub fn of(name: &str) -> Option<Self> {
        Some(Self::Exactly(match name {
            "window_strides" | "lhs_dilation" | "rhs_dilation" | "base_dilations" | "window_dilations" => {
                return Some(Self::Window { element: Type::I64, value: 1, each: None });
            }
            "window_reversal" => return Some(Self::Window { element: Type::I1, value: 0, each: None }),
            "padding" => return Some(Self::Window { element: Type::I64, value: 0, each: Some(2) }),
            "precision_config" => return Some(Self::Precisions),
            "known_expanding_dimensions" | "known_nonexpanding_dimensions" | "source_target_pairs" => {
                return Some(Self::NoInts);
            }
            "operand_batching_dims" | "start_indices_batching_dims" => return Some(Self::NoInts),
            "input_batching_dims" | "scatter_indices_batching_dims" => return Some(Self::NoInts),

            "use_global_device_ids" | "has_dynamic_root" | "has_side_effect" | "is_host_transfer" => |_| Attr::FALSE,
            "indices_are_sorted" | "unique_indices" | "is_stable" | "lower" => |_| Attr::FALSE,
            "backend_config" => return Some(Self::NoConfig),
            "sym_visibility" | "infeed_config" | "outfeed_config" => |cx| cx.string(""),
            "arg_attrs" | "res_attrs" | "layout" | "called_computations" => |_| Attr::EMPTY_ARRAY,
            "operand_layouts" | "result_layouts" | "result_tilings" | "output_operand_aliases" => |_| Attr::EMPTY_ARRAY,
            "composite_attributes" => |_| Attr::EMPTY_DICT,
            "channel_id" | "channel_type" | "version" => |cx| cx.i64_attr(0),
            "dimension" => |cx| cx.i64_attr(-1),
            "lhs_precision_type" | "rhs_precision_type" | "accumulation_type" => no_type,
            "lhs_component_count" | "rhs_component_count" => no_type,
            "num_primitive_operations" | "allow_imprecise_accumulation" => no_type,
            "api_version" => |cx| cx.wrapping_int(Type::I32, CustomCallApiVersion::Original.value()),
            "compare_type" => |cx| ComparisonTypeAttr::new_unchecked(cx, ComparisonType::NoType).into(),
            "result_accuracy" => {
                |cx| ResultAccuracyAttr::new_unchecked(cx, 0.0, 0.0, 0, ResultAccuracyMode::Default).into()
            }
            _ => return None,
        }))
    }

    /// The default for an op that has these other attributes.
    pub fn value(self, cx: &Context, fields: &Fields) -> Result<Attr> {
        match self {
            Self::Exactly(value) => Ok(value(cx)),
            Self::NoConfig => Ok(if is_typed_call(cx, fields) { Attr::EMPTY_DICT } else { cx.string("") }),
            Self::NoInts => Ok(cx.int_array(Type::I64, &[])),
            Self::Precisions => Ok(cx.array(&[default_precision(cx); 2])),
            Self::Window { element, value, each } => {
                let window = fields.get("window_dimensions").or(fields.get("input_spatial_dimensions"));
                let rank = window.and_then(|window| window.as_int_array(cx, Type::I64)).map_or(0, <[i64]>::len);
                let shape: Vec<_> = [rank as i64].into_iter().chain(each).collect();
                cx.dense_ints(cx.tensor(&shape, element), &[value][..rank.min(1)])
            }
        }
    }

    /// Whether `attr` says no more than the default does.
    pub fn covers(self, cx: &Context, attr: Attr) -> bool {
        let dense = attr.as_dense(cx);
        match self {
            Self::Exactly(value) => {
                let value = value(cx);
                let is_same_int = attr.as_int(cx).is_some() && attr.as_int(cx) == value.as_int(cx);
                attr == value || is_same_int
            }
            Self::NoConfig => attr == Attr::EMPTY_DICT || attr.as_str(cx) == Some(""),
            Self::NoInts => {
                dense.is_some_and(|dense| dense.is_empty()) || attr.as_int_array(cx, Type::I64) == Some(&[])
            }
            Self::Precisions => {
                attr.as_array(cx).is_some_and(|items| items.iter().all(|&item| item == default_precision(cx)))
            }
            Self::Window { value, .. } => {
                dense.and_then(|dense| dense.splat_value(cx)).and_then(|splat| splat.as_int(cx)) == Some(value)
            }
        }
    }
}

/// Whether `attr` is the default of the VHLO attribute `name`.
pub(super) fn is_default(cx: &Context, name: &str, attr: Attr) -> bool {
    Absent::of(name).is_some_and(|absent| absent.covers(cx, attr))
}

pub(super) fn is_typed_call(cx: &Context, fields: &Fields) -> bool {
    fields.get("api_version").and_then(|version| version.as_int(cx)) == Some(CustomCallApiVersion::TypedFfi.value())
}

fn no_type(cx: &Context) -> Attr {
    cx.type_attr(Type::NONE)
}

fn default_precision(cx: &Context) -> Attr {
    PrecisionAttr::new_unchecked(cx, Precision::Default).into()
}
