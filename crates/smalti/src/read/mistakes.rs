//! Telling what a file is that people take for MLIR, and how to get the right one.

use smalti_ir::{Error, ErrorKind, Position, Result, ensure};

const SAVE_JAX: &str = "save jax.jit(f).lower(...).as_text(debug_info=True)";
const SAVE_TRITON: &str = "for a Triton kernel, save its asm[\"ttir\"]";
const DUMP_HEADER: &str = "// -----// IR Dump ";

/// What `bytes` are, and the way out.
fn other_format(bytes: &[u8]) -> Option<(&'static str, String)> {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(1 << 16)]);
    let has_line =
        |starts: &[&str]| text.lines().any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)));
    let either = || format!("{SAVE_JAX}; {SAVE_TRITON}");
    let is_binary = text.contains(|c: char| c.is_control() && !c.is_whitespace());
    Some(match bytes {
        [0x7F, b'E', b'L', b'F', ..] => ("a compiled object", SAVE_TRITON.to_owned()),
        [b'B', b'C', 0xC0, 0xDE, ..] => ("LLVM bitcode", SAVE_TRITON.to_owned()),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => ("a numpy array", either()),
        [b'P', b'K', 3, 4, ..] | [0x28, 0xB5, 0x2F, 0xFD, ..] | [0xFD, b'7', b'z', ..] | [b'B', b'Z', b'h', ..] => {
            ("an archive", "unpack it first; only gzip is read as it is".to_owned())
        }
        // The first field of XLA's messages is a name or a module.
        [0x0A, ..] if is_binary => ("a protobuf, such as XLA's HLO", format!("{SAVE_JAX}, before compile()")),
        [b'M', b'L', ..] if is_binary => ("bytecode that a redirect has spoilt as text", "write it with -o".to_owned()),
        _ if is_binary => {
            let as_text = "if it is text, such as UTF-16 without a byte order mark, save it as UTF-8";
            ("a binary file that is no MLIR bytecode", format!("{as_text}; else {}", either()))
        }
        _ if has_line(&["HloModule ", "ENTRY "]) => ("XLA's HLO text", format!("{SAVE_JAX}, before compile()")),
        _ if has_line(&["{ lambda "]) => ("a jaxpr", SAVE_JAX.to_owned()),
        _ if has_line(&["import ", "from ", "def ", "@triton.", "@jax."]) => {
            ("Python source", format!("run it, and {}", either()))
        }
        _ if has_line(&["target triple", "define ", "; ModuleID"]) => {
            ("LLVM IR", format!("`smalti run` takes it in a .ll file; {SAVE_TRITON}"))
        }
        _ if has_line(&[".amdgcn_target"]) => ("AMDGCN assembly", "`smalti asm` takes it".to_owned()),
        _ if has_line(&[".version "]) => ("NVIDIA's PTX", SAVE_TRITON.to_owned()),
        _ => return None,
    })
}

/// `error`, which the parser gave for `bytes`, or a better one.
pub fn explain(error: Error, bytes: &[u8], file: &str) -> Error {
    let start = Position { file: file.to_owned(), line: 1, column: 1 };
    let may_be_other = error.position() == Some(&start) || !has_signs_of_mlir(bytes);
    if may_be_other && let Some((what, advice)) = other_format(bytes) {
        let error = Error::new(format!("this is {what}, not MLIR")).of_kind(ErrorKind::Syntax);
        return error.at(start).with_note(Error::new(advice));
    }
    let ErrorKind::UnknownDialect(dialect) = error.kind() else { return error };
    let advice = match dialect.as_str() {
        "ttng" | "triton_nvidia_gpu" | "nvws" => format!("this IR is for an NVIDIA GPU: {SAVE_TRITON}"),
        "mhlo" => "lower to StableHLO, which is what as_text() gives with no argument".to_owned(),
        _ => return error,
    };
    error.with_note(Error::new(advice))
}

fn has_signs_of_mlir(bytes: &[u8]) -> bool {
    let signs = ["func.func ", "tt.func ", "\"builtin.module\"", "module {", "module @", "module attributes"];
    signs.iter().any(|sign| memchr::memmem::find(bytes, sign.as_bytes()).is_some())
}

/// Several dumps of one program would otherwise be read as one larger program.
pub fn check_is_one_dump(bytes: &[u8]) -> Result<()> {
    let dumps = memchr::memmem::find_iter(bytes, DUMP_HEADER).count();
    ensure!(dumps < 2, "this file has {dumps} dumps: cut one out, or give `smalti opt` --split-input-file");
    Ok(())
}
