//! The checks that traits stand for.

use hashbrown::HashMap;

use super::Verifier;
use crate::def::{Dialect, SignatureAttrHook, Traits};
use crate::function::{ARGUMENT_ATTRS, RESULT_ATTRS};
use crate::{DYNAMIC, Function, NamedAttr, Op, Result, Shape, Type, TypeKind, bail, ensure, symbols};

impl Verifier<'_> {
    #[inline]
    pub(super) fn check_traits(&self, op: Op) -> Result<()> {
        let def = op.def(self);
        let has = |traits| def.traits.contains(traits);
        if !def.parents.is_empty() && op.parent_block(self).is_some() {
            let is_at_home = op.parent_op(self).is_some_and(|parent| def.parents.contains(&parent.name(self)));
            ensure!(is_at_home, "must be directly inside '{}'", def.parents.join("' or '"));
        }
        let mut types = op.operand_types(self).chain(op.result_types(self));
        let first = types.next();
        if types.any(|ty| Some(ty) != first) {
            self.check_type_traits(op)?;
        }
        if has(Traits::SYMBOL) {
            self.check_symbol(op)?;
        }
        if has(Traits::FUNCTION) {
            self.check_function(op)?;
        }
        for (index, region) in op.regions(self).iter().enumerate() {
            let is_limited = has(Traits::SINGLE_BLOCK) || has(Traits::GRAPH_REGIONS) || def.terminator.is_some();
            ensure!(!is_limited || region.blocks(self).nth(1).is_none(), "region #{index} must have at most one block");
            ensure!(
                !has(Traits::NO_REGION_ARGUMENTS) || region.arguments(self).is_empty(),
                "region #{index} must take no arguments"
            );
        }
        Ok(())
    }

    /// For an op whose operands and results are not all of one type.
    fn check_type_traits(&self, op: Op) -> Result<()> {
        let has = |traits| op.has(self, traits);
        let operands = op.operand_types(self);
        let all = op.operand_types(self).chain(op.result_types(self));
        let element = |ty: Type| ty.element(self);
        if has(Traits::SAME_OPERANDS_AND_RESULT_TYPE) {
            let is_same = all_equal(all.clone().map(element)) && self.have_one_shape(all.clone());
            let encodings = all.clone().filter(|ty| ty.rank(self).is_some()).map(|ty| ty.encoding(self));
            let kinds = all.clone().map(|ty| (ty.is_tensor(self), matches!(ty.kind(self), TypeKind::Vector { .. })));
            ensure!(
                is_same && all_equal(encodings) && all_equal(kinds),
                "all operands and results must have the same type"
            );
        }
        ensure!(
            !has(Traits::SAME_TYPE_OPERANDS) || all_equal(operands.clone()),
            "all operands must have the same type"
        );
        ensure!(
            !has(Traits::SAME_OPERANDS_AND_RESULT_SHAPE) || self.have_one_shape(all.clone()),
            "all operands and results must have the same shape"
        );
        ensure!(
            !has(Traits::SAME_OPERANDS_SHAPE) || self.have_one_shape(operands.clone()),
            "all operands must have the same shape"
        );
        ensure!(
            !has(Traits::SAME_OPERANDS_AND_RESULT_ELEMENT_TYPE) || all_equal(all.map(element)),
            "all operands and results must have the same element type"
        );
        ensure!(
            !has(Traits::SAME_OPERANDS_ELEMENT_TYPE) || all_equal(operands.map(element)),
            "all operands must have the same element type"
        );
        if has(Traits::ELEMENTWISE) { self.check_elementwise(op) } else { Ok(()) }
    }

    /// Whether the types could all have one shape at run time.
    fn have_one_shape(&self, types: impl Iterator<Item = Type> + Clone) -> bool {
        let scalable = |ty: Type| if let TypeKind::Vector { scalable, .. } = ty.kind(self) { scalable } else { &[] };
        if !all_equal(types.clone().map(|ty| (ty.is_shaped(self), scalable(ty)))) {
            return false;
        }
        let mut shapes = types.filter_map(|ty| ty.shape(self));
        let mut known = Shape::from_slice(shapes.next().unwrap_or_default());
        shapes.all(|shape| {
            shape.len() == known.len()
                && known.iter_mut().zip(shape).all(|(known, &size)| {
                    *known = if *known == DYNAMIC { size } else { *known };
                    size == *known || size == DYNAMIC
                })
        })
    }

    fn check_elementwise(&self, op: Op) -> Result<()> {
        let is_container = |ty: &Type| ty.is_tensor(self) || matches!(ty.kind(self), TypeKind::Vector { .. });
        let operands = op.operand_types(self).filter(is_container);
        let results = op.result_types(self).filter(is_container);
        let operand_count = operands.clone().count();
        let result_count = results.clone().count();
        if operand_count + result_count == 0 {
            return Ok(());
        }
        ensure!(operand_count > 0, "its result is a vector or tensor, so an operand must be one too");
        ensure!(
            result_count == op.results(self).len(),
            "an operand is a vector or tensor, so every result must be one too"
        );
        let all = operands.chain(results);
        let is_same =
            all_equal(all.clone().map(|ty| std::mem::discriminant(&ty.kind(self)))) && self.have_one_shape(all);
        ensure!(is_same, "its vectors or tensors must all be of one kind and shape");
        Ok(())
    }

    fn check_symbol(&self, op: Op) -> Result<()> {
        let is_optional = op.def(self).slot(symbols::NAME).is_some_and(|slot| op.def(self).attrs[slot].optional);
        if symbols::name(self, op).is_none() {
            ensure!(is_optional, "needs a name in '{}'", symbols::NAME);
            return Ok(());
        }
        let visibility = op.attr(self, symbols::VISIBILITY).map_or(Some("public"), |attr| attr.as_str(self));
        let is_valid = visibility.is_some_and(|visibility| symbols::VISIBILITIES.contains(&visibility));
        ensure!(is_valid, "'{}' must be \"public\", \"private\" or \"nested\"", symbols::VISIBILITY);
        let is_declaration = Function::of(self, op).is_some_and(|function| function.is_declaration(self));
        let may_be_public = op.def(self).note("public_declarations").is_some();
        ensure!(
            !is_declaration || may_be_public || visibility != Some("public"),
            "a function without a body cannot be public"
        );
        let is_table = |parent: Op| parent.has(self, Traits::SYMBOL_TABLE) || !parent.def(self).is_registered();
        ensure!(
            op.parent_op(self).is_none_or(is_table),
            "a symbol must be directly inside a symbol table, such as a module"
        );
        Ok(())
    }

    fn check_function(&self, op: Op) -> Result<()> {
        let Some(function) = Function::of(self, op) else { bail!("a function must have one region") };
        let inputs = function.inputs(self);
        let outputs = function.outputs(self);
        self.check_signature_attrs(op, (ARGUMENT_ATTRS, inputs.len()), |dialect| dialect.verify_argument_attr)?;
        self.check_signature_attrs(op, (RESULT_ATTRS, outputs.len()), |dialect| dialect.verify_result_attr)?;
        if function.is_declaration(self) {
            return Ok(());
        }
        let arguments = function.arguments(self);
        let is_extensible = op.def(self).note("extra_body_arguments").is_some();
        let fits = arguments.len() == inputs.len() || is_extensible && arguments.len() > inputs.len();
        ensure!(fits, "its type has {} arguments, but its body has {}", inputs.len(), arguments.len());
        for (index, (actual, &wanted)) in self.types_of(arguments).zip(inputs).enumerate() {
            ensure!(
                actual == wanted,
                "argument #{index} is {} in its type, but {} in its body",
                wanted.display(self),
                actual.display(self)
            );
        }
        Ok(())
    }

    fn check_signature_attrs(
        &self,
        op: Op,
        (list, count): (&str, usize),
        hook_of: fn(&Dialect) -> Option<SignatureAttrHook>,
    ) -> Result<()> {
        let Some(dicts) = op.attr(self, list).and_then(|attr| attr.as_array(self)) else { return Ok(()) };
        ensure!(dicts.len() == count, "'{list}' must have {count} entries, but has {}", dicts.len());
        for (index, dict) in dicts.iter().enumerate() {
            let Some(dict) = dict.as_dict(self) else { bail!("'{list}' must hold dictionaries") };
            for &entry in dict.entries(self) {
                let name = entry.name.as_str(self);
                ensure!(name.contains('.'), "the attribute '{name}' of an argument or result needs a dialect's prefix");
                self.owner_of(entry).and_then(hook_of).map_or(Ok(()), |hook| hook(self, op, index, entry))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn owner_of(&self, entry: NamedAttr) -> Option<&'static Dialect> {
        if let Some((name, owner)) = self.last_owner.get()
            && name == entry.name
        {
            return owner;
        }
        let owner = entry.name.as_str(self).split_once('.').and_then(|(prefix, _)| self.dialect(prefix));
        self.last_owner.set(Some((entry.name, owner)));
        owner
    }

    #[inline]
    pub(super) fn check_dialect_attrs(&self, op: Op) -> Result<()> {
        let attributes = op.discardable_attrs(self);
        if attributes.is_empty() {
            return Ok(());
        }
        attributes.entries(self).iter().try_for_each(|&entry| {
            self.owner_of(entry).and_then(|dialect| dialect.verify_attr).map_or(Ok(()), |hook| hook(self, op, entry))
        })
    }

    pub(super) fn check_region_traits(&self, op: Op) -> Result<()> {
        if let Some(wanted) = op.def(self).terminator {
            let mut last_ops = op.regions(self).iter().filter_map(|region| region.entry(self)?.last_op(self));
            if let Some(last) = last_ops.find(|last| last.name(self) != wanted) {
                bail!("its regions must end with '{wanted}', not '{}'", last.name(self));
            }
        }
        if op.has(self, Traits::SYMBOL_TABLE) {
            ensure!(
                matches!(op.regions(self), [only] if only.single_block(self).is_some()),
                "a symbol table must have one region of one block"
            );
            let mut seen = HashMap::new();
            for (symbol, name) in op.children(self).filter_map(|child| Some((child, symbols::name(self, child)?))) {
                if let Some(first) = seen.insert(name, symbol) {
                    let error = symbol.error(self, format!("the symbol @{} is defined twice", name.as_str(self)));
                    return Err(error.with_note(first.note(self, "it was first defined here")));
                }
            }
        }
        Ok(())
    }
}

fn all_equal<T: PartialEq>(mut items: impl Iterator<Item = T>) -> bool {
    items.next().is_none_or(|first| items.all(|item| item == first))
}
