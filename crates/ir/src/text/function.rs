//! The syntax that function-like ops share: `private @name(%x: type {attrs}) -> (type {attrs}) attributes {...} {...}`.

use super::lexer::Tok;
use super::parse_region::Argument;
use super::parser::{Delimiter, Parser};
use super::print_op::RegionStyle;
use super::printer::Printer;
use crate::function::{self, Function, dict_list};
use crate::{Context, Dict, Op, OpState, Result, Type, symbols};

/// The arguments and results of a function, as its text gives them.
#[derive(Clone, Default, Debug)]
#[non_exhaustive]
pub struct Signature {
    /// The arguments, if they are named.
    pub arguments: Vec<Argument>,
    /// The type and attributes of each argument.
    pub inputs: Vec<(Type, Dict)>,
    /// The type and attributes of each result.
    pub outputs: Vec<(Type, Dict)>,
    /// Whether the arguments end with `...`.
    pub is_variadic: bool,
}

impl Signature {
    /// The builtin function type of these arguments and results.
    pub fn function_type(&self, cx: &Context) -> Type {
        let types = |list: &[(Type, Dict)]| list.iter().map(|item| item.0).collect::<Vec<_>>();
        cx.function_type(&types(&self.inputs), &types(&self.outputs))
    }

    /// Stores the attributes of the arguments and results in `state`, where there are any.
    pub fn store_attrs(&self, cx: &Context, state: &mut OpState) {
        for (name, list) in [(function::ARGUMENT_ATTRS, &self.inputs), (function::RESULT_ATTRS, &self.outputs)] {
            if let Some(attrs) = dict_list(cx, list.iter().map(|item| item.1)) {
                state.set_attr(cx, name, attrs);
            }
        }
    }
}

impl Parser<'_> {
    /// Reads `(arguments) -> results`.
    pub fn signature(&mut self, allows_variadic: bool) -> Result<Signature> {
        let mut signature = Signature::default();
        self.list(Delimiter::Paren, |parser| parser.signature_input(&mut signature, allows_variadic))?;
        if self.eat(Tok::Arrow) {
            signature.outputs = match self.peek() {
                Tok::LParen => self.collect(Delimiter::Paren, |parser| Ok((parser.ty()?, parser.optional_dict()?)))?,
                _ => vec![(self.ty()?, Dict::EMPTY)],
            };
        }
        Ok(signature)
    }

    fn signature_input(&mut self, signature: &mut Signature, allows_variadic: bool) -> Result<()> {
        if signature.is_variadic {
            return Err(self.error("'...' must be the last argument"));
        }
        if allows_variadic && self.eat(Tok::Ellipsis) {
            signature.is_variadic = true;
            return Ok(());
        }
        let is_named = self.peek() == Tok::Value;
        if !signature.inputs.is_empty() && is_named == signature.arguments.is_empty() {
            return Err(self.error("either all arguments have names, or none"));
        }
        if is_named {
            let argument = self.argument_with_attrs()?;
            signature.arguments.push(argument);
            signature.inputs.push((argument.ty, argument.attrs));
        } else {
            signature.inputs.push((self.ty()?, self.optional_dict()?));
            self.optional_loc()?;
        }
        Ok(())
    }

    /// Reads `public`, `private` or `nested` into `state`, if one is next.
    pub fn optional_visibility(&mut self, state: &mut OpState) {
        if let Some(keyword) = self.peek_keyword().filter(|keyword| symbols::VISIBILITIES.contains(keyword)) {
            state.set_attr(self.cx, symbols::VISIBILITY, self.cx.string(keyword));
            self.advance();
        }
    }

    /// Reads all that follows the name of a function op.
    pub fn function(&mut self, state: &mut OpState) -> Result<()> {
        self.optional_visibility(state);
        state.set_attr(self.cx, symbols::NAME, self.symbol_name()?);
        let signature = self.signature(false)?;
        state.set_attr(self.cx, function::TYPE, self.cx.type_attr(signature.function_type(self.cx)));
        signature.store_attrs(self.cx, state);
        let start = self.offset();
        self.attr_dict_with_keyword(state)?;
        let mut names = state.attributes.iter().map(|entry| entry.name.as_str(self.cx));
        if let Some(name) = names.find(|name| [symbols::VISIBILITY, symbols::NAME, function::TYPE].contains(name)) {
            return Err(
                self.error_at(start, format!("'{name}' follows from the signature, and cannot be an attribute too"))
            );
        }
        self.function_body(state, &signature.arguments)
    }

    /// Reads the body of a function into `state`, which gets an empty region if none is next.
    pub fn function_body(&mut self, state: &mut OpState, arguments: &[Argument]) -> Result<()> {
        let start = self.offset();
        let has_body = self.peek() == Tok::LBrace;
        let body = if has_body { self.region(arguments)? } else { self.empty_region() };
        if has_body && body.is_empty(self) {
            return Err(self.error_at(start, "the body of a function cannot be empty"));
        }
        state.regions.push(body);
        Ok(())
    }
}

