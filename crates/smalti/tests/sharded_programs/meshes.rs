//! Random meshes, and random shardings on them.

use fastrand::Rng;

use crate::generator::join;

const SHAPES: &[&[usize]] =
    &[&[4, 2], &[2, 4], &[2, 2, 2], &[8], &[3, 2], &[2, 3], &[6], &[4], &[2, 2], &[3], &[2], &[4, 1, 2], &[4, 3]];
const AXIS_NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone)]
pub struct Mesh {
    pub name: &'static str,
    pub sizes: Vec<usize>,
    /// The device at each position.
    devices: Vec<usize>,
    /// Whether shardings may use parts of an axis.
    splits_axes: bool,
}

/// An axis, or the part of it after `pre_size`.
#[derive(Clone, Copy)]
struct Part {
    axis: usize,
    pre_size: usize,
    size: usize,
}

impl Mesh {
    pub fn random(rng: &mut Rng) -> Self {
        let sizes = SHAPES[rng.usize(..SHAPES.len())].to_vec();
        let mut devices: Vec<usize> = (0..sizes.iter().product()).collect();
        if rng.f64() < 0.2 {
            rng.shuffle(&mut devices);
        }
        Self { name: "mesh", sizes, devices, splits_axes: rng.f64() < 0.3 }
    }

    /// A second mesh of the same devices: in another order, or with other axes.
    pub fn relative(&self, rng: &mut Rng) -> Self {
        let mut other = Self { name: "other", ..self.clone() };
        if rng.bool() {
            rng.shuffle(&mut other.devices);
        } else {
            let fitting = SHAPES.iter().filter(|sizes| sizes.iter().product::<usize>() == self.device_count());
            other.sizes = rng.choice(fitting.collect::<Vec<_>>()).unwrap().to_vec();
        }
        other
    }

    pub fn device_count(&self) -> usize {
        self.devices.len()
    }

    pub fn axis_name(axis: usize) -> String {
        format!("{:?}", AXIS_NAMES[axis])
    }

    pub fn definition(&self) -> String {
        let axes = join(self.sizes.iter().enumerate().map(|(axis, size)| format!("{}={size}", Self::axis_name(axis))));
        let ids = if self.devices.is_sorted() { String::new() } else { format!(", device_ids={:?}", self.devices) };
        format!("sdy.mesh @{} = <[{axes}]{ids}>", self.name)
    }

    /// The devices that differ only along `axis`, group by group.
    pub fn groups(&self, axis: usize) -> Vec<Vec<usize>> {
        let stride: usize = self.sizes[axis + 1..].iter().product();
        let firsts = (0..self.device_count()).filter(|position| (position / stride).is_multiple_of(self.sizes[axis]));
        firsts.map(|first| (0..self.sizes[axis]).map(|index| self.devices[first + index * stride]).collect()).collect()
    }

    /// `<@mesh, [...]>` for a tensor of `rank`, without the `manual` axes.
    pub fn sharding(&self, rng: &mut Rng, rank: usize, manual: &[usize]) -> String {
        let mut parts = Vec::new();
        for axis in (0..self.sizes.len()).filter(|axis| !manual.contains(axis)) {
            self.cut(rng, axis, &mut parts);
        }
        rng.shuffle(&mut parts);
        let mut dims: Vec<Vec<Part>> = vec![Vec::new(); rank];
        for part in parts {
            if rank == 0 || rng.f64() > 0.75 {
                continue;
            }
            let dim = &mut dims[rng.usize(..rank)];
            match dim.last_mut() {
                // Parts that follow each other in the mesh must be written as one.
                Some(last) if last.axis == part.axis && last.pre_size * last.size == part.pre_size => {
                    last.size *= part.size
                }
                _ => dim.push(part),
            }
        }
        let dims = dims.iter().map(|parts| {
            let open = (rng.f64() < 0.1).then(|| "?".to_owned());
            format!("{{{}}}", join(parts.iter().map(|&part| self.spell(part)).chain(open)))
        });
        format!("<@{}, [{}]>", self.name, join(dims))
    }

    /// `<@mesh, [...]>` for a tensor of `rank` that only `axis` cuts, in `dim`.
    pub fn cut_along(&self, axis: usize, rank: usize, dim: usize) -> String {
        let dims = (0..rank)
            .map(|other| if other == dim { format!("{{{}}}", Self::axis_name(axis)) } else { "{}".to_owned() });
        format!("<@{}, [{}]>", self.name, join(dims))
    }

    /// Appends `axis` to `parts`, whole or in pieces.
    fn cut(&self, rng: &mut Rng, axis: usize, parts: &mut Vec<Part>) {
        let mut pre_size = 1;
        loop {
            let left = self.sizes[axis] / pre_size;
            let divisors: Vec<usize> = (2..=left).filter(|&size| left.is_multiple_of(size)).collect();
            let size = if self.splits_axes { rng.choice(divisors).unwrap_or(left) } else { left };
            parts.push(Part { axis, pre_size, size });
            pre_size *= size;
            if size == left {
                return;
            }
        }
    }

    fn spell(&self, Part { axis, pre_size, size }: Part) -> String {
        let name = Self::axis_name(axis);
        if size == self.sizes[axis] { name } else { format!("{name}:({pre_size}){size}") }
    }
}
