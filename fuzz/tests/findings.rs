//! Valid modules that once did not read back from their text or their bytecode.

#[test]
fn each_reads_back() {
    let target = smalti_fuzz::target("text");
    let mut failures = Vec::new();
    for case in include_str!("findings.mlir").split("// -----\n") {
        match target.try_check(case.as_bytes()) {
            Ok(true) => {}
            Ok(false) => failures.push(format!("this is no valid module\n{case}")),
            Err(finding) => failures.push(format!("{finding}\n{case}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
