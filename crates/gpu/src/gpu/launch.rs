//! The syntax and checks of `gpu.launch` and `gpu.launch_func`.

use smalti_ir::text::{Argument, Delimiter, Operand, ParseArgs, Parser, PrintArgs, Printer, RegionStyle, Tok};
use smalti_ir::{
    Attr, AttrKind, Function, Ir, OpState, Result, Traits, Type, Value, Verifier, bail, builtin, ensure, symbols,
};

use super::syntax::{
    WORKGROUP_COUNT, misstates_attributions, parse_attributions, print_attributions, print_typed, write_dependencies,
};
use super::verify::{CONTAINER, check_attributions};
use super::{AsyncTokenType, BinaryOp, FuncOp, LaunchFuncOp, LaunchOp, ModuleOp, TerminatorOp};

/// One level of the hierarchy of threads: where its ids and sizes are among the arguments of the body, and its sizes
/// among the operands after the dependencies.
pub struct Level {
    keyword: &'static str,
    pub ids: usize,
    sizes: usize,
    pub operands: usize,
}

const CLUSTERS: Level = Level { keyword: "clusters", ids: 12, sizes: 15, operands: 6 };
pub const BLOCKS: Level = Level { keyword: "blocks", ids: 0, sizes: 6, operands: 0 };
pub const THREADS: Level = Level { keyword: "threads", ids: 3, sizes: 9, operands: 3 };

fn levels(has_clusters: bool) -> &'static [Level] {
    &[CLUSTERS, BLOCKS, THREADS][usize::from(!has_clusters)..]
}

fn levels_of(ir: &Ir, op: LaunchOp) -> &'static [Level] {
    levels(op.cluster_size_x(ir).is_some())
}

impl Level {
    /// The extents of this level along x, y and z.
    pub fn extents<'a>(&self, ir: &'a Ir, op: LaunchOp) -> &'a [Value] {
        &op.operands(ir)[op.async_dependencies(ir).len() + self.operands..][..3]
    }
}

/// Reads `(a, b, c)`.
fn triple<T>(parser: &mut Parser<'_>, item: impl FnMut(&mut Parser<'_>) -> Result<T>) -> Result<[T; 3]> {
    let start = parser.offset();
    let items = parser.collect::<T, Vec<T>>(Delimiter::Paren, item)?;
    items.try_into().map_err(|_| parser.error_at(start, "there must be three entries, for x, y and z"))
}

pub fn parse(parser: &mut Parser<'_>, state: &mut OpState) -> Result<()> {
    let token = Type::from(AsyncTokenType::new_unchecked(parser));
    state.result_types.extend(parser.eat_keyword("async").then_some(token));
    let tokens = if parser.peek() == Tok::LSquare { parser.operands(Delimiter::Square)? } else { Default::default() };
    parser.resolve_all(&tokens, &vec![token; tokens.len()], &mut state.operands)?;
    let mut object = None;
    if parser.eat(Tok::Less) {
        let name = parser.operand()?;
        let ty = parser.colon_type()?;
        object = Some(parser.resolve(name, ty)?);
        parser.expect(Tok::Greater)?;
    }

    let has_clusters = parser.at_keyword(CLUSTERS.keyword);
    let (mut names, mut extents): ([Option<Operand>; 18], [Option<Value>; 9]) = Default::default();
    for level in levels(has_clusters) {
        parser.expect_keyword(level.keyword)?;
        names[level.ids..][..3].copy_from_slice(&triple(parser, |parser| parser.operand().map(Some))?);
        parser.expect_keyword("in")?;
        let sizes = triple(parser, |parser| {
            Ok((parser.operand()?, parser.expect(Tok::Equal).and_then(|()| parser.operand())?))
        })?;
        for (axis, (name, extent)) in sizes.into_iter().enumerate() {
            names[level.sizes + axis] = Some(name);
            extents[level.operands + axis] = Some(parser.resolve(extent, Type::INDEX)?);
        }
    }
    let bytes = parser.eat_keyword("dynamic_shared_memory_size").then(|| parser.operand()).transpose()?;
    let bytes = bytes.map(|bytes| parser.resolve(bytes, Type::I32)).transpose()?;
    let singles = extents.into_iter().chain([bytes, object]);
    state.operands.extend(singles.clone().flatten());
    let counts = [tokens.len()].into_iter().chain(singles.map(|value| usize::from(value.is_some())));
    state.set_attr(parser, "operandSegmentSizes", parser.segment_sizes(counts));

    for keyword in ["module", "function"] {
        if parser.eat_keyword(keyword) {
            parser.expect(Tok::LParen)?;
            let name = parser.symbol_name()?;
            state.set_attr(parser, keyword, parser.symbol(name));
            parser.expect(Tok::RParen)?;
        }
    }
    if parser.eat_keyword("cooperative") {
        state.set_attr(parser, "cooperative", Attr::UNIT);
    }
    let mut arguments = names.into_iter().flatten().map(|name| Argument::new(name, Type::INDEX)).collect();
    parse_attributions(parser, state, &mut arguments, false)?;
    state.regions.push(parser.region(&arguments)?);
    parser.attr_dict(state)
}

/// The text gives no types for the ids and sizes, and no attributes for the attributions.
pub fn hides_something(ir: &Ir, op: LaunchOp) -> bool {
    let count = 6 * levels_of(ir, op).len();
    let are_indices = ir.types_of(op.body(ir).arguments(ir)).take(count).all(|ty| ty == Type::INDEX);
    let has_dicts =
        op.discardable_attrs(ir).entries(ir).iter().any(|entry| entry.name.as_str(ir).ends_with("_attrib_attrs"));
    !are_indices || has_dicts || misstates_attributions(ir, *op, count)
}

