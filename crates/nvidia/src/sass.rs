//! The control codes of machine instructions, by which the compiler schedules them.
//!
//! An instruction has 128 bits, and `nvdisasm -hex` shows them in comments: the low word behind the instruction, and
//! the high word on a line of its own. The control code is in bits 41 to 57 of the high word.

/// Puts `wait:read:write:yield:stall` before each instruction of a `listing`, in place of its encoding.
///
/// `wait` names the scoreboards that the instruction waits for. `read` and `write` are those that it holds until its
/// operands are read and its result is written. `stall` is the cycles until the next instruction may start.
pub fn with_control_codes(listing: &str) -> String {
    let mut text = String::new();
    let mut lines = listing.lines().peekable();
    while let Some(line) = lines.next() {
        let high_word = lines.peek().copied().and_then(encoding);
        match line.rsplit_once(';').zip(high_word) {
            Some(((instruction, _), high_word)) => {
                lines.next();
                text += &format!("{}{instruction};\n", control_code(high_word));
            }
            None => text += &format!("{line}\n"),
        }
    }
    text
}

/// The word on a line that has nothing else.
fn encoding(line: &str) -> Option<u64> {
    let digits = line.trim().strip_prefix("/* 0x")?.strip_suffix(" */")?;
    u64::from_str_radix(digits, 16).ok()
}

fn control_code(high_word: u64) -> String {
    const NO_SCOREBOARD: u64 = 7;
    let field = |first: u32, bits: u32| (high_word >> first) & ((1 << bits) - 1);
    let scoreboard = |first: u32| match field(first, 3) {
        NO_SCOREBOARD => "-".to_owned(),
        number => number.to_string(),
    };
    let awaited: String = (0..6).filter(|number| field(52 + number, 1) == 1).map(|number| number.to_string()).collect();
    let wait = if awaited.is_empty() { "-" } else { &awaited };
    let yields = if field(45, 1) == 1 { 'Y' } else { '-' };
    format!("{wait:>6}:{}:{}:{yields}:{:02}", scoreboard(49), scoreboard(46), field(41, 4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_of_a_control_code_is_shown() {
        let high_word: u64 = (0b000101 << 52) | (7 << 49) | (2 << 46) | (1 << 45) | (13 << 41);
        let listing = format!(".text:\n  NOP ; /* 0x0000000000007918 */\n      /* {high_word:#018x} */\n.L_x_0:\n");
        assert_eq!(with_control_codes(&listing), ".text:\n    02:-:2:Y:13  NOP ;\n.L_x_0:\n");
    }
}
