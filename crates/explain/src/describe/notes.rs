//! What a report cannot know, and what it assumes.

use smalti_plan::{Backend, NodeId, Opacity};

use super::Solved;
use crate::names::{distinct, group};

impl Solved<'_> {
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.problem.has_python_lines() && !self.problem.is_built_in_rust() {
            let advice = "For lines and the names of arguments, save jax.jit(f).lower(...).as_text(debug_info=True).";
            notes.push(format!("The program has no Python locations. {advice}"));
        }
        notes.extend(self.resizing_note());
        let calls = group(self.problem.opaque_calls().map(|(opacity, node)| (opacity, (opacity, node))));
        notes.extend(
            calls.iter().map(|calls| kernel_note(calls[0].0, &self.places(calls.iter().map(|&(_, node)| node)))),
        );
        let ragged: Vec<NodeId> = self.plan.collectives().filter(|it| it.is_upper_bound).map(|it| it.node).collect();
        if !ragged.is_empty() {
            notes.push(format!(
                "The ragged all-to-all{} counts with its whole buffers, which is an upper bound.",
                self.places(ragged)
            ));
        }
        if self.problem.backend() == Backend::Tpu {
            notes.push(
                "The program has kernels for TPUs. Its memory is estimated as XLA would lay it out on a GPU."
                    .to_owned(),
            );
        }
        if self.problem.has_unknown_sizes() {
            notes.push("Tensors whose size is not known count as 0 bytes.".to_owned());
        }
        if self.plan.traffic() == u64::MAX {
            notes.push("The traffic overflows 64 bits, and is given as the largest number that they hold.".to_owned());
        }
        notes
    }

    fn resizing_note(&self) -> Option<String> {
        let meshes = self.problem.meshes();
        let all = meshes.meshes.iter().flat_map(|mesh| mesh.axes());
        let resized =
            all.filter(|&axis| self.problem.is_manual(axis) && self.plan.size(axis) != meshes.axes[axis].size);
        let traced = distinct(resized.map(|axis| format!("{}={}", meshes.axes[axis].name, meshes.axes[axis].size)));
        let assumption = "The report assumes that it has the same ops and specs on the new mesh, and that the pieces in it, \
                          with the results of its kernels, scale with the axes.";
        (!traced.is_empty()).then(|| format!("A shard_map was traced for {}. {assumption}", traced.join(", ")))
    }

    /// ` at model.py:7 and 2 more lines`
    pub(super) fn places(&self, nodes: impl IntoIterator<Item = NodeId>) -> String {
        match &distinct(nodes.into_iter().filter_map(|node| self.line(node)))[..] {
            [] => String::new(),
            [only] => format!(" at {only}"),
            [first, second] => format!(" at {first} and {second}"),
            [first, others @ ..] => format!(" at {first} and {} more lines", others.len()),
        }
    }
}

fn kernel_note(opacity: Opacity, places: &str) -> String {
    match opacity {
        Opacity::Communicates => {
            format!("The kernel{places} communicates with other devices. What it sends is not in the traffic.")
        }
        Opacity::CustomPartitioning => {
            format!(
                "The custom_partitioning{places} counts with the collectives that its rule implies. Its Python may do others."
            )
        }
        Opacity::CustomPartitioningWithoutRule => {
            format!("The custom_partitioning{places} has no sharding_rule, so its operands count as gathered.")
        }
        Opacity::CudnnAttention => {
            format!("cuDNN's attention{places} runs on each device's piece. Its workspace is not in the peak.")
        }
    }
}
