//! Any op with the `Function` trait: a named body with a signature.

use std::ops::Deref;

use crate::def::Traits;
use crate::{Attr, Context, Dict, Ir, Name, Op, Region, Type, Value, symbols};

/// The attribute that holds a function's type.
pub const TYPE: &str = "function_type";
/// The attribute that holds a dictionary for each argument.
pub const ARGUMENT_ATTRS: &str = "arg_attrs";
/// The attribute that holds a dictionary for each result.
pub const RESULT_ATTRS: &str = "res_attrs";

/// Implemented by a function op whose type is not a builtin function type: gives that type's inputs and results.
#[doc(hidden)]
pub struct CustomSignature(pub fn(&Context, Type) -> Option<Type>);

/// A function op of any dialect. It dereferences to its [`Op`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Function(Op);

/// The value of `arg_attrs` or `res_attrs`, which is absent if all dictionaries are empty.
pub(crate) fn dict_list(cx: &Context, dicts: impl Iterator<Item = Dict> + Clone) -> Option<Attr> {
    dicts.clone().any(|dict| !dict.is_empty()).then(|| cx.array(&dicts.map(Attr::from).collect::<Vec<_>>()))
}

impl Function {
    /// `op` as a function, if it is one.
    pub fn of(ir: &Ir, op: impl Into<Op>) -> Option<Self> {
        let op: Op = op.into();
        (op.has(ir, Traits::FUNCTION) && op.regions(ir).len() == 1).then_some(Self(op))
    }

    /// The name.
    pub fn name(self, ir: &Ir) -> Name {
        symbols::name(ir, self.0).unwrap_or_else(|| ir.intern(""))
    }

    fn types(self, ir: &Ir) -> Option<(&[Type], &[Type])> {
        let ty = self.0.attr(ir, TYPE)?.as_type(ir)?;
        self.0.interface::<CustomSignature>(ir).map_or(Some(ty), |custom| custom.0(ir, ty))?.as_function(ir)
    }

    /// The types of the arguments.
    pub fn inputs(self, ir: &Ir) -> &[Type] {
        self.types(ir).unwrap_or_default().0
    }

    /// The types of the results.
    pub fn outputs(self, ir: &Ir) -> &[Type] {
        self.types(ir).unwrap_or_default().1
    }

    /// Sets the function's type. The body and the attributes of arguments and results stay as they are.
    pub fn set_type(self, ir: &mut Ir, ty: Type) {
        ir.set_attr(self.0, TYPE, ir.type_attr(ty));
    }

    /// The body, which is empty for a declaration.
    pub fn body(self, ir: &Ir) -> Region {
        self.0.regions(ir)[0]
    }

    /// Whether the function has no body.
    pub fn is_declaration(self, ir: &Ir) -> bool {
        self.body(ir).is_empty(ir)
    }

    /// The arguments of the body.
    pub fn arguments(self, ir: &Ir) -> &[Value] {
        self.body(ir).arguments(ir)
    }

    fn dict_at(self, ir: &Ir, list: &str, index: usize) -> Dict {
        self.0.attr(ir, list).and_then(|list| list.as_array(ir)?.get(index)?.as_dict(ir)).unwrap_or_default()
    }

    fn set_dicts(self, ir: &mut Ir, list: &str, dicts: &[Dict]) {
        match dict_list(ir, dicts.iter().copied()) {
            Some(value) => ir.set_attr(self.0, list, value),
            None => _ = ir.remove_attr(self.0, list),
        }
    }

    /// The attributes of one argument.
    pub fn argument_attrs(self, ir: &Ir, index: usize) -> Dict {
        self.dict_at(ir, ARGUMENT_ATTRS, index)
    }

    /// The attributes of one result.
    pub fn result_attrs(self, ir: &Ir, index: usize) -> Dict {
        self.dict_at(ir, RESULT_ATTRS, index)
    }

    /// Sets the attributes of all arguments.
    pub fn set_argument_attrs(self, ir: &mut Ir, dicts: &[Dict]) {
        self.set_dicts(ir, ARGUMENT_ATTRS, dicts);
    }

    /// Sets the attributes of all results.
    pub fn set_result_attrs(self, ir: &mut Ir, dicts: &[Dict]) {
        self.set_dicts(ir, RESULT_ATTRS, dicts);
    }

    fn set_one(self, ir: &mut Ir, (list, count): (&str, usize), index: usize, name: &str, value: Option<Attr>) {
        let mut dicts: Vec<Dict> = (0..count).map(|index| self.dict_at(ir, list, index)).collect();
        dicts[index] = dicts[index].with(ir, name, value);
        self.set_dicts(ir, list, &dicts);
    }

    /// Sets or removes one attribute of one argument. For many arguments,
    /// [`set_argument_attrs`](Self::set_argument_attrs) is faster.
    ///
    /// # Panics
    /// If there is no such argument.
    pub fn set_argument_attr(self, ir: &mut Ir, index: usize, name: &str, value: Option<Attr>) {
        self.set_one(ir, (ARGUMENT_ATTRS, self.inputs(ir).len()), index, name, value);
    }

    /// Sets or removes one attribute of one result.
    ///
    /// # Panics
    /// If there is no such result.
    pub fn set_result_attr(self, ir: &mut Ir, index: usize, name: &str, value: Option<Attr>) {
        self.set_one(ir, (RESULT_ATTRS, self.outputs(ir).len()), index, name, value);
    }
}

impl Deref for Function {
    type Target = Op;

    fn deref(&self) -> &Op {
        &self.0
    }
}

impl From<Function> for Op {
    fn from(function: Function) -> Op {
        function.0
    }
}
