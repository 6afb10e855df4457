fn main() {
    smalti_opgen::build("src/tt/tt.ops");
    smalti_opgen::build("src/ttg/ttg.ops");
    smalti_opgen::build("src/amdg/amdg.ops");
}
