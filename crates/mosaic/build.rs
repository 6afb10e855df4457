fn main() {
    smalti_opgen::build("src/dialect/mosaic_gpu.ops");
}
