//! The ops that the compiler tells apart, in one enum for all dialects.
//!
//! Each dialect has its own generated `OpKind`, but one `match` here often spans three of them. Every variant of
//! [`Kind`] is tied to a generated one, so a name that no dialect has does not compile.

use smalti_gpu::{gpu, llvm, rocdl};
use smalti_ir::{Ir, Op};
use smalti_std::{arith, cf, scf, ub};
use smalti_triton::{amdg, tt, ttg};

/// The dialect's own variant for an entry of `kinds!`.
macro_rules! generated {
    ($dialect:ident, $kind:ident) => {
        $dialect::OpKind::$kind
    };
    ($dialect:ident, $kind:ident, $own:ident) => {
        $dialect::OpKind::$own
    };
}

/// An entry is a variant of the dialect's `OpKind`, or `Name = Variant` where two dialects have the same name.
macro_rules! kinds {
    ($($dialect:ident { $($kind:ident $(= $own:ident)?),* })*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Kind {
            $($($kind,)*)*
            /// An op that no pass treats specially.
            Other,
        }

        impl Kind {
            pub fn of(ir: &Ir, op: Op) -> Self {
                $(if let Some(kind) = $dialect::OpKind::of(ir, op) {
                    return match kind {
                        $(generated!($dialect, $kind $(, $own)?) => Self::$kind,)*
                        _ => Self::Other,
                    };
                })*
                Self::Other
            }
        }
    };
}

kinds! {
    tt {
        AddPtr, Advance, ApproxDivf, Assert, AtomicCas, AtomicLoad, AtomicPoll, AtomicRmw, AtomicStore, Bitcast,
        Broadcast, Call, DescriptorGather, DescriptorLoad, DescriptorReduce, DescriptorScatter, DescriptorStore, Dot,
        DotScaled, ElementwiseInlineAsm, ExpandDims, ExternElementwise, FpToFp, Func, Gather, GetNumPrograms,
        GetProgramId, Histogram, IntToPtr, Join, Load, MakeRange, MakeTensorDescriptor, MakeTensorPtr, MapElementwise,
        Mulhiui, PreciseDivf, PreciseSqrt, Print, PtrToInt, Reduce, Reshape, Scan, Splat, Split, Store, Trans, Unsplat
    }
    ttg {
        AsyncCommitGroup, AsyncCopyGlobalToLocal, AsyncWait, Barrier, ConvertLayout, LocalAlloc, LocalBarrier,
        LocalDealloc, LocalGather, LocalLoad, LocalScatter, LocalStore, MemdescIndex, MemdescReinterpret,
        MemdescReshape, MemdescSubslice, MemdescSubview, MemdescTrans, WarpId
    }
    amdg {
        AmdgAsyncWait = AsyncWait, BufferAtomicCas, BufferAtomicRmw, BufferLoad, BufferLoadToLocal, BufferStore,
        CondBarrier, InThreadTranspose, InstructionSchedHint, ScaledUpcastFp4, ScaledUpcastFp8
    }
    arith {
        Addf, Addi, Andi, ArithBitcast = Bitcast, Cmpf, Cmpi, Constant, Convertf, Divf, Divsi, Divui, Extf, Extsi,
        Extui, Fptosi, Fptoui, IndexCast, IndexCastui, Maximumf, Maxnumf, Maxsi, Maxui, Minimumf, Minnumf, Minsi, Minui,
        Mulf, Muli, Negf, Ori, Remf, Remsi, Remui, Select, Shli, Shrsi, Shrui, Sitofp, Subf, Subi, Truncf, Trunci,
        Uitofp, Xori
    }
    scf { For, If, While, Yield }
    cf { CfAssert = Assert, CfSwitch = Switch }
    ub { Poison }
    gpu { GpuBarrier = Barrier }
    rocdl {
        RocdlIglpOpt = IglpOpt, RocdlSBarrier = SBarrier, RocdlSSetprio = SSetprio, RocdlSchedBarrier = SchedBarrier,
        RocdlWorkitemIdX = WorkitemIdX
    }
    llvm { Assume = IntrAssume }
}

impl Kind {
    pub fn is_loop(self) -> bool {
        matches!(self, Self::For | Self::While)
    }

    /// Whether the op takes a view of a buffer in shared memory.
    pub fn is_view(self) -> bool {
        matches!(
            self,
            Self::MemdescIndex
                | Self::MemdescSubslice
                | Self::MemdescSubview
                | Self::MemdescTrans
                | Self::MemdescReshape
                | Self::MemdescReinterpret
        )
    }

    /// Whether each element of the result is an element of the only operand.
    pub fn is_rearrangement(self) -> bool {
        matches!(
            self,
            Self::Splat | Self::Broadcast | Self::ExpandDims | Self::Reshape | Self::Trans | Self::ConvertLayout
        )
    }
}
