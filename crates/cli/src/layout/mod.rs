//! `smalti layout`

mod kernel;
mod triton;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use smalti::ir::{AttrKind, ensure, error};
use smalti::mosaic_gpu::layout::{Holder, Pattern, RegisterLayout, RegisterMap, SharedLayout, SharedMap, bank_use};
use smalti::triton::layout::{Distributed, Shared};
use smalti::{Attr, Context, Result};
use smalti_explain::grid::{Cell, Grid};

use crate::{Failed, lists, output, render};

/// More would be neither readable nor quick. The library has no such limit.
const MAX_ELEMENTS: i64 = 1 << 20;

#[derive(Args)]
pub struct Flags {
    /// The file of a Mosaic GPU kernel, or one layout: an attribute of Triton or Mosaic GPU, a name of Pallas such as WGMMA,
    /// or a list of transforms of shared memory
    #[arg(value_name = "KERNEL|LAYOUT")]
    layout: String,

    /// The array's shape, such as 64x16; for a Mosaic GPU layout of registers, its smallest by default
    #[arg(long)]
    shape: Option<String>,

    /// The type of the elements in shared memory
    #[arg(long = "type", value_name = "TYPE", default_value = "bf16")]
    element: String,

    /// Also count the bank conflicts of moving the registers to or from shared memory in this layout
    #[arg(long, value_name = "LAYOUT", conflicts_with = "json")]
    against: Option<String>,

    /// Write a picture to this file instead of drawing in the terminal
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Print the tables as JSON instead of drawing in the terminal
    #[arg(long)]
    json: bool,
}

