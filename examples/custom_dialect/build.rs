fn main() {
    smalti_opgen::build("src/demo.ops");
}
