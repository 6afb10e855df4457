//! Generates the tables, views and builders of the sdy dialect.

fn main() {
    smalti_opgen::build("src/dialect/sdy.ops");
}
