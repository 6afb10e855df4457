//! Cells in columns, for the terminal or a page.

use std::fmt;

use crate::bytes::readable;

pub enum Cell {
    Text(String),
    /// As shown, and what it sorts by.
    Number(String, u64),
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self::Text(text.to_string())
    }

    pub fn bytes(bytes: impl Into<Option<u64>>) -> Self {
        let bytes = bytes.into();
        Self::Number(bytes.map_or_else(|| "?".to_owned(), readable), bytes.unwrap_or(0))
    }

    pub fn count(count: u64) -> Self {
        Self::Number(count.to_string(), count)
    }

    pub fn shown(&self) -> &str {
        let (Self::Text(text) | Self::Number(text, _)) = self;
        text
    }
}

pub struct Table {
    pub titles: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new<const COLUMNS: usize>(
        titles: [&'static str; COLUMNS],
        rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
    ) -> Self {
        Self { titles: titles.into(), rows: rows.into_iter().map(Vec::from).collect() }
    }

    pub fn has_numbers(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Number(..)))
    }
}

/// Text from the program loses the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = self.rows.iter().map(|row| row.iter().map(Cell::shown).collect());
        let rows: Vec<Vec<&str>> = std::iter::once(self.titles.clone()).chain(body).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let columns: Vec<_> = (0..self.titles.len()).map(|column| (width(column), self.has_numbers(column))).collect();
        for row in &rows {
            let padded = row.iter().zip(&columns).map(|(cell, &(width, is_number))| {
                let (cell, padding) = (printable(cell), " ".repeat(width - cell.chars().count()));
                if is_number { format!("  {padding}{cell}") } else { format!("  {cell}{padding}") }
            });
            writeln!(f, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
