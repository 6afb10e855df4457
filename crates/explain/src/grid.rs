//! Draws an array whose elements each have a label and a colour, in the terminal or as SVG.

use std::fmt::Write;

/// Light enough for black text. Neighbours differ for readers who confuse red and green.
const PALETTE: [[u8; 3]; 8] = [
    [158, 202, 235],
    [253, 190, 133],
    [153, 221, 196],
    [232, 181, 214],
    [245, 236, 140],
    [190, 184, 240],
    [240, 160, 140],
    [208, 208, 208],
];

const GLYPH_WIDTH: usize = 7;
const ROW_HEIGHT: usize = 18;

/// An element.
pub struct Cell {
    /// What is written in it.
    pub label: String,
    /// Equal numbers get equal colours.
    pub colour: usize,
}

/// The last dimension goes across, and all others go down.
pub struct Grid {
    /// The lines above it.
    pub caption: Vec<String>,
    /// The cells in a row.
    pub columns: usize,
    /// Row after row.
    pub cells: Vec<Cell>,
}

impl Cell {
    fn rgb(&self) -> [u8; 3] {
        PALETTE[self.colour % PALETTE.len()]
    }
}

impl Grid {
    fn rows(&self) -> impl ExactSizeIterator<Item = &[Cell]> {
        self.cells.chunks(self.columns.max(1))
    }

    /// The characters of a row's number, and of a cell's label.
    fn widths(&self) -> (usize, usize) {
        let digits = |count: usize| count.saturating_sub(1).to_string().len();
        let label = self.cells.iter().map(|cell| cell.label.len()).max().unwrap_or(0);
        (digits(self.rows().len()), label.max(digits(self.columns)))
    }

    /// The picture for a terminal.
    pub fn text(&self, is_coloured: bool) -> String {
        let (margin, width) = self.widths();
        let mut text = format!("{}\n\n{:margin$} ", self.caption.join("\n"), "");
        text.extend((0..self.columns).map(|column| format!(" {column:>width$}")));
        for (number, row) in self.rows().enumerate() {
            let _ = write!(text, "\n{number:>margin$} ");
            text.extend(row.iter().map(|cell| match cell.rgb() {
                [red, green, blue] if is_coloured => {
                    format!("\x1b[30;48;2;{red};{green};{blue}m {:>width$}\x1b[0m", cell.label)
                }
                _ => format!(" {:>width$}", cell.label),
            }));
        }
        text + "\n"
    }

    /// The picture as an `svg` element.
    pub fn svg(&self) -> String {
        let (margin, width) = self.widths();
        let [left, step] = [margin + 2, width + 1].map(|glyphs| glyphs * GLYPH_WIDTH);
        let top = (self.caption.len() + 2) * ROW_HEIGHT;
        let caption_width = self.caption.iter().map(String::len).max().unwrap_or(0) * GLYPH_WIDTH;
        let size =
            [caption_width.max(step * self.columns) + left + GLYPH_WIDTH, top + (self.rows().len() + 1) * ROW_HEIGHT];
        let mut shapes = format!(r#"<rect width="{}" height="{}" fill="white"/>"#, size[0], size[1]);
        let mut labels = String::new();
        let mut label = |x: usize, bottom: usize, anchor: &str, text: &str| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;");
            let _ = writeln!(labels, r#"<text x="{x}" y="{}" text-anchor="{anchor}">{text}</text>"#, bottom - 5);
        };
        self.caption.iter().enumerate().for_each(|(line, text)| label(left, (line + 1) * ROW_HEIGHT, "start", text));
        (0..self.columns).for_each(|column| label(left + column * step + step / 2, top, "middle", &column.to_string()));
        for (number, row) in self.rows().enumerate() {
            let y = top + number * ROW_HEIGHT;
            label(left - GLYPH_WIDTH, y + ROW_HEIGHT, "end", &number.to_string());
            for (column, cell) in row.iter().enumerate() {
                let (x, [red, green, blue]) = (left + column * step, cell.rgb());
                let _ = writeln!(
                    shapes,
                    r#"<rect x="{x}" y="{y}" width="{step}" height="{ROW_HEIGHT}" fill="rgb({red},{green},{blue})" stroke="white"/>"#
                );
                label(x + step / 2, y + ROW_HEIGHT, "middle", &cell.label);
            }
        }
        let [width, height] = size;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"monospace\" \
             font-size=\"11\">\n{shapes}{labels}</svg>\n"
        )
    }
}
