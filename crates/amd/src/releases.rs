//! Gives the releases of linked libraries the waits that [the lowering](crate::lower) gives its own.
//!
//! LLVM puts a release atomic right behind the write-back of the cache, and may drop the wait between them. So the
//! release becomes a fence of its own, which makes room for a wait that LLVM keeps. This works on LLVM's printed IR,
//! which has an instruction on each line:
//!
//! ```text
//! store atomic i64 %id, ptr %box release, align 8   =>   fence release
//!                                                        call void asm sideeffect "s_waitcnt …"
//!                                                        store atomic i64 %id, ptr %box monotonic, align 8
//! ```

use crate::Arch;
use crate::target::Generation;

/// The instructions that wait for all accesses, and then mark a release for [the check](crate::waits).
fn wait_for_all(arch: Arch) -> &'static str {
    match arch.generation() {
        Generation::Rdna4 => r"s_wait_storecnt 0x0\0As_wait_loadcnt_dscnt 0x0\0As_sleep 0",
        Generation::Rdna3 => r"s_waitcnt vmcnt(0) lgkmcnt(0)\0As_waitcnt_vscnt null, 0x0\0As_sleep 0",
        _ => r"s_waitcnt vmcnt(0) lgkmcnt(0)\0As_sleep 0",
    }
}

/// An instruction that releases.
struct Release<'a> {
    /// Such as ` syncscope("agent")`; empty for the whole system.
    scope: &'a str,
    /// What is left to do after the release; `None` if nothing.
    rest: Option<String>,
}

fn release(line: &str) -> Option<Release<'_>> {
    let instruction = line.strip_prefix("  ")?;
    let instruction = instruction.split_once(" = ").map_or(instruction, |(_, after_name)| after_name);
    let is_fence = instruction.starts_with("fence ");
    if !is_fence && !["store atomic ", "atomicrmw ", "cmpxchg "].iter().any(|start| instruction.starts_with(start)) {
        return None;
    }
    // Sequential consistency has no weaker half, and is left as it is.
    let (ordering, weaker) =
        [(" release", " monotonic"), (" acq_rel", " acquire")].into_iter().find(|(word, _)| line.contains(word))?;
    let (before, after) = line.split_once(ordering)?;
    let scope = before.rfind(" syncscope(").map_or("", |start| &before[start..]);
    // Within a workgroup no cache is written back, and the kernel's own barriers have their waits.
    if ["workgroup", "wavefront", "singlethread"].iter().any(|narrow| scope.contains(narrow)) {
        return None;
    }
    let is_done = is_fence && ordering == " release";
    Some(Release { scope, rest: (!is_done).then(|| format!("{before}{weaker}{after}")) })
}

/// `llvm_ir` with a wait after each release to the GPU or to the system.
pub fn with_waits(llvm_ir: &str, arch: Arch) -> String {
    let wait = format!("  call void asm sideeffect \"{}\", \"~{{memory}}\"()\n", wait_for_all(arch));
    let mut text = String::with_capacity(llvm_ir.len());
    for line in llvm_ir.split_inclusive('\n') {
        let Some(Release { scope, rest }) = release(line) else {
            text += line;
            continue;
        };
        text += &format!("  fence{scope} release\n");
        text += &wait;
        text += &rest.unwrap_or_default();
    }
    text
}
