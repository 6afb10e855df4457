//! Rewrites the assembly that Triton 3.9.0 prints, which is that of LLVM 24, for LLVM 22. Lines keep their numbers, and
//! instructions their sizes.

use crate::TARGET_TRIPLE;

const TARGET_DIRECTIVE: &str = ".amdgcn_target";

/// Directives that LLVM 22 lacks. They serve a debugger, and the prefetch of instructions.
const DROPPED: [&str; 2] = [".cfi_llvm_", ".amdhsa_inst_pref_size"];

/// The instructions that gfx1201 can pair, by their numbers.
const PAIRED: [&str; 19] = [
    "fmac_f32",
    "fmaak_f32",
    "fmamk_f32",
    "mul_f32",
    "add_f32",
    "sub_f32",
    "subrev_f32",
    "mul_dx9_zero_f32",
    "mov_b32",
    "cndmask_b32",
    "max_num_f32",
    "min_num_f32",
    "dot2acc_f32_f16",
    "dot2acc_f32_bf16",
    "",
    "",
    "add_nc_u32",
    "lshlrev_b32",
    "and_b32",
];

/// The target ID that the directive `.amdgcn_target` of `assembly` names, such as `gfx942:xnack-`.
pub fn target_of_assembly(assembly: &str) -> Option<&str> {
    let quoted = quoted_target(assembly)?;
    Some(&quoted[quoted.find("gfx")?..])
}

fn quoted_target(assembly: &str) -> Option<&str> {
    assembly.lines().find_map(|line| line.trim_start().strip_prefix(TARGET_DIRECTIVE))?.split('"').nth(1)
}

/// `assembly` in the older spellings, if it has a triple of the newer kind.
pub fn downgrade(assembly: &str) -> Option<String> {
    quoted_target(assembly).filter(|target| target.starts_with("amdgpu"))?;
    let target = target_of_assembly(assembly)?;
    let rewrite = |line: &str| match line.trim_start() {
        statement if statement.starts_with(TARGET_DIRECTIVE) => {
            format!("{TARGET_DIRECTIVE} \"{TARGET_TRIPLE}--{target}\"\n")
        }
        statement if DROPPED.iter().any(|directive| statement.starts_with(directive)) => "\n".to_owned(),
        statement => encode_pair(statement).unwrap_or_else(|| line.to_owned()) + "\n",
    };
    Some(assembly.lines().map(rewrite).collect())
}

/// One instruction of a pair, as the fields of its encoding.
struct Half {
    opcode: u32,
    result: u32,
    sources: [u32; 2],
    literal: Option<u32>,
}

/// The numbers of operands: a literal in the next word, and the first vector register.
const LITERAL: u32 = 255;
const VECTORS: u32 = 256;

impl Half {
    fn parse(text: &str) -> Option<Self> {
        let (name, operands) = text.trim().strip_prefix("v_dual_")?.split_once(' ')?;
        let mut operands: Vec<&str> = operands.split(',').map(str::trim).collect();
        let literal = operands.iter().find_map(|operand| u32::from_str_radix(operand.strip_prefix("0x")?, 16).ok());
        // This factor is always the literal, and has no field.
        if name == "fmamk_f32" && operands.len() == 4 {
            operands.remove(2);
        }
        let vector = |index: usize| operand_number(operands.get(index)?)?.checked_sub(VECTORS);
        Some(Self {
            opcode: PAIRED.iter().position(|&known| known == name)? as u32,
            result: vector(0)?,
            sources: [operand_number(operands.get(1)?)?, if name == "mov_b32" { 0 } else { vector(2)? }],
            literal,
        })
    }
}

fn operand_number(operand: &str) -> Option<u32> {
    const FLOATS: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
    let numbered =
        |prefix: &str, first: u32| Some(first + u32::from(operand.strip_prefix(prefix)?.parse::<u8>().ok()?));
    match (operand, operand.parse::<i32>()) {
        (_, Ok(value @ 0..=64)) => Some(128 + value as u32),
        (_, Ok(value @ -16..0)) => Some(192 + value.unsigned_abs()),
        ("vcc_lo", _) => Some(106),
        ("vcc_hi", _) => Some(107),
        _ if operand.starts_with("0x") => Some(LITERAL),
        _ => FLOATS.iter().position(|&float| float == operand).map(|index| 240 + index as u32),
    }
    .or_else(|| numbered("v", VECTORS).or(numbered("s", 0)).or(numbered("ttmp", 108)))
}

/// The words of a pair whose instructions read the same register. gfx1201 allows that, and LLVM 22 does not.
fn encode_pair(statement: &str) -> Option<String> {
    let (x, y) = statement.split(';').next()?.split_once("::")?;
    let x = Half::parse(x)?;
    let y = Half::parse(y)?;
    let shares_register = x.sources[0] == y.sources[0] || x.sources[1] == y.sources[1];
    // The first opcode has four bits, and the low bit of the second result is the opposite of the first's.
    let has_encoding = x.opcode < 16 && x.result % 2 != y.result % 2;
    if !shares_register || !has_encoding {
        return None;
    }
    let low = 0b11_0010 << 26 | x.opcode << 22 | y.opcode << 17 | x.sources[1] << 9 | x.sources[0];
    let high = x.result << 24 | (y.result >> 1) << 17 | y.sources[1] << 9 | y.sources[0];
    let words: Vec<String> =
        [low, high].into_iter().chain(x.literal.or(y.literal)).map(|word| format!("{word:#x}")).collect();
    Some(format!(".long {}", words.join(", ")))
}
