//! Large constants and resources stay in the bytecode that they were read from, and are written from there.

use smalti::bytecode::{self, WriteOptions};
use smalti::ir::{AttrKind, Bytes, ParseOptions};
use smalti::{Ir, Op, portable};

const BYTES: usize = 200_000;

fn program(with_resource: bool) -> String {
    let digits = |step: usize| (0..BYTES).map(|index| format!("{:02X}", index * step % 251)).collect::<String>();
    let ty = format!("tensor<{BYTES}xui8>");
    let second = if with_resource { "dense_resource<blob>".to_owned() } else { format!("dense<\"0x{}\">", digits(3)) };
    let resources = format!("{{-# dialect_resources: {{ builtin: {{ blob: \"0x40000000{}\" }} }} #-}}", digits(5));
    format!(
        "func.func @main() -> ({ty}, {ty}) {{
           %first = stablehlo.constant dense<\"0x{}\"> : {ty}
           %second = stablehlo.constant {second} : {ty}
           return %first, %second : {ty}, {ty}
         }}
         {}",
        digits(7),
        if with_resource { &resources } else { "" }
    )
}

fn parsed(text: &str) -> (Ir, Op) {
    let mut ir = Ir::new(&smalti::context());
    let module = ir.parse(text).unwrap();
    (ir, module)
}

/// Reads `file`, and checks that both constants lie in it.
fn read_shared(file: Vec<u8>) -> (Ir, Op) {
    let file = Bytes::from(file);
    let mut ir = Ir::new(&smalti::context());
    ir.share_input(file.clone());
    let module = smalti::read(&mut ir, &file, &ParseOptions::default()).unwrap();
    let constants = module.walk(&ir).filter_map(|op| op.attr(&ir, "value"));
    let is_in_file = constants.map(|constant| match constant.kind(&ir) {
        AttrKind::Dense { data, .. } => file.as_ptr_range().contains(&data.as_ptr()),
        AttrKind::Resource { name, .. } => file.as_ptr_range().contains(&ir.resource(name).unwrap().data().as_ptr()),
        _ => false,
    });
    assert_eq!(is_in_file.collect::<Vec<_>>(), [true, true]);
    (ir, module)
}

#[test]
fn bytecode_keeps_its_constants_and_is_written_back_the_same() {
    let (ir, module) = parsed(&program(true));
    let file = bytecode::write(&ir, module, &WriteOptions::default()).unwrap();
    let (shared, copy) = read_shared(file.clone());
    assert!(shared.display(copy).to_string() == ir.display(module).to_string());

    let mut streamed = Vec::new();
    bytecode::encode(&shared, copy, &WriteOptions::default()).unwrap().write_to(&mut streamed).unwrap();
    assert!(streamed == file);
}

#[test]
fn an_artifact_keeps_its_constants() {
    let (mut ir, module) = parsed(&program(false));
    let (shared, copy) = read_shared(portable::serialize(&mut ir, module, portable::Version::CURRENT).unwrap());
    assert!(shared.display(copy).to_string() == ir.display(module).to_string());
}

#[test]
fn the_digits_of_a_constant_are_written_in_pieces() {
    struct Pieces(Vec<Vec<u8>>);

    impl std::io::Write for Pieces {
        fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
            self.0.push(piece.to_vec());
            Ok(piece.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let (ir, module) = parsed(&program(true));
    let mut pieces = Pieces(Vec::new());
    ir.display(module).write_to(&mut pieces).unwrap();
    assert!(pieces.0.iter().all(|piece| piece.len() < BYTES));
    assert!(pieces.0.concat() == ir.display(module).to_string().into_bytes());
}
