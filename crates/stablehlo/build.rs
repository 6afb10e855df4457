fn main() {
    smalti_opgen::build("src/stablehlo/stablehlo.ops");
    smalti_opgen::build("src/chlo/chlo.ops");
    smalti_opgen::build("src/quant/quant.ops");
}