impl Printer<'_> {
    /// Writes `(arguments) -> results` for a function op with these types.
    pub fn signature(&mut self, function: Function, inputs: &[Type], is_variadic: bool, outputs: &[Type]) {
        let ir = self.ir;
        let arguments = function.arguments(ir);
        self.write("(");
        self.list(inputs.iter().enumerate(), |printer, (index, &ty)| match arguments.get(index) {
            Some(&argument) => printer.argument_with_attrs(argument, function.argument_attrs(ir, index)),
            None => printer.type_with_attrs(ty, function.argument_attrs(ir, index)),
        });
        if is_variadic {
            self.write(if inputs.is_empty() { "..." } else { ", ..." });
        }
        self.write(")");
        if let [only] = *outputs
            && only.as_function(ir).is_none()
            && function.result_attrs(ir, 0).is_empty()
        {
            self.optional_arrow_types([only]);
        } else if !outputs.is_empty() {
            self.write(" -> (");
            self.list(outputs.iter().enumerate(), |printer, (index, &ty)| {
                printer.type_with_attrs(ty, function.result_attrs(ir, index))
            });
            self.write(")");
        }
    }

    fn type_with_attrs(&mut self, ty: Type, attrs: Dict) {
        self.ty(ty);
        self.optional_dict(attrs);
    }

    /// Writes all that follows the name of a function op.
    pub fn function(&mut self, op: Op) {
        let ir = self.ir;
        let Some(function) = Function::of(ir, op) else { return self.generic_op_body(op) };
        self.write(" ");
        if let Some(visibility) = op.attr(ir, symbols::VISIBILITY).and_then(|attr| attr.as_str(ir)) {
            write!(self, "{visibility} ");
        }
        self.symbol_name(function.name(ir));
        self.signature(function, function.inputs(ir), false, function.outputs(ir));
        self.function_attrs(
            op,
            &[symbols::NAME, symbols::VISIBILITY, function::TYPE, function::ARGUMENT_ATTRS, function::RESULT_ATTRS],
        );
        self.function_body(function);
    }

    /// Writes ` attributes {...}` without those in `elided`. For functions, MLIR puts the inherent ones last.
    pub fn function_attrs(&mut self, op: Op, elided: &[&str]) {
        let ir = self.ir;
        let discardable = op.discardable_attrs(ir).entries(ir).iter().map(|entry| (entry.name.bytes(ir), entry.value));
        let inherent = op
            .def(ir)
            .attrs
            .iter()
            .zip(op.properties(ir))
            .filter_map(|(slot, &value)| Some((slot.name.as_bytes(), value?)));
        let mut entries = discardable
            .chain(inherent)
            .filter(|entry| !elided.iter().any(|name| name.as_bytes() == entry.0))
            .peekable();
        if entries.peek().is_some() {
            self.write(" attributes {");
            self.list(entries, |printer, (name, value)| printer.dict_entry(name, value));
            self.write("}");
        }
    }

    /// Writes the body of a function, if it has one.
    pub fn function_body(&mut self, function: Function) {
        if !function.is_declaration(self.ir) {
            self.write(" ");
            self.region(function.body(self.ir), RegionStyle::BODY);
        }
    }
}
