fn main() {
    smalti_opgen::build("src/gpu/gpu.ops");
    smalti_opgen::build("src/llvm/llvm.ops");
    smalti_opgen::build("src/nvgpu/nvgpu.ops");
    smalti_opgen::build("src/nvvm/nvvm.ops");
    smalti_opgen::build("src/rocdl/rocdl.ops");
}
