fn main() {
    smalti_opgen::build("src/vhlo/vhlo.ops");
}
