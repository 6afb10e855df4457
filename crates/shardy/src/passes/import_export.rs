//! The passes that prepare a program for propagation, and those that tidy it afterwards.

use smalti_ir::{Op, Result};
use smalti_passes::{Pass, PassDef, PassRun, pass_options};

use super::{FUNCTION, MODULE};
use crate::propagation::debug::DebugOptions;
use crate::{export, import};

/// Defines passes that have no options.
macro_rules! plain_passes {
    ($($def:ident $name:literal on $anchor:ident $run:path, $summary:literal;)*) => {$(
        pub(super) static $def: PassDef = PassDef::new($name, $summary, |pass, op| $run(pass, op)).on($anchor);
    )*};
}

plain_passes! {
    REMOVE_SIZE_ONE_AXES "sdy-remove-size-one-axes" on MODULE import::remove_size_one_axes,
        "Removes axes of size 1 from all shardings";
    FUNC_TO_CALL "sdy-propagate-sharding-from-func-to-call" on MODULE import::copy_result_shardings_to_calls,
        "Gives each call without shardings those of its callee's results";
    CONSTANT_SPLITTER "sdy-constant-or-scalar-splitter" on MODULE import::split_constants,
        "Gives each use of a constant expression or splat its own copy";
    MANUAL_AXES_CLEANUP "sdy-manual-axes-cleanup" on MODULE import::complete_manual_axes,
        "Sorts manual axes, and lists them as replicated where a sharding omits them";
    ADD_DATA_FLOW_EDGES "sdy-add-data-flow-edges" on MODULE import::add_data_flow_edges,
        "Adds an edge op for each value that a loop, branch or computation passes along";
    FLATTEN_CALL_GRAPH "sdy-flatten-call-graph" on MODULE import::flatten_calls,
        "Gives every call a callee of its own";
    ADD_FUNC_DATA_FLOW_EDGES "sdy-add-func-data-flow-edges" on MODULE import::add_function_edges,
        "Adds an edge op for each argument of a called function and each result of a call";
    GROUP_IMPORT "sdy-sharding-group-import" on MODULE import::merge_groups,
        "Merges sharding groups that share a value, and renumbers them";
    PRE_ORDER_FUNCS "sdy-pre-order-funcs" on MODULE import::order_callers_first,
        "Puts each function before those that it calls";
    SINK_FUNC_DATA_FLOW_EDGES "sdy-sink-func-data-flow-edges" on FUNCTION export::sink_function_edges,
        "Moves the shardings of function edges to arguments and calls, and erases the edges";
    TO_FUNC_RESULTS "sdy-propagate-to-func-results" on MODULE export::copy_returned_shardings,
        "Gives the results of functions the shardings of what they return";
    INSERT_CALL_RESHARDS "sdy-insert-func-call-reshards" on MODULE export::reshard_call_results,
        "Reshards the results of calls that disagree with their callee";
    CONSTANT_MERGER "sdy-constant-or-scalar-merger" on FUNCTION export::merge_constants,
        "Merges equal constants and splats that have the same sharding";
    REMOVE_GROUPS "sdy-remove-sharding-groups" on MODULE export::remove_groups,
        "Erases sharding groups";
    REMOVE_BARRIERS "sdy-remove-propagation-barriers" on MODULE export::remove_barriers,
        "Erases propagation barriers";
    CONSTRAINT_TO_RESHARD "sdy-sharding-constraint-to-reshard" on FUNCTION export::constraints_to_reshards,
        "Turns sharding constraints into reshards";
    UPDATE_NON_DIVISIBLE "sdy-update-non-divisible-input-output-shardings" on MODULE export::even_out_boundaries,
        "Cuts back the shardings of arguments and results until they divide their dimensions";
    REMOVE_SUB_AXES "sdy-remove-sub-axes-in-input-output-shardings" on MODULE export::remove_boundary_sub_axes,
        "Removes sub-axes from the open dimensions of the program's arguments and results";
    CLOSE_SHARDINGS "sdy-close-shardings" on MODULE export::close_shardings,
        "Closes every dimension, and drops the lists of replicated axes";
    VERIFY_UNREDUCED_AXES "sdy-verify-unreduced-axes" on FUNCTION export::verify_unreduced_axes,
        "Checks that no op treats partial results as final";
    DROP_SHARDING_RULES "sdy-drop-sharding-rules" on FUNCTION export::drop_rules,
        "Removes all sharding rules but custom ones";
    REMOVE_DEBUG_INFO "sdy-remove-propagation-debug-info" on MODULE export::remove_debug_info,
        "Removes the notes of where axes came from";
    EXPLICIT_BATCHING "sdy-explicit-gather-scatter-batching" on FUNCTION import::make_batching_explicit,
        "Turns indices that only count along a dimension into batching dimensions";
    IMPORT_FRONTEND_ATTRS "xla-sdy-round-trip-import-shardy-attrs" on MODULE import::restore_from_frontend_attrs,
        "Restores the meshes, shardings and rules that XLA carries as text in frontend attributes";
}

