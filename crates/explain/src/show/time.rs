//! The lines and tables of a [`Time`].

use super::place;
use super::table::{Cell, Table};
use crate::bytes::readable;
use crate::{KernelTime, Resource, ResourceTime, RowTime, Time};

/// `3.41 s`, `12.5 ms`
pub fn duration(seconds: f64) -> String {
    let units = [("s", 1.0), ("ms", 1e-3), ("us", 1e-6)];
    let (unit, size) = units.into_iter().find(|&(_, size)| seconds >= size).unwrap_or(("us", 1e-6));
    let number = seconds / size;
    let decimals = [10.0, 100.0].iter().filter(|&&limit| number < limit).count();
    format!("{number:.decimals$} {unit}")
}

/// Blank for 0.
pub fn seconds_cell(seconds: f64) -> Cell {
    Cell::number(if seconds > 0.0 { duration(seconds) } else { String::new() }, (seconds * 1e12) as i128)
}

/// The whole and the exposed time of the row at `index`. Both are blank if the report has no times.
pub fn time_cells(rows: Option<&Vec<RowTime>>, index: usize) -> [Cell; 2] {
    let row = rows.map(|rows| rows[index]).unwrap_or_default();
    [row.seconds, row.exposed].map(seconds_cell)
}

impl Resource {
    fn title(self) -> &'static str {
        match self {
            Self::Matrix => "matrix units",
            Self::Memory => "memory",
            Self::Latency => "starting kernels",
            Self::Communication => "collectives",
            Self::Host => "copies of the host",
        }
    }
}

impl Time {
    pub(super) fn summary(&self, peak: u64) -> [(&'static str, String); 3] {
        let [step, compute, exposed, communication] =
            [self.step, self.compute, self.exposed, self.communication].map(duration);
        let room = readable(self.machine.memory);
        let fit = match peak.checked_sub(self.machine.memory) {
            Some(excess @ 1..) => format!("the peak is {} above the {room} of a device", readable(excess)),
            _ => format!("the peak fits the {room} of a device"),
        };
        let most = self.resources.first().map_or(0.0, |most| most.time.exposed / self.step);
        let [most, utilisation] = [most, self.utilisation].map(|share| (100.0 * share).round());
        [
            ("Machine", format!("{}; {fit}", self.machine.description)),
            (
                "Time",
                format!(
                    "about {step} per step: compute {compute}, and {exposed} exposed of {communication} of communication"
                ),
            ),
            (
                "Bound",
                format!(
                    "by {} for {most}% of the step; the matrix units reach {utilisation}% of their peak",
                    self.bound.title()
                ),
            ),
        ]
    }

    pub(super) fn resource_table(&self) -> Table {
        let row = |&ResourceTime { resource, time }: &ResourceTime| {
            let percent = (100.0 * time.exposed / self.step).round();
            let share = Cell::number(format!("{percent}%"), percent as i128);
            [Cell::text(resource.title()), seconds_cell(time.seconds), seconds_cell(time.exposed), share]
        };
        Table::new(["Waiting for", "Time", "Exposed", "Share"], self.resources.iter().map(row))
    }

    pub(super) fn kernel_table(&self) -> Table {
        let has_phases = self.kernels.iter().any(|it| it.forward < it.seconds);
        let row = |it: &KernelTime| {
            let [forward, recomputed, backward] = [it.forward, it.recomputed, it.backward]
                .map(|seconds| seconds_cell(if has_phases { seconds } else { 0.0 }));
            let [line, op, bound] = [place(it.location.as_deref()), &it.op, it.bound.title()].map(Cell::text);
            [line, op, bound, forward, recomputed, backward, seconds_cell(it.seconds)]
        };
        Table::new(
            ["Line", "Slowest op", "Bound by", "Forward", "Recomputed", "Backward", "Total"],
            self.kernels.iter().map(row),
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duration_has_three_digits() {
        assert_eq!(
            [3.414, 0.0125, 250e-6, 0.0, 1234.5].map(super::duration),
            ["3.41 s", "12.5 ms", "250 us", "0.00 us", "1234 s"]
        );
    }
}
