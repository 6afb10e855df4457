use super::*;
use crate::testing::{assert_errors, dialect, generated};

/// What the table for `format` prints, where `_` is any value and an optional group is in `{{ }}`.
fn spaced(format: &str) -> String {
    let dialect = dialect("op t.a { operand x: any; attr n: I64; attr maybe: I64?; attr flag: Unit }");
    let emitter = Emitter { dialect: &dialect, out: String::new(), rules: Vec::new() };
    let op = &dialect.ops[0];
    let table = emitter.elements(&crate::format::parse(format, op).unwrap(), op, ItemKind::Op).unwrap();

    let mut printed = String::new();
    for element in table.split("smalti_ir::def::Element::").skip(1) {
        let variant = element.split(|next: char| !next.is_alphabetic()).next().unwrap();
        printed += match variant {
            "Space" => " ",
            "Newline" => "\n",
            "Keyword" | "Punctuation" => element.split('"').nth(1).unwrap(),
            "Optional" => "{{",
            "AttrDict" => "",
            _ => "_",
        };
        if element.contains("otherwise:") {
            printed += "}}";
        }
    }
    printed
}

#[test]
fn spaces_follow_the_rules_of_mlir() {
    let cases = [
        ("$x `,` $n attr-dict `:` type($x)", " _, _ : _"),
        ("$x `[` $n `]`", " _[_]"),
        ("`(` $x `)` `->` `(` `)`", "(_) -> ()"),
        ("`size` `=` `[` $n `]` `to` `<` $x `>`", " size = [_] to<_>"),
        ("$x `` `=` `` $n", " _=_"),
        ("$x ` ` `[` $n `]`", " _ [_]"),
        ("$x `\\n` `next`", " _\nnext"),
    ];
    for (format, printed) in cases {
        assert_eq!(spaced(format), printed, "{format}");
    }
}

#[test]
fn the_space_before_what_is_optional_goes_with_it() {
    assert_eq!(spaced("$x (`by` $maybe^)? `:`"), " _{{ by _}} :");
    assert_eq!(spaced("$x $maybe `:`"), " _{{ _}} :");
    assert_eq!(spaced("(`fast` $flag^)? $x"), "{{ fast}} _");
}

#[track_caller]
fn assert_generates(items: &str, wanted: &str) {
    let source = generated(items).replace("smalti_ir::def::", "").replace("smalti_ir::", "");
    assert!(source.contains(wanted), "{source}");
}

#[test]
fn a_type_that_a_format_leaves_out_has_a_step() {
    let members = "operand x: any; operand at: index; result r: any";
    let syntax = r#"syntax "$x `[` $at `]` attr-dict `:` type($x)""#;
    let fixed = "Relation { target: Group::Operand(1), source: Source::Fixed(|cx| Type::INDEX), map: None }";
    let derived = "Relation { target: Group::Result(0), source: Source::Group(Group::Operand(0)), map: Some(f) }";
    assert_generates(
        &format!("op t.a {{ {members}; {syntax}; derive r from x by f }}"),
        &format!(" plan: &[{fixed}, {derived}], infers_results: false"),
    );
    assert_generates(
        &format!("op t.a {{ {members}; {syntax}; infer f }}"),
        &format!(" plan: &[{fixed}], infers_results: true"),
    );
}

#[test]
fn a_dialect_type_is_filled_in_only_if_there_is_no_choice() {
    let op = r#"op t.a { result r: TokenType; syntax "attr-dict" }"#;
    let with_default = r#"param n: I64 = 0; syntax "$n""#;
    assert_generates(&format!("{op}; type t.token"), "Fixed(|cx| TOKEN_TYPE_DEF.default_type(cx))");
    assert_generates(&format!(r#"{op}; type t.token {{ {with_default}; note buildable "" }}"#), "default_type(cx)");
    let message = "t.ops:1: the syntax of t.a neither shows nor implies the type of `r`";
    assert_errors(&[(&format!("{op}; type t.token {{ {with_default} }}"), message)]);
}

#[test]
fn segment_sizes_are_implied_only_by_groups_that_are_shown_apart() {
    let op = |format: &str| format!(r#"op t.a {{ operand a: i1*; operand b: i1*; syntax "{format} attr-dict" }}"#);
    assert_generates(&op("$a `and` $b"), "shown_attrs: 1,");
    assert_generates(&op("operands"), "shown_attrs: 0,");
}

#[test]
fn a_builder_asks_for_what_nothing_else_gives() {
    let members = "operand in: any; attr name: Name; attr n: I64 = 1; attr m: I64?; result out: any";
    assert_generates(
        &format!("op t.loop {{ {members} }}"),
        "pub fn loop_(builder: &mut Builder<'_>, out_type: Type, in_: Value, name: impl IntoName) -> Result<Value>",
    );
    assert_generates(
        &format!("op t.a {{ {members}; same in, out }}"),
        "pub fn a(builder: &mut Builder<'_>, in_: Value,",
    );
}

#[test]
fn a_constraint_says_in_words_what_it_wants() {
    let op = |constraint: &str| format!("op t.a {{ operand x: {constraint} }}\n/// a mask\ntypes Mask = vector(i1)");
    assert_generates(&op("tensor(float) & rank(1, 2)"), r#"summary: "a tensor of (a float), of rank 1 or 2""#);
    assert_generates(&op("Mask | ~@hooks::is_too_wide"), r#"summary: "a mask or not too wide""#);
    assert_generates(
        "op t.a { attr n: Array(I32 & min(1)) }",
        r#""an array in which each item is an i32, at least 1""#,
    );
}

#[test]
fn equal_constraints_share_a_static() {
    let source = generated("op t.a { operand x: float; result y: float }; op t.b { operand z: float; result w: i1 }");
    assert_eq!(source.matches("static RULE_").count(), 2);
}

#[test]
fn mistakes_are_reported_at_their_items() {
    assert_errors(&[
        ("\nop t.a { syntax \"`x`\" }", "t.ops:2: the syntax of t.a needs `attr-dict`"),
        (r#"op t.a { operand x: i1; syntax "attr-dict" }"#, "t.ops:1: the syntax of t.a must show every operand"),
        (r#"op t.a { syntax "`%` attr-dict" }"#, "t.ops:1: `%` is neither a keyword nor punctuation"),
        ("op t.a { parse f }", "t.ops:1: an op has either `syntax`, or both `parse` and `print`"),
        ("op t.a { region r: two }", "t.ops:1: a region is `any`, `single`, `optional` or `nonempty`"),
        ("op t.a { operand x: floaty }", "t.ops:1: `floaty` with 0 arguments is no type constraint"),
        ("op t.a { attr n: int }", "t.ops:1: `int` with 0 arguments is no kind"),
        ("op t.a { attr n: I64 & odd }", "t.ops:1: `odd` does not refine a kind"),
        ("enum E { a }\nop t.a { attr e: E = b }", "t.ops:2: E has no case `b`"),
        ("types A = i1\ntypes B = tensor(C)\ntypes C = A | B", "t.ops:2: `B` is defined by itself"),
        ("kind K = Array(K)\nop t.a { attr k: K }", "t.ops:2: a kind is defined by itself"),
        ("attr t.a { param n: I64 }", "t.ops:1: the syntax of t.a must show every parameter"),
    ]);
}
