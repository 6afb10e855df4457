//! Cells in columns, for the terminal or a page.

use serde::Serialize;

use crate::bytes::readable;
use crate::names::{printable, shortened};

/// No column of text is made narrower than this.
const MIN_WIDTH: usize = 12;

/// The first column keeps this width for as long as others can give way.
const GOOD_WIDTH: usize = 32;

const GAP: &str = "  ";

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
        let is_cramped = |table: &Self| {
            let widths = table.widths().into_iter().enumerate();
            total(widths.map(|(index, width)| if index == 0 { width.min(GOOD_WIDTH) } else { width })) > max_width
        };
        while let Some(lowest) = self.columns.iter().filter_map(|column| column.rank).min()
            && is_cramped(&self)
        {
            while let Some(index) = self.columns.iter().position(|column| column.rank == Some(lowest)) {
                self.remove_column(index);
            }
        }
        let widths = self.narrowed_widths(max_width);
        let mut lines = vec![String::new(); 1 + self.rows.len()];
        for (index, (column, max_width)) in self.columns.iter().zip(widths).enumerate() {
            let cells = self.rows.iter().map(|row| printable(&row[index].text));
            let texts = shortened(&[column.title.to_owned()].into_iter().chain(cells).collect::<Vec<_>>(), max_width);
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
            for (line, text) in lines.iter_mut().zip(texts) {
                let padding = " ".repeat(width - text.chars().count());
                line.extend(if column.has_numbers { [GAP, &padding, &text] } else { [GAP, &text, &padding] });
            }
        }
        lines.iter().map(|line| line.trim_end().to_owned()).collect()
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

fn total(widths: impl Iterator<Item = usize>) -> usize {
    widths.map(|width| width + GAP.len()).sum()
}
