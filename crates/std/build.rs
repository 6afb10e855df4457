fn main() {
    smalti_opgen::build("src/arith/arith.ops");
    smalti_opgen::build("src/func/func.ops");
    smalti_opgen::build("src/math/math.ops");
    smalti_opgen::build("src/ub/ub.ops");
}
