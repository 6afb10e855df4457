fn main() {
    smalti_opgen::build("src/builtin/builtin.ops");
}
