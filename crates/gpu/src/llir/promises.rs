//! LLVM's own attributes: what a function or a call, and each argument and result of it, promises or asks for.

use crate::llvm::{self, CConv};
use smalti_ir::{Attr, Dict, Ir, Result, bail};

use super::Writer;
use super::attributes::Attributes;
use super::text::quoted;

/// Flags of functions and calls, by their names in the dialect and in LLVM.
const FUNCTION_FLAGS: [(&str, &str); 18] = [
    ("always_inline", "alwaysinline"),
    ("builtin", "builtin"),
    ("cold", "cold"),
    ("convergent", "convergent"),
    ("hot", "hot"),
    ("inline_hint", "inlinehint"),
    ("minsize", "minsize"),
    ("no_inline", "noinline"),
    ("no_unwind", "nounwind"),
    ("nobuiltin", "nobuiltin"),
    ("nocallback", "nocallback"),
    ("noduplicate", "noduplicate"),
    ("noreturn", "noreturn"),
    ("optimize_none", "optnone"),
    ("optsize", "optsize"),
    ("returns_twice", "returns_twice"),
    ("uniform_work_group_size", r#""uniform-work-group-size"="true""#),
    ("will_return", "willreturn"),
];

/// The other keywords that `passthrough` can name. In quotes, LLVM would take them for strings without a meaning.
#[rustfmt::skip]
const KEYWORDS: [&str; 39] = [
    "argmemonly", "disable_sanitizer_instrumentation", "fn_ret_thunk_extern", "inaccessiblemem_or_argmemonly",
    "inaccessiblememonly", "jumptable", "mustprogress", "naked", "nocf_check", "nocreateundeforpoison",
    "nodivergencesource", "nofree", "noimplicitfloat", "nomerge", "nonlazybind", "noprofile", "norecurse", "noredzone",
    "nosanitize_bounds", "nosanitize_coverage", "nosync", "null_pointer_is_valid", "optdebug", "optforfuzzing",
    "presplitcoroutine", "readnone", "readonly", "safestack", "sanitize_address", "sanitize_memory", "sanitize_thread",
    "shadowcallstack", "speculatable", "ssp", "sspreq", "sspstrong", "strictfp", "uwtable", "writeonly",
];

/// Keywords that take a value, each in a syntax of its own.
const KEYWORDS_WITH_VALUES: [&str; 6] = ["align", "alignstack", "allockind", "allocsize", "memory", "vscale_range"];

/// Flags of arguments and results. LLVM's name is the dialect's without the prefix.
#[rustfmt::skip]
const PARAMETER_FLAGS: [&str; 19] = [
    "llvm.allocalign", "llvm.allocptr", "llvm.dead_on_return", "llvm.dead_on_unwind", "llvm.immarg", "llvm.inreg", "llvm.nest",
    "llvm.noalias", "llvm.nocapture", "llvm.nofree", "llvm.nonnull", "llvm.noundef", "llvm.readnone", "llvm.readonly",
    "llvm.returned", "llvm.signext", "llvm.writable", "llvm.writeonly", "llvm.zeroext",
];
const PARAMETER_TYPES: [&str; 6] =
    ["llvm.byref", "llvm.byval", "llvm.elementtype", "llvm.inalloca", "llvm.preallocated", "llvm.sret"];
const PARAMETER_NUMBERS: [&str; 5] =
    ["llvm.align", "llvm.alignstack", "llvm.dereferenceable", "llvm.dereferenceable_or_null", "llvm.nofpclass"];

/// The calling convention and a space, unless it is C's.
pub fn calling_convention(attributes: &mut Attributes<'_>) -> String {
    match attributes.int("CConv") {
        None | Some(0) => String::new(),
        Some(number) if number == CConv::AmdgpuKernelcc.value() => "amdgpu_kernel ".to_owned(),
        // The dialect has LLVM's numbers, but not its names.
        Some(number) => format!("cc {number} "),
    }
}

/// The dictionary at `index` of `arg_attrs` or `res_attrs`.
pub fn dict_at(ir: &Ir, dicts: &[Attr], index: usize) -> Dict {
    dicts.get(index).and_then(|dict| dict.as_dict(ir)).unwrap_or_default()
}

/// `i32`, `0` and `8`, for the integers from 0 up to 8.
pub fn range_parts(ir: &Ir, range: Attr) -> Option<[String; 3]> {
    let range = llvm::ConstantRangeAttr::cast(ir, range)?;
    let [lower, upper] = [range.lower(ir), range.upper(ir)].map(|bound| bound.as_big_int(ir));
    Some([format!("i{}", range.width(ir)), lower?.to_string(), upper?.to_string()])
}

impl Writer<'_> {
    /// The attributes of an argument or a result, each before a space.
    pub fn parameter_attributes(&mut self, dict: Dict) -> Result<String> {
        let ir = self.ir;
        if dict.is_empty() {
            return Ok(String::new());
        }
        let short = |name: &'static str| &name["llvm.".len()..];
        Attributes::of_dict(ir, dict, |attributes| {
            let mut text = String::new();
            for name in PARAMETER_FLAGS.into_iter().filter(|name| attributes.flag(name)) {
                text += &format!("{} ", short(name));
            }
            text += attributes.text_if("nvvm.grid_constant", "\"nvvm.grid_constant\" ");
            for name in PARAMETER_TYPES {
                if let Some(ty) = attributes.ty(name) {
                    text += &format!("{}({}) ", short(name), self.type_text(ty)?);
                }
            }
            for name in PARAMETER_NUMBERS {
                if let Some(number) = attributes.take_as(name, |number| number.as_int(ir)) {
                    text += &format!("{}({number}) ", short(name));
                }
            }
            if let Some([ty, lower, upper]) = attributes.take_as("llvm.range", |range| range_parts(ir, range)) {
                text += &format!("range({ty} {lower}, {upper}) ");
            }
            Ok(text)
        })
    }

    /// Writes the attributes that follow the arguments of a function or a call, each after a space.
    pub fn function_attributes(&mut self, attributes: &mut Attributes<'_>) -> Result<()> {
        let ir = self.ir;
        for (name, keyword) in FUNCTION_FLAGS {
            if attributes.flag(name) {
                self.text(" ").text(keyword);
            }
        }
        if let Some(effects) = attributes.take_as("memory_effects", |value| llvm::MemoryEffectsAttr::cast(ir, value)) {
            self.memory_effects(effects);
        }
        for (name, key) in [("target_cpu", "target-cpu"), ("tune_cpu", "tune-cpu")] {
            if let Some(value) = attributes.string(name) {
                write!(self, " \"{key}\"={}", quoted(value));
            }
        }
        if let Some(list) = attributes.take_as("target_features", |value| llvm::TargetFeaturesAttr::cast(ir, value)) {
            let features: Vec<&str> = list.features(ir).iter().collect();
            write!(self, " \"target-features\"={}", quoted(features.join(",").as_bytes()));
        }
        if let Some(kind) = attributes.keyword("frame_pointer") {
            write!(self, " \"frame-pointer\"=\"{kind}\"");
        }
        for &entry in attributes.array("passthrough").unwrap_or_default().iter() {
            self.passthrough(entry)?;
        }
        Ok(())
    }

    fn memory_effects(&mut self, effects: llvm::MemoryEffectsAttr) {
        let ir = self.ir;
        let other = effects.other(ir);
        write!(self, " memory({}", other.keyword());
        let places = [
            ("argmem", effects.arg_mem(ir)),
            ("inaccessiblemem", effects.inaccessible_mem(ir)),
            ("errnomem", effects.errno_mem(ir)),
            ("target_mem0", effects.target_mem0(ir)),
            ("target_mem1", effects.target_mem1(ir)),
        ];
        for (place, access) in places.into_iter().filter(|&(_, access)| access != other) {
            write!(self, ", {place}: {}", access.keyword());
        }
        self.text(")");
    }

    /// An entry is a name, or a name and a value.
    fn passthrough(&mut self, entry: Attr) -> Result<()> {
        let ir = self.ir;
        let parts = entry.as_array(ir).unwrap_or(std::slice::from_ref(&entry));
        let strings: Option<Vec<_>> = parts.iter().map(|part| part.as_name(ir)).collect();
        let key = parts.first().and_then(|key| key.as_str(ir)).unwrap_or_default();
        let is_flag = KEYWORDS.contains(&key) || FUNCTION_FLAGS.iter().any(|flag| flag.1 == key);
        let is_string = !is_flag && !KEYWORDS_WITH_VALUES.contains(&key);
        match strings.as_deref() {
            Some([_]) if is_flag => write!(self, " {key}"),
            Some([key]) if is_string => write!(self, " {}", quoted(key.bytes(ir))),
            Some([key, value]) if is_string => write!(self, " {}={}", quoted(key.bytes(ir)), quoted(value.bytes(ir))),
            _ => bail!("the entry {} of 'passthrough' cannot be written as LLVM IR", entry.brief(ir)),
        }
        Ok(())
    }
}
