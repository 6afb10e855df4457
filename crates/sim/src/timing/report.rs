//! A profile as text.

use std::fmt;
use std::path::Path;

use comfy_table::{CellAlignment, Table, presets};
use smalti_ir::printable;

use super::{Bound, LineCost, Profile, Stall, Unit};

/// The table has at most this many source lines, and only those with this share of the cycles.
const MAX_LINES: usize = 15;
const MIN_SHARE: f64 = 0.005;

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Matrix => "matrix cores",
            Self::Vector => "vector units",
            Self::Scalar => "scalar unit",
            Self::Lds => "LDS",
            Self::FirstCache => "L1 cache",
            Self::SecondCache => "L2 cache",
            Self::Memory => "memory",
        })
    }
}

impl fmt::Display for Stall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MemoryLatency => "memory latency",
            Self::MemoryQueue => "memory queue",
            Self::LdsLatency => "LDS latency",
            Self::LdsQueue => "LDS queue",
            Self::Barrier => "barrier",
            Self::MatrixCore => "matrix core",
            Self::Issue => "issue",
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Throughput(unit) => write!(f, "{unit}"),
            Self::Latency(stall) => write!(f, "stalls ({stall})"),
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { product, cycles, workgroups, compute_units, resident_workgroups, waves_per_simd, .. } = self;
        writeln!(f, "Modelled for {product}, which has {compute_units} compute units")?;
        writeln!(f, "  This launch:  {cycles} cycles, {:.2} us; workgroups: {workgroups}", 1e6 * self.seconds)?;
        writeln!(f, "  A full GPU:   {:.0} cycles for each workgroup of a compute unit", self.cycles_per_workgroup)?;
        writeln!(
            f,
            "  Occupancy:    {waves_per_simd} waves per SIMD; workgroups per compute unit: {resident_workgroups}"
        )?;
        writeln!(f, "  Bound by:     {}", self.bound)?;
        let busy = self.busy.iter().map(|(unit, share)| format!("{unit} {:.0}%", 100.0 * share));
        writeln!(f, "  Busy:         {}\n", busy.collect::<Vec<_>>().join(", "))?;
        self.write_lines(f)
    }
}

impl Profile {
    fn write_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(["Line", "Wave cycles", "Share", "Stalled", "Bank conflicts", "Uncoalesced", "Main stall"]);
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
            let is_text = matches!(column.index, 0 | 6);
            column.set_cell_alignment(if is_text { CellAlignment::Left } else { CellAlignment::Right });
        }

        let total: f64 = self.lines.iter().map(|line| line.cycles).sum();
        for line in self.lines.iter().take(MAX_LINES).filter(|line| line.cycles >= MIN_SHARE * total) {
            // `sum` would give -0 for no stalls.
            let stalled = line.stalls.values().fold(0.0, |sum, cycles| sum + cycles);
            let main_stall = line.stalls.iter().max_by(|a, b| a.1.total_cmp(b.1));
            let times = |ratio: Option<f64>| ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.1}x"));
            table.add_row([
                place(line),
                format!("{:.0}", line.cycles),
                format!("{:.0}%", 100.0 * line.cycles / total),
                format!("{:.0}%", 100.0 * stalled / line.cycles),
                times(line.bank_conflicts),
                times(line.uncoalesced),
                main_stall.map_or("-".to_owned(), |(cause, _)| cause.to_string()),
            ]);
        }
        writeln!(f, "{}", table.trim_fmt())
    }
}

fn place(line: &LineCost) -> String {
    match Path::new(&line.file).file_name() {
        Some(name) => format!("{}:{}", printable(&name.to_string_lossy()).replace(['\n', '\t'], " "), line.line),
        None => "no line".to_owned(),
    }
}
