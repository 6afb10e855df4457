fn main() {
    smalti_opgen::build("src/gpu/gpu.ops");
}
