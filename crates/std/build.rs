fn main() {
    smalti_opgen::build("src/arith/arith.ops");
    smalti_opgen::build("src/cf/cf.ops");
    smalti_opgen::build("src/func/func.ops");
    smalti_opgen::build("src/math/math.ops");
    smalti_opgen::build("src/scf/scf.ops");
    smalti_opgen::build("src/ub/ub.ops");
    smalti_opgen::build("src/memref/memref.ops");
    smalti_opgen::build("src/vector/vector.ops");
    smalti_opgen::build("src/complex/complex.ops");
    smalti_opgen::build("src/shape/shape.ops");
    smalti_opgen::build("src/tensor/tensor.ops");
}
