"""Triton's AMD bindings: the passes, the helpers on LLVM modules, and whole kernels."""

import array
import inspect
import math

import ml_dtypes
import numpy as np
import pytest

import smalti
from smalti import amd, ir, llvm, passes, passmanager
from smalti.amd.passes import ttgpuir
from smalti.dialects import arith, tt

ARCH = "gfx942"
SCALE = """
tt.func public @scale(%data: !tt.ptr<bf16>, %count: i32, %factor: f32) {
  %size = arith.constant 256 : i32
  %block = tt.get_program_id x : i32
  %first = arith.muli %block, %size : i32
  %firsts = tt.splat %first : i32 -> tensor<256xi32>
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %offsets = arith.addi %firsts, %range : tensor<256xi32>
  %counts = tt.splat %count : i32 -> tensor<256xi32>
  %mask = arith.cmpi slt, %offsets, %counts : tensor<256xi32>
  %bases = tt.splat %data : !tt.ptr<bf16> -> tensor<256x!tt.ptr<bf16>>
  %places = tt.addptr %bases, %offsets : tensor<256x!tt.ptr<bf16>>, tensor<256xi32>
  %old = tt.load %places, %mask : tensor<256x!tt.ptr<bf16>>
  %wide = arith.extf %old : tensor<256xbf16> to tensor<256xf32>
  %factors = tt.splat %factor : f32 -> tensor<256xf32>
  %product = arith.mulf %wide, %factors : tensor<256xf32>
  %new = arith.truncf %product : tensor<256xf32> to tensor<256xbf16>
  tt.store %places, %new, %mask : tensor<256x!tt.ptr<bf16>>
  tt.return
}
"""


@pytest.fixture(scope="module")
def scale():
    return amd.compile(SCALE, ARCH, num_warps=2)


def test_compile_and_run(scale):
    assert (scale.name, scale.arch, scale.num_warps, scale.warp_size, scale.lds_bytes) == ("scale", ARCH, 2, 64, 0)
    assert (scale.hsaco[:4], scale.vgpr_spills, scale.vgprs > 0) == (b"\x7fELF", 0, True)
    data = (np.arange(300) % 16).astype(ml_dtypes.bfloat16)
    amd.run(scale, 2, data, 290, -0.5)
    assert data.tolist() == [number % 16 * (-0.5 if number < 290 else 1) for number in range(300)]


def test_wrong_launches(scale):
    data = np.ones(300, ml_dtypes.bfloat16)
    with pytest.raises(RuntimeError, match=r"out of bounds|outside|past"):
        amd.run(scale, 2, data.copy(), 301, 2.0)
    with pytest.raises(RuntimeError, match="arguments"):
        amd.run(scale, 1, data)
    with pytest.raises(ValueError, match="must be contiguous"):
        amd.run(scale, 1, memoryview(bytearray(8))[::2], 1, 2.0)
    with pytest.raises(ValueError, match="#0, which is read-only"):
        amd.run(scale, 1, data.tobytes(), 1, 2.0)
    with pytest.raises(ValueError, match="or 'llir' in `emit`"):
        amd.run(amd.compile(SCALE, ARCH, emit=["ttgir"]), 1, data, 1, 2.0)


def test_arguments_are_checked_against_the_kernel(scale):
    for data, words in [
        (np.ones(4), "argument 0: holds f64, but the kernel takes a pointer to bf16"),
        (np.ones(4, "f2"), "holds f16"),
        (np.ones(4, ml_dtypes.float8_e4m3fn), "holds f8E4M3FN"),
        (np.ones(4, ">u2"), "no little-endian numbers"),
        (array.array("d", [1.0]), "holds f64"),
    ]:
        with pytest.raises(ValueError, match=words):
            amd.run(scale, 1, data, 1, 2.0)

    aligned = amd.compile(SCALE.replace("%count: i32", "%count: i32 {tt.divisibility = 16 : i32}"), ARCH)
    with pytest.raises(ValueError, match="argument 1 is 3, but the kernel was specialised for a multiple of 16"):
        amd.run(aligned, 1, np.ones(4, ml_dtypes.bfloat16), 3, 2.0)


def test_bits_and_plain_bytes_are_taken(scale):
    one, minus_infinity = b"\x80\x3f", b"\x80\xff"
    for data in [bytearray(one), np.frombuffer(one, "u2").copy()]:
        amd.run(scale, 1, data, 1, -math.inf)
        assert bytes(data) == minus_infinity