pub(super) static LIFT_INLINED_MESHES: PassDef =
    PassDef::of::<LiftMeshes>("sdy-lift-inlined-meshes", "Leaves one named mesh for each distinct mesh").on(MODULE);

pass_options! {
    struct LiftMeshes {
        /// Name them single_device_N, not maximal_mesh_N
        "use-single-device-mesh-names" => single_device_names: bool = true,
    }
}

impl Pass for LiftMeshes {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        import::lift_meshes(pass, module, self.single_device_names)
    }
}

pub(super) static UNFLATTEN_CALL_GRAPH: PassDef = PassDef::of::<UnflattenCalls>(
    "sdy-unflatten-call-graph",
    "Lets calls share the copies of a function that are sharded alike",
)
.on(MODULE);

pass_options! {
    struct UnflattenCalls {
        /// Keep one copy of each function, however its calls are sharded
        "dedup-functions-fully" => dedups_fully: bool = false,
    }
}

impl Pass for UnflattenCalls {
    fn run(&self, pass: &mut PassRun<'_>, module: Op) -> Result<()> {
        export::unflatten_calls(pass, module, self.dedups_fully)
    }
}

pub(super) static SINK_DATA_FLOW_EDGES: PassDef = PassDef::of::<SinkEdges>(
    "sdy-sink-data-flow-edges",
    "Moves the shardings of edge ops to their owners, and erases the edges",
)
.on(FUNCTION);

pass_options! {
    pub(super) struct SinkEdges {
        /// Also move the notes of which axes were passed on
        "sink-debug-propagation-edge-sharding" => debug_edges: bool = false,
        /// Also move the notes of where axes came from
        "sink-debug-sharding-origins" => debug_origins: bool = false,
    }
}

impl Pass for SinkEdges {
    fn run(&self, pass: &mut PassRun<'_>, function: Op) -> Result<()> {
        export::sink_data_flow_edges(
            pass,
            function,
            DebugOptions { origins: self.debug_origins, edges: self.debug_edges },
        )
    }
}

pub(super) static INSERT_EXPLICIT_RESHARDS: PassDef =
    PassDef::of::<InsertReshards>("sdy-insert-explicit-reshards", "Inserts the reshards and all-reduces that ops need")
        .on(FUNCTION);

pass_options! {
    pub(super) struct InsertReshards {
        /// Make the tensors of every op agree
        "enable-full-version" => full: bool = false,
        /// Say which results await an all-reduce
        "mark-partial-result-with-unreduced-axes" => mark_partial: bool = false,
        /// Changes no rule; accepted as jaxlib does
        "shardy-generates-device-code" => generates_device_code: bool = true,
    }
}

impl Pass for InsertReshards {
    fn run(&self, pass: &mut PassRun<'_>, function: Op) -> Result<()> {
        let options = export::ReshardOptions {
            full: self.full,
            mark_partial: self.mark_partial,
            location: export::Location::Value,
        };
        export::insert_reshards(pass, function, options)
    }
}
