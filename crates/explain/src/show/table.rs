//! Cells in columns, for the terminal or a page.

use serde::Serialize;

use crate::bytes::readable;
use crate::columns::{self, Alignment};
use crate::names::{printable, shortened};

/// No column of text is made narrower than this.
const MIN_WIDTH: usize = 12;

/// The first column keeps this width for as long as others can give way.
const GOOD_WIDTH: usize = 32;

/// Indents a table below its heading.
const INDENT: &str = "  ";

#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// For a number, what it sorts by.
    pub value: Option<i128>,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), value: None }
    }

    pub fn number(text: String, value: impl Into<i128>) -> Self {
        Self { text, value: Some(value.into()) }
    }

    pub fn bytes(bytes: impl Into<Option<u64>>) -> Self {
        let bytes = bytes.into();
        Self::number(bytes.map_or_else(|| "?".to_owned(), readable), bytes.unwrap_or(0))
    }

    /// Blank for 0.
    pub fn some_bytes(bytes: u64) -> Self {
        Self::number(if bytes == 0 { String::new() } else { readable(bytes) }, bytes)
    }

    pub fn count(count: u64) -> Self {
        Self::number(count.to_string(), count)
    }
}

#[derive(Clone, Serialize)]
pub struct Column {
    pub title: &'static str,
    pub has_numbers: bool,
    /// A terminal shows the columns that have a rank only if there is room, and leaves out the lowest first.
    rank: Option<usize>,
}

#[derive(Clone, Serialize)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// A column in which every cell is blank is left out.
    pub fn new<const COLUMNS: usize>(
        titles: [&'static str; COLUMNS],
        rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
    ) -> Self {
        let rows: Vec<Vec<Cell>> = rows.into_iter().map(Vec::from).collect();
        let column = |(index, title): (usize, &'static str)| Column {
            title,
            has_numbers: rows.iter().any(|row| row[index].value.is_some()),
            rank: None,
        };
        let mut table = Self { columns: titles.into_iter().enumerate().map(column).collect(), rows };
        for index in (0..COLUMNS).rev() {
            if table.rows.iter().all(|row| row[index].text.is_empty()) {
                table.remove_column(index);
            }
        }
        table
    }

    /// The columns of `titles` go together if there is no room, after those that were made optional before.
    pub fn with_optional(mut self, titles: &[&str]) -> Self {
        let rank = self.columns.iter().filter(|column| column.rank.is_some()).count();
        for column in self.columns.iter_mut().filter(|column| titles.contains(&column.title)) {
            column.rank = Some(rank);
        }
        self
    }

    /// Blanks each cell of the first column that repeats the one above.
    pub fn without_repeats(mut self) -> Self {
        for index in (1..self.rows.len()).rev() {
            if self.rows[index][0].text == self.rows[index - 1][0].text {
                self.rows[index][0].text.clear();
            }
        }
        self
    }

    fn remove_column(&mut self, index: usize) {
        self.columns.remove(index);
        for row in &mut self.rows {
            row.remove(index);
        }
    }

    /// The titles and then each row, in at most `max_width` characters.
    pub fn lines(mut self, max_width: usize) -> Vec<String> {
        self.drop_optional_columns(max_width);
        let mut rows = vec![Vec::new(); 1 + self.rows.len()];
        for (index, width) in self.narrowed_widths(max_width).into_iter().enumerate() {
            let mut texts = vec![self.columns[index].title.to_owned()];
            texts.extend(self.rows.iter().map(|row| printable(&row[index].text)));
            // The cells of a column are shortened together, so that they can still be told apart.
            for (row, text) in rows.iter_mut().zip(shortened(&texts, width)) {
                row.push(text);
            }
        }
        let alignment = |index: usize| if self.columns[index].has_numbers { Alignment::Right } else { Alignment::Left };
        let indented = |line: String| if line.is_empty() { line } else { format!("{INDENT}{line}") };
        columns::aligned(rows, alignment).into_iter().map(indented).collect()
    }

    /// Leaves out optional columns until the others fit, with the first one narrowed to [`GOOD_WIDTH`].
    fn drop_optional_columns(&mut self, max_width: usize) {
        while let Some(lowest) = self.columns.iter().filter_map(|column| column.rank).min() {
            let mut widths = self.widths();
            widths[0] = widths[0].min(GOOD_WIDTH);
            if total(widths.into_iter()) <= max_width {
                return;
            }
            while let Some(index) = self.columns.iter().position(|column| column.rank == Some(lowest)) {
                self.remove_column(index);
            }
        }
    }

    fn widths(&self) -> Vec<usize> {
        let width = |(index, column): (usize, &Column)| {
            self.rows.iter().map(|row| row[index].text.chars().count()).fold(column.title.len(), usize::max)
        };
        self.columns.iter().enumerate().map(width).collect()
    }

    /// The names in the first column give way, and then the widest columns of text, until all fit.
    fn narrowed_widths(&self, max_width: usize) -> Vec<usize> {
        let mut widths = self.widths();
        let excess = total(widths.iter().copied()).saturating_sub(max_width);
        if let Some(first) = widths.first_mut() {
            *first = first.saturating_sub(excess).max(GOOD_WIDTH.min(*first));
        }
        let capped = |cap: usize| {
            widths
                .iter()
                .zip(&self.columns)
                .map(move |(&width, column)| if column.has_numbers { width } else { width.min(cap) })
        };
        let widest = widths.iter().copied().max().unwrap_or(0).min(max_width);
        let cap = (MIN_WIDTH..=widest).rev().find(|&cap| total(capped(cap)) <= max_width);
        capped(cap.unwrap_or(MIN_WIDTH)).collect()
    }
}

/// The width of a line whose columns have `widths`.
fn total(widths: impl Iterator<Item = usize>) -> usize {
    let gap = usize::from(columns::GAP);
    INDENT.len() + widths.map(|width| width + gap).sum::<usize>().saturating_sub(gap)
}
