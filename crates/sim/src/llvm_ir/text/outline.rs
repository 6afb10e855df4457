//! A module cut into its types, variables, functions and blocks, whose statements are not yet understood.

use hashbrown::HashMap;

use super::Cursor;

#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub line: u32,
    pub tokens: Cursor<'a>,
}

pub struct Block<'a> {
    /// The label, without `%`. That of an entry block may be empty.
    pub label: &'a str,
    pub statements: Vec<Statement<'a>>,
}

/// A function that is defined.
pub struct Body<'a> {
    /// The name, with `@`.
    pub name: &'a str,
    pub header: Statement<'a>,
    pub blocks: Vec<Block<'a>>,
}

#[derive(Default)]
pub struct Outline<'a> {
    /// What each named type stands for.
    pub types: HashMap<&'a str, Cursor<'a>>,
    pub variables: Vec<Statement<'a>>,
    pub functions: Vec<Body<'a>>,
    /// The text of each group of attributes, by its name, such as `#0`.
    pub attributes: HashMap<&'a str, &'a str>,
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let mut outline = Self::default();
        // The function whose closing brace has not come yet.
        let mut open: Option<Body<'a>> = None;
        let mut lines = text.split_inclusive('\n').zip(1..);
        let mut end = 0;
        while let Some((first, line)) = lines.next() {
            let start = end;
            end += first.len();
            // A switch is the one statement of several lines. Its cases go on to its closing bracket.
            if first.trim_start().starts_with("switch ") && !first.contains(']') {
                for (next, _) in lines.by_ref() {
                    end += next.len();
                    if next.contains(']') {
                        break;
                    }
                }
            }
            let source = &text[start..end];
            let statement = Statement { line, tokens: Cursor::new(source) };
            if statement.tokens.peek() == "}" {
                outline.functions.extend(open.take());
            } else if let Some(body) = &mut open {
                body.add(statement);
            } else {
                open = outline.add(statement, source);
            }
        }
        outline.functions.extend(open);
        outline
    }

    /// Takes a statement outside functions, and gives the function that it opens.
    fn add(&mut self, statement: Statement<'a>, source: &'a str) -> Option<Body<'a>> {
        let mut tokens = statement.tokens;
        match tokens.take() {
            "define" => {
                let name = tokens.first_with_prefix('@').unwrap_or_default();
                return Some(Body { name, header: statement, blocks: Vec::new() });
            }
            "attributes" => _ = self.attributes.insert(tokens.take(), source),
            name if name.starts_with('%') => _ = self.types.insert(name, tokens.after("type")?),
            name if name.starts_with('@') => self.variables.push(statement),
            _ => {}
        }
        None
    }
}

impl<'a> Body<'a> {
    fn add(&mut self, statement: Statement<'a>) {
        let mut tokens = statement.tokens;
        let first = tokens.take();
        if tokens.peek() == ":" {
            self.blocks.push(Block { label: first, statements: Vec::new() });
        } else if !first.is_empty() && !first.starts_with("#dbg") {
            match self.blocks.last_mut() {
                Some(block) => block.statements.push(statement),
                None => self.blocks.push(Block { label: "", statements: vec![statement] }),
            }
        }
    }
}