/// One layout on one array, as a picture and as named lists of numbers.
struct Drawing {
    grid: Grid,
    json: Vec<(&'static str, String)>,
}

pub fn run(flags: &Flags) -> Result<(), Failed> {
    if names_a_file(&flags.layout) {
        return kernel::run(flags);
    }
    show(flags).map_err(|error| render::fail(&error, None))
}

fn is_attribute(text: &str) -> bool {
    text.trim_start().starts_with(['#', '['])
}

fn names_a_file(text: &str) -> bool {
    let looks_like_one = text == "-" || text.contains('/') || text.contains(".mlir");
    Path::new(text).exists() || (looks_like_one && !is_attribute(text))
}

fn show(flags: &Flags) -> Result<()> {
    let Drawing { grid, json } = draw(&smalti::context(), flags)?;
    if let Some(path) = &flags.svg {
        output::check_apart(&[] as &[PathBuf], &[path.as_path(), output::stdout()])?;
        output::write(path, |out| out.write_all(grid.svg().as_bytes()))?;
    }
    if flags.json {
        let entries: Vec<String> = json.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
        output::print(&format!("{{\n{}\n}}\n", entries.join(",\n")))?;
    } else if flags.svg.is_none() {
        output::print_verbatim(&grid.text(std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()))?;
    }
    Ok(())
}

fn parse_shape(text: &str) -> Result<Vec<i64>> {
    let sizes: Option<_> =
        text.split(['x', 'X', ',']).map(|size| lists::item(size).ok().filter(|&size| size > 0)).collect();
    sizes.ok_or_else(|| error!("a shape is positive sizes joined by x, such as 64x16, not '{text}'"))
}

fn check_size(shape: &[i64]) -> Result<()> {
    let elements = shape.iter().fold(1i64, |count, &size| count.saturating_mul(size));
    ensure!(elements <= MAX_ELEMENTS, "cannot show more than {MAX_ELEMENTS} elements, but the shape is {shape:?}");
    Ok(())
}

fn draw(cx: &Context, flags: &Flags) -> Result<Drawing> {
    let shape = flags.shape.as_deref().map(parse_shape).transpose()?;
    if !is_attribute(&flags.layout) {
        return draw_mosaic(cx, flags, &RegisterLayout::parse(cx, &flags.layout)?, shape);
    }
    let attr = cx.parse_attr(&flags.layout)?;
    if matches!(attr.kind(cx), AttrKind::Dialect { def, .. } if *def.dialect == smalti::ttg::DIALECT) {
        return draw_triton(cx, flags, attr, &shape.ok_or_else(|| error!("a layout of Triton needs --shape"))?);
    }
    if attr.as_array(cx).is_some() {
        ensure!(flags.against.is_none(), "--against goes with a layout of registers");
        let shape = shape.ok_or_else(|| error!("a list of transforms needs --shape"))?;
        check_size(&shape)?;
        return Ok(draw_shared(&shape, &in_shared_memory(cx, flags, attr, &shape)?.byte_offsets().collect::<Vec<_>>()));
    }
    draw_mosaic(cx, flags, &RegisterLayout::from_attr(cx, attr)?, shape)
}

fn in_shared_memory(cx: &Context, flags: &Flags, transforms: Attr, shape: &[i64]) -> Result<SharedMap> {
    let transforms = transforms.as_array(cx).ok_or_else(|| error!("transforms must be a list in [ ]"))?;
    SharedLayout::from_transforms(cx, transforms)?.on(shape, element_bits(cx, flags)?)
}

fn draw_mosaic(cx: &Context, flags: &Flags, layout: &RegisterLayout, shape: Option<Vec<i64>>) -> Result<Drawing> {
    let shape = shape.unwrap_or_else(|| layout.natural_shape().to_vec());
    check_size(&shape)?;
    let map = layout.on(&shape)?;
    let mut drawing = draw_registers(&map);
    if let Some(transforms) = &flags.against {
        let banks = bank_use(&map, &in_shared_memory(cx, flags, cx.parse_attr(transforms)?, &shape)?)?;
        drawing.grid.caption.push(format!(
            "Bank conflicts: {} cycles on top of {}, at worst {}-way, with {} bytes for each access.",
            banks.conflicts, banks.ideal_cycles, banks.worst_ways, banks.bytes_per_access
        ));
        if banks.pattern == Pattern::Staggered {
            drawing
                .grid
                .caption
                .push("Lanes take their registers in different orders, as JAX staggers them.".to_owned());
        }
    }
    Ok(drawing)
}

fn element_bits(cx: &Context, flags: &Flags) -> Result<u32> {
    let bits = cx.parse_type(&flags.element)?.bit_width(cx).filter(|bits| (1..=128).contains(bits));
    bits.ok_or_else(|| error!("--type must be an integer or float type of up to 128 bits"))
}

fn draw_triton(cx: &Context, flags: &Flags, layout: Attr, shape: &[i64]) -> Result<Drawing> {
    check_size(shape)?;
    let bits = element_bits(cx, flags)?;
    if triton::is_shared(cx, layout) {
        ensure!(flags.against.is_none(), "--against goes with a layout of registers");
        return Ok(draw_shared(shape, &triton::byte_offsets(&Shared::new(cx, layout, shape)?, bits)));
    }
    let registers = Distributed::new(cx, layout, shape)?;
    let mut drawing = triton::draw_registers(&registers)?;
    if let Some(shared) = &flags.against {
        drawing.grid.caption.push(triton::bank_use(&registers, &Shared::new(cx, cx.parse_attr(shared)?, shape)?, bits));
    }
    Ok(drawing)
}

fn columns(shape: &[i64]) -> usize {
    shape.last().map_or(1, |&size| size as usize)
}

fn draw_registers(map: &RegisterMap) -> Drawing {
    let holders: Vec<Holder> = map.holders().collect();
    let replicas: Vec<[i64; 2]> = map.replica_offsets().into_iter().map(Into::into).collect();
    let list = |field: fn(&Holder) -> i64| format!("{:?}", holders.iter().map(field).collect::<Vec<_>>());
    let json = vec![
        ("shape", format!("{:?}", map.shape())),
        ("registers_shape", format!("{:?}", map.registers_shape())),
        ("vector_length", map.vector_length().to_string()),
        ("replica_offsets", format!("{replicas:?}")),
        ("warp", list(|holder| holder.warp)),
        ("lane", list(|holder| holder.lane)),
        ("register", list(|holder| holder.register)),
        ("vector_index", list(|holder| holder.vector_index)),
    ];
    let mut caption = vec![
        "Each element shows warp.lane:register, in the colour of its warp.".to_owned(),
        format!(
            "Registers per thread: {}. Elements per register: {}.",
            map.registers_shape().iter().product::<i64>(),
            map.vector_length()
        ),
    ];
    if replicas.len() > 1 {
        caption.push(format!("{} threads hold each element; the lowest is shown.", replicas.len()));
    }
    let cell =
        |at: &Holder| Cell { label: format!("{}.{}:{}", at.warp, at.lane, at.register), colour: at.warp as usize };
    Drawing { grid: Grid { caption, columns: columns(map.shape()), cells: holders.iter().map(cell).collect() }, json }
}

fn draw_shared(shape: &[i64], offsets: &[i64]) -> Drawing {
    let json = vec![("shape", format!("{shape:?}")), ("byte_offset", format!("{offsets:?}"))];
    let caption = vec!["Each element shows its byte offset, in one colour for each group of 4 banks.".to_owned()];
    let cell = |&offset: &i64| Cell { label: offset.to_string(), colour: offset as usize / 16 };
    Drawing { grid: Grid { caption, columns: columns(shape), cells: offsets.iter().map(cell).collect() }, json }
}
