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
        let (mut outline, mut open) = (Self::default(), None::<Body<'a>>);
        let (mut lines, mut offset) = (text.split_inclusive('\n').zip(1..), 0);
        while let Some((mut source, line)) = lines.next() {
            let start = offset;
            offset += source.len();
            // The cases of a switch go on to its closing bracket.
            while source.trim_start().starts_with("switch ")
                && !source.rsplit('\n').take(2).any(|last| last.contains(']'))
            {
                let Some((next, _)) = lines.next() else { break };
                offset += next.len();
                source = &text[start..offset];
            }
            let statement = Statement { line, tokens: Cursor::new(source) };
            match &mut open {
                _ if statement.tokens.peek() == "}" => outline.functions.extend(open.take()),
                Some(body) => body.add(statement),
                None => open = outline.add(statement, source),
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
                let name = std::iter::repeat_with(|| tokens.take())
                    .find(|token| token.is_empty() || token.starts_with('@'))?;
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