def test_arrays_may_be_views_and_may_overlap():
    source = SCALE.replace("%count: i32", "%out: !tt.ptr<bf16>, %count: i32").replace("splat %data", "splat %out")
    kernel = amd.compile(source, ARCH)
    data = np.ones(6, ml_dtypes.bfloat16)
    amd.run(kernel, 1, data, data, 4, 2)
    assert data.tolist() == [2, 2, 2, 2, 1, 1]
    # The kernel sees the memory from the first element of a view to the last.
    amd.run(kernel, 1, data[:3], data[2::2], 3, 2.0)
    assert data.tolist() == [2, 2, 4, 4, 2, 1]
    with pytest.raises(RuntimeError, match="at offset 10 of argument 0, which has 10 bytes"):
        amd.run(kernel, 1, data[:3], data[2::2], 4, 2.0)


def test_wrong_compilations():
    with pytest.raises(ValueError, match="gfx1"):
        amd.compile(SCALE, "gfx1")
    with pytest.raises(ValueError, match="no schedule hint 'soon'"):
        amd.compile(SCALE, ARCH, schedule_hint="soon")
    with pytest.raises(ir.MLIRError, match=r"public 'tt\.func'"):
        amd.compile("module {}", ARCH)


def test_a_kernel_that_python_builds(module):
    i32 = ir.IntegerType.get_signless(32)
    pointer = tt.PointerType.get(i32, 1)
    kernel = tt.FuncOp("total", ir.FunctionType.get([pointer], []), sym_visibility="public")
    block = kernel.body.blocks.append(pointer)
    with ir.InsertionPoint(block):
        column = tt.trans(tt.expand_dims(tt.make_range(ir.RankedTensorType.get([128], i32), 0, 128), 0), [1, 0])
        for axis in (1, 0):
            column = tt.ReduceOp([column], axis)
            adder = column.regions[0].blocks.append(i32, i32)
            with ir.InsertionPoint(adder):
                tt.reduce_return([arith.addi(*adder.arguments)])
        tt.store(block.arguments[0], column)
        tt.return_([])
    total = np.zeros(1, "i4")
    amd.run(amd.compile(module, "gfx1100", emit=["llir"]), (1, 1), total)
    assert total[0] == sum(range(128))


def test_the_stages_by_hand(scale):
    context = ir.Context()
    amd.load_dialects(context)
    module, pm = ir.Module.parse(SCALE, context), passmanager.PassManager()
    ttgpuir.add_canonicalize_pointers(pm)
    pm.add(f"convert-triton-to-tritongpu{{target=hip:{ARCH} num-warps=2}},tritongpu-coalesce")
    ttgpuir.add_accelerate_matmul(pm, ARCH, 0, 1)
    ttgpuir.add_optimize_epilogue(pm)
    ttgpuir.add_in_thread_transpose(pm)
    ttgpuir.add_hoist_layout_conversions(pm)
    ttgpuir.add_stream_pipeline(pm, 2, 0, 0, False)
    ttgpuir.add_coalesce_async_copy(pm, ARCH)
    ttgpuir.add_reorder_instructions(pm)
    ttgpuir.add_block_pingpong(pm, 2)
    ttgpuir.insert_instruction_sched_hints(pm, "none")
    ttgpuir.add_convert_to_buffer_ops(pm, ARCH)
    ttgpuir.add_fold_true_cmpi(pm)
    ttgpuir.add_update_async_wait_count(pm, ARCH)
    ttgpuir.add_optimize_lds_usage(pm, ARCH, 0)
    ttgpuir.add_to_llvmir(pm, ARCH, True)
    ttgpuir.lower_instruction_sched_hints(pm, ARCH, 2)
    ttgpuir.add_builtin_func_to_llvmir(pm, True)
    helpers = [name for name, _ in inspect.getmembers(ttgpuir, inspect.isfunction) if name[0] != "_"]
    assert (len(helpers), str(pm).count(",")) == (17, 18)
    pm.run(module)

    llvm.init_targets()
    translated = llvm.to_module(module, llvm.context())
    amd.attach_target_triple(translated)
    llvm.attach_datalayout(translated, amd.TARGET_TRIPLE, ARCH, "")
    (kernel,) = (function for function in translated.get_functions() if not function.is_declaration())
    kernel.set_calling_conv(amd.CALLING_CONV_AMDGPU_KERNEL)
    amd.set_all_fn_arg_inreg(kernel)
    llvm.optimize_module(translated, llvm.OPTIMIZE_O3, ARCH, "", [], True)
    assembly = llvm.translate_to_asm(str(translated), amd.TARGET_TRIPLE, ARCH, "", [], True, False)
    assert b"scale.kd" in amd.link_hsaco(amd.assemble_amdgcn(assembly, ARCH, ""))


