fn main() {
    smalti_opgen::build("src/func/func.ops");
}
