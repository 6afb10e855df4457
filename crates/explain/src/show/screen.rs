//! Fits the sections of a report on a screen.
//!
//! Every section has its heading. The lines that are left are dealt out in rounds, in which each section takes a few
//! more of its items, so that a long one cannot crowd out the others. A last line says what a section leaves out.

use super::table::Table;
use crate::names::printable;

#[derive(Clone, Copy)]
pub struct Screen {
    pub columns: usize,
    pub lines: usize,
}

impl Screen {
    pub const USUAL: Self = Self { columns: 120, lines: 70 };
    pub const UNLIMITED: Self = Self { columns: usize::MAX, lines: usize::MAX };

    /// `text` in lines, of which the first begins with `lead` and the others with `indent` spaces.
    pub fn wrap(self, lead: &str, indent: usize, text: &str) -> Vec<String> {
        let indent = " ".repeat(indent);
        let options = textwrap::Options::new(self.columns).initial_indent(lead).subsequent_indent(&indent);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
    }

    pub fn show(self, mut sections: Vec<Section<'_>>) -> String {
        sections.retain(|section| section.body.len() > 0);
        let counts = self.deal(&sections);
        let lines = sections.into_iter().zip(counts).flat_map(|(section, count)| section.lines(count, self));
        lines.map(|line| line + "\n").collect()
    }

    /// How many items each section shows.
    fn deal(self, sections: &[Section<'_>]) -> Vec<usize> {
        if self.lines == Self::UNLIMITED.lines {
            return sections.iter().map(|section| section.body.len()).collect();
        }
        let mut counts = vec![0; sections.len()];
        let fits = |counts: &[usize]| {
            sections.iter().zip(counts).map(|(section, &count)| section.height(count)).sum::<usize>() <= self.lines
        };
        loop {
            let before = counts.clone();
            for (index, section) in sections.iter().enumerate() {
                let now = counts[index];
                // The last item may take the place of the line that would stand for it.
                for count in (now..=section.body.len().min(now + section.share)).rev() {
                    counts[index] = count;
                    if fits(&counts) {
                        break;
                    }
                }
            }
            if counts == before {
                return counts;
            }
        }
    }
}

pub enum Body {
    Table(Table),
    /// The lines of each item.
    Blocks(Vec<Vec<String>>),
}

impl Body {
    fn len(&self) -> usize {
        match self {
            Self::Table(table) => table.rows.len(),
            Self::Blocks(blocks) => blocks.len(),
        }
    }
}

pub struct Section<'a> {
    /// The lines above the body.
    pub heading: Vec<String>,
    pub body: Body,
    /// The lines below it.
    pub footnotes: Vec<String>,
    /// How many items it takes in each round.
    pub share: usize,
    /// What to say of the items from that position on, beyond their number.
    pub describe_rest: Box<dyn Fn(usize) -> String + 'a>,
}

impl Section<'_> {
    pub fn new(heading: Vec<String>, body: Body, share: usize) -> Self {
        Self { heading, body, footnotes: Vec::new(), share, describe_rest: Box::new(|_| String::new()) }
    }

    fn height(&self, count: usize) -> usize {
        let body = match &self.body {
            Body::Table(_) => 1 + count,
            Body::Blocks(blocks) => blocks[..count].iter().map(Vec::len).sum(),
        };
        self.heading.len() + body + usize::from(count < self.body.len()) + self.footnotes.len()
    }

    fn lines(self, count: usize, screen: Screen) -> Vec<String> {
        let left_out = self.body.len() - count;
        let mut lines = self.heading;
        match self.body {
            Body::Table(mut table) => {
                table.rows.truncate(count);
                lines.extend(table.lines(screen.columns));
            }
            Body::Blocks(blocks) => lines.extend(blocks.into_iter().take(count).flatten()),
        }
        if left_out > 0 {
            lines.push(format!("  and {left_out} more{}, which --all shows", (self.describe_rest)(count)));
        }
        lines.extend(self.footnotes);
        lines
    }
}