pub fn print(printer: &mut Printer<'_>, op: LaunchOp) {
    let ir = printer.ir();
    let is_async = op.async_token(ir).is_some();
    let tokens = op.async_dependencies(ir);
    let arguments = op.body(ir).arguments(ir);
    printer.write(if is_async || !tokens.is_empty() { " " } else { "" });
    write_dependencies(printer, is_async, tokens);
    if let Some(object) = op.async_object(ir) {
        printer.write(" <");
        print_typed(printer, object);
        printer.write(">");
    }
    for level in levels_of(ir, op) {
        write!(printer, " {}(", level.keyword);
        printer.values(&arguments[level.ids..][..3]);
        printer.write(") in (");
        printer.list(arguments[level.sizes..].iter().zip(level.extents(ir, op)), |printer, (&name, &extent)| {
            printer.value(name);
            printer.write(" = ");
            printer.value(extent);
        });
        printer.write(")");
    }
    if let Some(bytes) = op.dynamic_shared_memory_size(ir) {
        printer.write(" dynamic_shared_memory_size ");
        printer.value(bytes);
    }
    for (keyword, name) in [("module", op.module(ir)), ("function", op.function(ir))] {
        let Some(name) = name else { continue };
        write!(printer, " {keyword}(");
        printer.symbol_name(name);
        printer.write(")");
    }
    printer.write(if op.cooperative(ir) { " cooperative" } else { "" });
    print_attributions(printer, *op, 6 * levels_of(ir, op).len());
    printer.write(" ");
    printer.region(op.body(ir), RegionStyle::BODY);
    printer.attr_dict(*op, &["operandSegmentSizes", WORKGROUP_COUNT, "module", "function", "cooperative"]);
}

fn check_cluster(ir: &Ir, sizes: [Option<Value>; 3]) -> Result<()> {
    let [x, y, z] = sizes.map(|size| size.map(|size| size.ty(ir)));
    ensure!(x == y && y == z, "the size of a cluster must be given along all three axes, in one type");
    Ok(())
}

pub fn verify(ir: &Ir, op: LaunchOp) -> Result<()> {
    check_cluster(ir, [op.cluster_size_x(ir), op.cluster_size_y(ir), op.cluster_size_z(ir)])?;
    check_attributions(ir, *op, 6 * levels_of(ir, op).len())
}

pub fn verify_body(ir: &Ir, op: LaunchOp) -> Result<()> {
    let mut exits =
        op.body(ir).blocks(ir).filter_map(|block| block.last_op(ir)).filter(|last| last.successors(ir).is_empty());
    let odd = exits.find(|exit| !exit.is::<TerminatorOp>(ir));
    odd.map_or(Ok(()), |exit| Err(exit.error(ir, "a block of a launch must end with a branch or gpu.terminator")))
}

pub fn parse_size_type(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    let ty = if parser.peek() == Tok::Colon { parser.colon_type()? } else { Type::INDEX };
    args.push_type(0, ty);
    if !args.operands(1).is_empty() {
        for index in 2..5 {
            args.push_type(index, ty);
        }
    }
    Ok(())
}

pub fn print_size_type(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    if args.types(0).any(|ty| ty != Type::INDEX) {
        printer.write(": ");
        printer.types(args.types(0));
    }
}

pub fn parse_arguments(parser: &mut Parser<'_>, args: &mut ParseArgs<'_>) -> Result<()> {
    if !parser.eat_keyword("args") {
        return Ok(());
    }
    parser.list(Delimiter::Paren, |parser| {
        args.push_operand(0, parser.operand()?);
        parser.colon_type().map(|ty| args.push_type(1, ty))
    })
}

pub fn print_arguments(printer: &mut Printer<'_>, args: &PrintArgs<'_>) {
    if !args.operands(0).is_empty() {
        printer.write("args(");
        printer.list(args.operands(0).iter().copied(), print_typed);
        printer.write(")");
    }
}

pub fn verify_call(ir: &Ir, op: LaunchFuncOp) -> Result<()> {
    check_cluster(ir, [op.cluster_size_x(ir), op.cluster_size_y(ir), op.cluster_size_z(ir)])?;
    let is_contained = op.enclosing::<builtin::ModuleOp>(ir).is_none_or(|module| module.attr(ir, CONTAINER).is_some());
    ensure!(is_contained, "the enclosing module must have the attribute '{CONTAINER}'");
    Ok(())
}

pub fn verify_kernel(verifier: &Verifier<'_>, op: LaunchFuncOp) -> Result<()> {
    let ir = verifier.ir();
    let reference = op.kernel(verifier);
    let AttrKind::Symbol { root, .. } = reference.kind(ir) else { return Ok(()) };
    let Some(container) = verifier.lookup(op, root).filter(|it| it.is::<ModuleOp>(ir) || it.is::<BinaryOp>(ir)) else {
        bail!("there is no gpu.module or gpu.binary @{}", root.as_str(ir));
    };
    if container.is::<BinaryOp>(ir) {
        return Ok(());
    }
    let Some(kernel) = verifier.lookup_ref(op, reference).filter(|kernel| kernel.has(ir, Traits::FUNCTION)) else {
        bail!("there is no function {}", reference.display(ir));
    };
    ensure!(
        super::is_kernel(ir, kernel) || !kernel.is::<FuncOp>(ir),
        "@{} is not a kernel",
        symbols::name(ir, kernel).unwrap_or(root).as_str(ir)
    );
    let inputs = Function::of(ir, kernel).filter(|_| kernel.is::<FuncOp>(ir)).map(|kernel| kernel.inputs(ir));
    let fits = inputs.is_none_or(|inputs| ir.types_of(op.kernel_operands(ir)).eq(inputs.iter().copied()));
    ensure!(fits, "the arguments must have the types that the kernel takes");
    Ok(())
}
