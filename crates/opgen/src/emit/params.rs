//! Enums, and dialect attributes and types.

use super::types::builtin_type;
use super::{
    Accessor, Emitter, ItemKind, Parameter, QUIET, def_name, doc, emit, identifier, interfaces, list, notes, option,
    quoted, summary,
};
use crate::format::{self, all_params, bound_args};
use crate::model::{Enum, Item};
use crate::{Result, fail};

impl Emitter<'_> {
    pub(super) fn enumeration(&mut self, enumeration: &Enum) {
        let Enum { name, cases, separator, .. } = enumeration;
        let def = def_name(name);
        let storage = builtin_type(&enumeration.storage).unwrap_or_else(|| enumeration.storage.clone());
        let table = list(cases.iter().map(|case| format!("({:?}, {})", case.keyword, case.value)));
        let fields = format!(
            "name: {name:?}, summary: {:?}, storage: {storage}, cases: &[{table}], separator: {separator:?}",
            summary(&enumeration.doc)
        );
        emit!(self, "static {def}: smalti_ir::def::EnumDef = smalti_ir::def::EnumDef {{ {fields} }};");
        let cases: String =
            cases.iter().map(|case| format!("{} {:?} {}, ", case.rust_name, case.keyword, case.value)).collect();
        let define = if separator.is_some() { "flag_set" } else { "keyword_enum" };
        emit!(
            self,
            "smalti_ir::{define}! {{ {} #[allow(clippy::all)] {name} = {def} {{ {cases} }} }}",
            doc(&enumeration.doc, name)
        );
    }

    /// The definition and the view of a dialect attribute or type.
    pub(super) fn parameterized(&mut self, item: &Item, item_kind: ItemKind) -> Result<()> {
        self.param_def(item, item_kind)?;
        let is_type = item_kind == ItemKind::Type;
        let name = &item.rust_name;
        let def = def_name(&item.rust_name);
        let (base, sigil) = if is_type { ("Type", '!') } else { ("Attr", '#') };
        let text = format!("`{sigil}{}`: {}", item.name, item.doc);
        emit!(self, "smalti_ir::param_view! {{ {} {name}({base}) = &{def} }}", doc(&text, name));
        emit!(self, "{QUIET} impl {name} {{");
        self.constructors(item, item_kind)?;
        for (index, param) in item.members.iter().enumerate() {
            let Accessor { output, body } = self.accessor(param, &format!("self.params(cx)[{index}]"), &item.place)?;
            let accessor = identifier(&param.name, &["def", "cast", "params", "new"]);
            emit!(
                self,
                "{} #[inline] pub fn {accessor}(self, cx: &smalti_ir::Context) -> {output} {{ {body} }}",
                doc(&param.doc, &param.name)
            );
        }
        emit!(self, "}}");
        if !is_type {
            self.attr_kind(item);
        }
        Ok(())
    }

    fn param_def(&mut self, item: &Item, item_kind: ItemKind) -> Result<()> {
        let is_type = item_kind == ItemKind::Type;
        let elements = format::parse(item.setting("syntax").unwrap_or_default(), item)?;
        let bound = bound_args(&elements, item);
        if all_params(item).any(|param| !bound.contains(&param)) {
            return fail(&item.place, format!("the syntax of {} must show every parameter", item.name));
        }
        // Hooks get a type as the attribute that holds it.
        let subject = if is_type { "attr.as_type(cx).unwrap_or(smalti_ir::Type::NONE)" } else { "attr" };
        let view = format!("{}({subject})", item.rust_name);
        let hook = |keyword: &str| {
            option(item.clause(keyword).map(|clause| {
                if clause.is_quoted {
                    format!("|_, _| Some({:?}.to_owned())", clause.first())
                } else {
                    format!("|cx, attr| {}(cx, {view}.into())", clause.first())
                }
            }))
        };
        let also = quoted(item.clauses_of("also").flat_map(|clause| &clause.arguments));
        let fields = [
            format!("name: {:?}", item.rust_name),
            format!("mnemonic: {:?}, also: {also}", item.short_name()),
            format!("summary: {:?}, dialect: &DIALECT, is_type: {is_type}", summary(&item.doc)),
            format!("params: {}, syntax: {}", self.attr_slots(item)?, self.elements(&elements, item, item_kind)?),
            format!("verify: {}, validate: {}, alias: {}", hook("verify"), hook("validate"), hook("alias")),
            format!("normalize: {}", option(item.clause("normalize").map(|clause| clause.first().to_owned()))),
            format!("interfaces: {}, notes: {}", interfaces(item), notes(item)),
        ];
        emit!(
            self,
            "{QUIET} static {}: smalti_ir::def::ParamDef = smalti_ir::def::ParamDef {{ {} }};",
            def_name(&item.rust_name),
            list(fields)
        );
        Ok(())
    }

    fn constructors(&mut self, item: &Item, item_kind: ItemKind) -> Result<()> {
        let mut inputs = String::new();
        let mut values = Vec::new();
        for param in &item.members {
            let kind = self.kind(&param.rule, &item.place)?;
            let name = identifier(&param.name, &["cx"]);
            let Parameter { ty, argument } = if param.may_be_absent() && !kind.is_unit() {
                let argument = format!("{name}.and_then(|value| {})", kind.store("cx", "value"));
                Parameter { ty: format!("Option<{}>", kind.input), argument }
            } else {
                kind.parameter("cx", &name)
            };
            inputs += &format!(", {name}: {ty}");
            values.push(argument);
        }
        let def = def_name(&item.rust_name);
        let values = list(values);
        let is_type = item_kind == ItemKind::Type;
        let wrap = if is_type { "|attr| Self(attr.as_type(cx).unwrap_or(smalti_ir::Type::NONE))" } else { "Self" };
        let checked = format!("{def}.make_valid(cx, &mut [{values}]).map({wrap})");
        emit!(self, "/// Makes one, or refuses the parameters.");
        emit!(self, "pub fn new(cx: &smalti_ir::Context{inputs}) -> smalti_ir::Result<Self> {{ {checked} }}");

        let (intern, kinds) = if is_type { ("intern_type", "TypeKind") } else { ("intern_attr", "AttrKind") };
        emit!(self, "/// Makes one without checking the parameters.");
        emit!(self, "pub fn new_unchecked(cx: &smalti_ir::Context{inputs}) -> Self {{");
        emit!(self, "Self(cx.{intern}(smalti_ir::{kinds}::Dialect {{ def: &{def}, params: &[{values}] }})) }}");
        Ok(())
    }

    /// An attribute that only wraps an enum reads and builds as that enum.
    fn attr_kind(&mut self, item: &Item) {
        let (value, encode, decode) = match self.wrapped_enum(item) {
            Some(Enum { name, .. }) => {
                let decode = format!("smalti_ir::kinds::optional::<{name}>(cx, attr.params_of(cx, Self::def())?[0])");
                (name.as_str(), "Self::new_unchecked(cx, value).0", decode)
            }
            None => ("Self", "value.0", "Self::cast(cx, attr)".to_owned()),
        };
        emit!(
            self,
            "{QUIET} impl smalti_ir::kinds::Kind for {} {{ type In<'a> = {value}; type Out<'a> = {value};",
            item.rust_name
        );
        emit!(self, "const FORM: smalti_ir::def::Form = smalti_ir::def::Form::Attr(&{});", def_name(&item.rust_name));
        emit!(self, "#[inline] fn encode(cx: &smalti_ir::Context, value: {value}) -> smalti_ir::Attr {{ {encode} }}");
        emit!(
            self,
            "#[inline] fn decode(cx: &smalti_ir::Context, attr: smalti_ir::Attr) -> Option<{value}> {{ {decode} }} }}"
        );
    }
}
