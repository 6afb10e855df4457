//! The ops of nvvm that JAX's lowering makes.
//!
//! An op is an intrinsic where LLVM gains from knowing it. The others are inline assembly, which every LLVM takes.

use smalti_gpu::llvm::{self, CallIntrinsicOp, OpKind as Llvm, PointerType};
use smalti_gpu::nvvm::*;
use smalti_ir::{Attr, Op, Result, Type, Value, bail, ensure};

use super::{Lowering, SHARED, unsupported};

/// The label is local to the braces.
const WAIT_FOR_PARITY: &str = "{\n.reg .pred has_ended;\nretry:\n\
    mbarrier.try_wait.parity{space}.b64 has_ended, [$0], $1, $2;\n@!has_ended bra.uni retry;\n}";

fn text_if(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

impl Lowering<'_> {
    pub fn nvvm_op(&mut self, op: Op, kind: OpKind) -> Result<Option<Value>> {
        let operands = self.operands(op)?;
        let ty = op.result_types(self.ir()).next();
        if kind == OpKind::ElectSync {
            let mask = operands.first().copied().unwrap_or_else(|| self.e.i32(-1));
            let lane_and_flag = llvm::struct_of(self.ir(), &[Type::I32, Type::I1])?;
            let both = self.e.intrinsic_effect("llvm.nvvm.elect.sync", &[mask], Some(lane_and_flag));
            return Ok(both.map(|both| self.e.extract_value(both, &[1])));
        }
        if let Some(name) = self.intrinsic_name(op, kind)? {
            return Ok(self.e.intrinsic_effect(&format!("llvm.nvvm.{name}"), &operands, ty));
        }
        let mut code = self.instruction(op, kind, &operands)?;
        // The predicate is the only operand that has one bit.
        if let Some(at) = operands.iter().position(|&operand| self.e.ty(operand) == Type::I1) {
            code = format!("@${} {code}", at + usize::from(ty.is_some()));
        }
        Ok(self.assembly(&code, &operands, ty))
    }

    fn intrinsic_name(&self, op: Op, kind: OpKind) -> Result<Option<String>> {
        let ir = self.ir();
        Ok(Some(if let Some(shuffle) = op.cast::<ShflSyncOp>(ir) {
            let flagged = text_if(shuffle.return_value_and_is_valid(ir), "p");
            format!("shfl.sync.{}.{}{flagged}", shuffle.kind(ir), shuffle.val(ir).ty(ir).display(ir))
        } else if let Some(vote) = op.cast::<VoteSyncOp>(ir) {
            format!("vote.{}.sync", vote.kind(ir))
        } else if let Some(reduce) = op.cast::<ReduxSyncOp>(ir) {
            format!(
                "redux.sync.{}{}{}",
                reduce.kind(ir),
                text_if(reduce.abs(ir), ".abs"),
                text_if(reduce.nan(ir), ".NaN")
            )
        } else if let Some(load) = op.cast::<LdmatrixOp>(ir) {
            self.matrices("ldmatrix", load.shape(ir), load.num(ir), load.layout(ir), load.elt_type(ir))?
        } else if let Some(store) = op.cast::<StmatrixOp>(ir) {
            let count = store.sources(ir).len() as i64;
            self.matrices("stmatrix", store.shape(ir), count, store.layout(ir), store.elt_type(ir))?
        } else if kind == OpKind::BarWarpSync {
            "bar.warp.sync".to_owned()
        } else {
            return Ok(None);
        }))
    }

    fn matrices(
        &self,
        verb: &str,
        shape: MatrixShapeAttr,
        count: i64,
        layout: Layout,
        element: MatrixElement,
    ) -> Result<String> {
        ensure!(element != MatrixElement::S8S4, "the elements {element} are not supported");
        let rows = shape.m(self.ir());
        let columns = shape.n(self.ir());
        // Matrices of 16 rows exist only transposed.
        let transposed = text_if(layout == Layout::Col || rows == 16, ".trans");
        Ok(format!("{verb}.sync.aligned.m{rows}n{columns}.x{count}{transposed}.{element}"))
    }

    /// The PTX of `op`, in which `$0` and so on are its result and then its `operands`.
    fn instruction(&self, op: Op, kind: OpKind, operands: &[Value]) -> Result<String> {
        let ir = self.ir();
        let space = text_if(operands.first().is_some_and(|&address| self.is_shared(address)), ".shared");
        Ok(if let Some(init) = op.cast::<MbarrierInitOp>(ir) {
            ensure!(init.layout(ir) == 0, "a barrier with a layout is not supported");
            format!("mbarrier.init{space}.b64 [$0], $1;")
        } else if let Some(arrive) = op.cast::<MbarrierArriveExpectTxOp>(ir) {
            ensure!(arrive.multicast_mask(ir).is_none(), "a multicast is not supported");
            self.arrival(arrive, operands[0])
        } else if let Some(test) = op.cast::<MbarrierTestWaitOp>(ir) {
            let parity = text_if(self.e.ty(operands[1]) == Type::I32, ".parity");
            let order = memory_order("acquire", test.relaxed(ir), test.scope(ir));
            format!("mbarrier.test_wait{parity}{order}{space}.b64 $0, [$1], $2;")
        } else if let Some(fence) = op.cast::<FenceProxyOp>(ir) {
            let space = fence.space(ir).map_or_else(String::new, |space| format!("::{space}"));
            format!("fence.proxy.{}{space};", fence.kind(ir))
        } else if let Some(fence) = op.cast::<Tcgen05FenceOp>(ir) {
            format!("tcgen05.fence::{}_thread_sync;", fence.kind(ir))
        } else if let Some(wait) = op.cast::<CpAsyncBulkWaitGroupOp>(ir) {
            format!("cp.async.bulk.wait_group{} {};", text_if(wait.read(ir), ".read"), wait.group(ir))
        } else if let Some(wait) = op.cast::<CpAsyncWaitGroupOp>(ir) {
            format!("cp.async.wait_group {};", wait.n(ir))
        } else if let Some(arrive) = op.cast::<CpAsyncMbarrierArriveOp>(ir) {
            format!("cp.async.mbarrier.arrive{}{space}.b64 [$0];", text_if(arrive.noinc(ir), ".noinc"))
        } else if let Some(copy) = op.cast::<CpAsyncSharedGlobalOp>(ir) {
            let read_bytes = text_if(copy.cp_size(ir).is_some(), ", $2");
            format!("cp.async.{}.shared.global [$0], [$1], {}{read_bytes};", copy.modifier(ir), copy.size(ir))
        } else if let Some(store) = op.cast::<CpAsyncBulkTensorGlobalSharedCtaOp>(ir) {
            self.box_store(store)?
        } else {
            match kind {
                OpKind::MbarrierArriveNocomplete => format!("mbarrier.arrive.noComplete{space}.b64 $0, [$1], $2;"),
                OpKind::MbarrierTryWaitParity => WAIT_FOR_PARITY.replace("{space}", space),
                OpKind::CpAsyncCommitGroup => "cp.async.commit_group;".to_owned(),
                OpKind::CpAsyncBulkCommitGroup => "cp.async.bulk.commit_group;".to_owned(),
                OpKind::WgmmaFenceAligned => "wgmma.fence.sync.aligned;".to_owned(),
                _ => return Err(unsupported()),
            }
        })
    }

    fn address_space(&self, address: Value) -> Option<i64> {
        PointerType::cast(self.ir(), self.e.ty(address)).map(|pointer| pointer.address_space(self.ir()))
    }

    fn is_shared(&self, address: Value) -> bool {
        self.address_space(address) == Some(SHARED.into())
    }

    fn arrival(&self, op: MbarrierArriveExpectTxOp, address: Value) -> String {
        let ir = self.ir();
        let order = memory_order("release", op.relaxed(ir), op.scope(ir));
        let space = match self.address_space(address) {
            Some(0) => "",
            _ if self.is_shared(address) => ".shared",
            _ => ".shared::cluster",
        };
        let operands = if op.results(ir).is_empty() { "_, [$0], $1" } else { "$0, [$1], $2" };
        format!("mbarrier.arrive.expect_tx{order}{space}.b64 {operands};")
    }

    fn box_store(&self, op: CpAsyncBulkTensorGlobalSharedCtaOp) -> Result<String> {
        let ir = self.ir();
        if op.mode(ir) != TmaStoreMode::Tile {
            bail!("the mode {} is not supported", op.mode(ir));
        }
        let rank = op.coordinates(ir).len();
        let corner: Vec<String> = (0..rank).map(|dim| format!("${}", 2 + dim)).collect();
        let (hinted, hint) = match op.l2_cache_hint(ir) {
            Some(_) => (".L2::cache_hint", format!(", ${}", 2 + rank)),
            None => ("", String::new()),
        };
        let corner = corner.join(", ");
        Ok(format!(
            "cp.async.bulk.tensor.{rank}d.global.shared::cta.bulk_group{hinted} [$0, {{{corner}}}], [$1]{hint};"
        ))
    }

    /// Lowers the call `op` if it is of `tcgen05.commit`, whose intrinsics have other names in each version of LLVM.
    pub fn commit_products(&mut self, op: Op, operands: &[Value]) -> bool {
        let ir = self.ir();
        let name = op.cast::<CallIntrinsicOp>(ir).map_or("", |call| call.intrin(ir));
        let (group, multicast, mask) = match name.replace(".shared", "").strip_prefix("llvm.nvvm.tcgen05.commit.") {
            Some("cg1") => (1, "", ""),
            Some("cg2") => (2, "", ""),
            Some("mc.cg1") => (1, ".multicast::cluster", ", $1"),
            Some("mc.cg2") => (2, ".multicast::cluster", ", $1"),
            _ => return false,
        };
        let space = text_if(operands.first().is_some_and(|&address| self.is_shared(address)), ".shared::cluster");
        let code = format!("tcgen05.commit.cta_group::{group}.mbarrier::arrive::one{space}{multicast}.b64 [$0]{mask};");
        self.assembly(&code, operands, None);
        true
    }

    /// Inline assembly that all threads reach together, and that may touch any memory.
    fn assembly(&mut self, code: &str, operands: &[Value], ty: Option<Type>) -> Option<Value> {
        let register = |ty: Type| match ty {
            Type::I1 => "b",
            Type::I16 => "h",
            Type::I32 => "r",
            _ => "l",
        };
        let is_narrow_address = |value: Value| self.address_space(value).is_some_and(|space| space > 1);
        let inputs = operands.iter().map(|&it| if is_narrow_address(it) { "r" } else { register(self.e.ty(it)) });
        let constraints: Vec<String> =
            ty.map(|ty| format!("={}", register(ty))).into_iter().chain(inputs.map(str::to_owned)).collect();
        let attributes = [
            ("asm_string", self.ir().string(code)),
            ("constraints", self.ir().string(constraints.join(","))),
            ("has_side_effects", Attr::UNIT),
            ("convergent", Attr::UNIT),
        ];
        self.e.effect(Llvm::InlineAsm, operands, &attributes, ty).results(self.ir()).first().copied()
    }
}

/// The words for an order and a scope, unless they are the instruction's `usual` order within a block.
fn memory_order(usual: &str, is_relaxed: bool, scope: MemScope) -> String {
    match (is_relaxed, scope) {
        (false, MemScope::Cta) => String::new(),
        _ => format!(".{}.{scope}", if is_relaxed { "relaxed" } else { usual }),
    }
}
