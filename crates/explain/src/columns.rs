//! Text in columns, for all tables that the command prints.

pub use comfy_table::CellAlignment as Alignment;
use comfy_table::{Table, presets};

/// The spaces between two columns.
pub(crate) const GAP: u16 = 2;

/// A line for each of `rows`, without spaces at its end. A row may lack its last cells.
pub fn aligned(rows: impl IntoIterator<Item = Vec<String>>, alignment_of: impl Fn(usize) -> Alignment) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, GAP)).set_cell_alignment(alignment_of(index));
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_and_number(rows: &[&[&str]]) -> Vec<String> {
        let rows = rows.iter().map(|row| row.iter().map(|&cell| cell.to_owned()).collect());
        aligned(rows, |column| if column == 0 { Alignment::Left } else { Alignment::Right })
    }

    #[test]
    fn a_row_may_be_short() {
        assert_eq!(name_and_number(&[&["Name", "Size"], &["x", "1"], &["y"]]), ["Name  Size", "x        1", "y"]);
    }

    #[test]
    fn a_wide_character_takes_two_columns() {
        assert_eq!(name_and_number(&[&["重み", "1"], &["bias", "2"]]), ["重み  1", "bias  2"]);
    }
}