def test_a_release_that_is_translated_by_hand_has_its_wait():
    text = """define amdgpu_kernel void @signal(ptr addrspace(1) %box) {
      %old = load volatile i64, ptr addrspace(1) %box
      %new = add i64 %old, 1
      store atomic i64 %new, ptr addrspace(1) %box release, align 8
      ret void
    }"""
    code = amd.link_hsaco(llvm.translate_to_asm(text, amd.TARGET_TRIPLE, ARCH, "", [], True, True))
    amd.check_waits(code, ARCH)
    assert "s_sleep 0" in llvm.translate_to_asm(text, amd.TARGET_TRIPLE, ARCH, "", [], True, False)


def test_the_helpers_on_llvm_modules():
    module = llvm.module("""
        declare float @__ocml_exp_f32(float)
        declare void @__ockl_printf_begin()
        define void @kernel(i32 %n) { ret void }
        !llvm.ident = !{!0}
        !0 = !{!"clang"}
    """)
    assert (amd.need_extern_lib(module, "ocml"), amd.need_extern_lib(module, "asanrtl")) == (True, False)
    amd.set_isa_version(module, "gfx90a")
    amd.set_abi_version(module, 500)
    amd.set_bool_control_constant(module, "__oclc_finite_only_opt", True)
    amd.cleanup_bitcode_metadata(module)
    amd.disable_print_inline(module)
    kernel = module.get_functions()[2]
    kernel.add_fn_attr("amdgpu-waves-per-eu", "2")
    amd.set_all_fn_arg_inreg(kernel)
    text = str(module)
    for part in ("constant i32 9010", "constant i32 500", "constant i8 1", "noinline", "i32 inreg %n"):
        assert part in text
    assert "llvm.ident" not in text
    assert (kernel.name, kernel.is_external_linkage(), kernel.attributes) == (
        "kernel",
        True,
        {"amdgpu-waves-per-eu": "2"},
    )


def test_the_translation_keeps_attributes_or_names_them():
    def translate(text):
        return llvm.to_module(ir.Module.parse(text, smalti.context()), llvm.context())

    module = translate("""
        llvm.mlir.global internal constant @seven(7 : i32) : i32
        llvm.func internal @k(%a: !llvm.ptr<4> {llvm.byref = i32}, %b: !llvm.ptr {llvm.nest}, %c: i8 {llvm.signext},
                              %d: !llvm.ptr {llvm.byval = i64}) {
          llvm.return
        }
    """)
    amd.set_all_fn_arg_inreg(module.get_functions()[0])
    assert "@seven = internal constant i32 7" in str(module)
    arguments = "ptr addrspace(4) byref(i32) %v0, ptr nest %v1, i8 inreg signext %v2, ptr byval(i64) %v3"
    assert f"internal void @k({arguments})" in str(module)
    with pytest.raises(ir.MLIRError, match="the attribute 'arm_streaming'"):
        translate("llvm.func @k() attributes {arm_streaming}")


def test_failures_of_llvm_are_exceptions():
    with pytest.raises(RuntimeError, match="__nv_expf"):
        amd.need_extern_lib(llvm.module("declare float @__nv_expf(float)"), "ocml")
    with pytest.raises(RuntimeError, match=":2:"):
        amd.assemble_amdgcn("s_nop 0\nno_such_instruction v0\n", ARCH, "")
    with pytest.raises(RuntimeError, match=r"broken\.ll:1:"):
        llvm.module("define nonsense", "broken.ll")
    with pytest.raises(TypeError, match=r"expected an llvm\.module"):
        amd.attach_target_triple("text")


def test_a_program_for_the_bindings_of_triton(tmp_path):
    (tmp_path / "scale.ttir").write_text(SCALE)
    context = ir.context()
    ir.load_dialects(context)
    amd.load_dialects(context)
    module = ir.parse_mlir_module(str(tmp_path / "scale.ttir"), context)
    pm = ir.pass_manager(module.context)
    assert not pm.enable_debug()
    passes.common.add_inliner(pm)
    passes.ttir.add_rewrite_tensor_pointer(pm)
    passes.ttir.add_convert_to_ttgpuir(pm, f"hip:{ARCH}", 2, 64, 1)
    passes.ttgpuir.add_coalesce(pm)
    passes.convert.add_scf_to_cf(pm)
    amd.passes.ttgpuir.add_to_llvmir(pm, ARCH, True)
    pm.run(module, "make_llir")
    assert (module.get_entry_func_name(), module.get_int_attr("ttg.shared")) == ("scale", 0)
    assert module.get_int_attr("absent") is None
    assert "loc(" in module.str() and "loc(" not in module.str_nodebug()
    assert "@scale(" in str(llvm.to_module(module, llvm.context()))
