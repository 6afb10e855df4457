//! Whether and how JAX moves an array between a tiled layout of registers and shared memory.
//!
//! Memory gives each digit of an index a stride, and the layout gives each digit to the lanes, the vector or the
//! registers. So the address that a lane uses for a register is a sum of digits times strides, which is then swizzled.
//! A transfer exists if the vector is contiguous. An *optimized* one must also be free of bank conflicts. To get there,
//! half of the lanes may take their registers in a rotated order, which is called staggering.
//!
//! Take a row-major array of 64 by 64 in the layout of WGMMA. A lane's number has a digit of size 8 for the row, with
//! the stride 64, and one of size 4 for the column, with the stride 2. The vector is the two columns between.
//!
//! `ldmatrix.trans` and `stmatrix.trans` serve layouts whose vector is not contiguous. They are modelled as a plain
//! transfer in which lanes and vector have traded digits.

use smalti_ir::{Result, bail, ensure};

use super::banks::{BANKS, WORD};
use super::digits::{Digit, digits_of};
use super::registers::from_end;
use super::shared::{LINE, PIECE, swizzled};
use super::{BankUse, LANES, Pattern, ThreadDim, TiledLayout, WARPS};

/// A digit as it lies in memory. The stride counts elements.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct StridedDim {
    size: i64,
    stride: i64,
}

/// The offset of each combination of `dims`, with the last one changing fastest.
fn offsets(dims: &[StridedDim]) -> Vec<i64> {
    let extend = |offsets: Vec<i64>, dim: &StridedDim| {
        offsets.iter().flat_map(|offset| (0..dim.size).map(move |index| offset + index * dim.stride)).collect()
    };
    dims.iter().fold(vec![0], extend)
}

/// An array in shared memory.
pub(crate) struct Memory {
    shape: Vec<i64>,
    /// Each has its stride.
    digits: Vec<(Digit, i64)>,
    bits: i64,
    /// The bytes of a swizzled row; 16 is no swizzle.
    swizzle: i64,
}

impl Memory {
    /// An array that would have these `strides` if it were not cut into tiles. The tile may be empty, and must fit.
    pub fn new(shape: &[i64], strides: &[i64], tile: &[i64], swizzle: i64, bits: i64) -> Result<Self> {
        let untiled = shape.len() - tile.len();
        let mut order: Vec<usize> = (untiled..shape.len()).collect();
        order.sort_by_key(|&dim| (strides[dim], tile[dim - untiled]));
        let widest = order.last().map_or(0, |&dim| strides[dim]);
        ensure!(
            strides[..untiled].iter().all(|&stride| stride >= widest),
            "a tiled dimension is transposed with an untiled one"
        );

        // Both within a tile and from tile to tile, the dimensions keep the order that they had in memory.
        let mut tiled_strides = [strides, &strides[untiled..]].concat();
        let mut next = 1;
        for &dim in &order {
            tiled_strides[dim + tile.len()] = next;
            next *= tile[dim - untiled];
        }
        for (position, &dim) in order.iter().enumerate() {
            if let Some(&inner) = order[..position].last() {
                let tile_width = strides[inner].saturating_mul(tile[inner - untiled]);
                ensure!(strides[dim] % tile_width == 0, "the stride {} does not span whole tiles", strides[dim]);
                next = next.saturating_mul(strides[dim] / tile_width);
            }
            tiled_strides[dim] = next;
        }
        let digits = digits_of(shape, &[tile.to_vec()]).into_iter().zip(tiled_strides).collect();
        Ok(Self { shape: shape.to_vec(), digits, bits, swizzle })
    }

    /// The dimensions of memory that make up `digit`, from major to minor.
    fn dims(&self, digit: Digit) -> Result<Vec<StridedDim>> {
        let mut dims = Vec::new();
        for &(own, stride) in self.digits.iter().filter(|(own, _)| own.axis == digit.axis) {
            // Each digit covers the weights from its own up to that of the next. The two overlap from `low` to `high`.
            let weights = [own.weight, digit.weight];
            let ends = [own.weight * own.size, digit.weight * digit.size];
            let low = weights[0].max(weights[1]);
            let high = ends[0].min(ends[1]);
            if low < high {
                let is_aligned =
                    weights.iter().all(|weight| low % weight == 0) && ends.iter().all(|end| end % high == 0);
                ensure!(is_aligned && high % low == 0, "the tiles of the registers and of the memory do not nest");
                dims.push(StridedDim { size: high / low, stride: stride * (low / own.weight) });
            }
        }
        Ok(dims)
    }

    /// The byte at which the element at `offset` lies after the swizzle.
    fn byte(&self, offset: i64) -> i64 {
        swizzled(offset * self.bits / 8, self.swizzle / PIECE)
    }
}

/// Who has each digit. The digits of the lanes are grouped as the layout lists them; a replica has the stride 0.
#[derive(Clone)]
struct Roles {
    warps: Vec<StridedDim>,
    lanes: Vec<Vec<StridedDim>>,
    vector: Vec<StridedDim>,
    registers: Vec<StridedDim>,
}

impl Roles {
    fn new(layout: &TiledLayout, memory: &Memory) -> Result<Self> {
        let digits = digits_of(&memory.shape, &layout.tiling);
        let mut dims = digits.into_iter().map(|digit| memory.dims(digit)).collect::<Result<Vec<_>>>()?;
        let mut take = |dim: &ThreadDim| match *dim {
            ThreadDim::Replicated(size) => vec![StridedDim { size, stride: 0 }],
            ThreadDim::Dim(index) => {
                let position = from_end(&dims, index);
                std::mem::take(&mut dims[position])
            }
        };
        let warps = layout.warp_dims.iter().flat_map(&mut take).collect();
        let lanes = layout.lane_dims.iter().map(&mut take).collect();
        let vector = take(&ThreadDim::Dim(layout.vector_dim));
        Ok(Self { warps, lanes, vector, registers: dims.concat() })
    }

    /// The roles in memory under an instruction that transposes blocks of 8 rows, if one applies.
    fn transposed(&self, length: i64, bits: i64, has_8bit_transposes: bool) -> Option<Self> {
        const ROWS: StridedDim = StridedDim { size: 8, stride: 1 };
        let [rows, columns] = &self.lanes[..] else { return None };
        if length * bits != 32 || rows[..] != [ROWS] || columns.iter().any(|dim| dim.stride == 0) {
            return None;
        }
        let mut roles = self.clone();
        let row_groups = StridedDim { size: ROWS.size / length, stride: length };
        roles.vector = vec![StridedDim { size: length, stride: 1 }];
        match bits {
            16 => roles.lanes = vec![columns.clone(), self.vector.clone(), vec![row_groups]],
            8 if has_8bit_transposes => {
                // A row of 16 bytes takes two registers, and half as many columns fit into the lanes.
                let pair = roles.registers.iter().rposition(|dim| dim.stride == ROWS.size && dim.size % 2 == 0)?;
                roles.registers[pair] = StridedDim { size: roles.registers[pair].size / 2, stride: 2 * ROWS.size };
                let steps = offsets(columns);
                let [low, high] = [1, 2].map(|index| StridedDim { size: 2, stride: steps[index] });
                roles.registers.push(high);
                roles.lanes =
                    vec![vec![low], self.vector.clone(), vec![StridedDim { size: 2, stride: ROWS.size }, row_groups]];
            }
            _ => return None,
        }
        Some(roles)
    }

    /// All digits but the vector's.
    fn others(&self) -> impl Iterator<Item = &StridedDim> {
        self.warps.iter().chain(self.lanes.iter().flatten()).chain(&self.registers).filter(|dim| dim.size > 1)
    }
}

/// The lanes in every second group of `lanes` are `shift` steps ahead in the digit at `register`.
#[derive(Clone, Copy)]
struct Stagger {
    register: usize,
    lanes: usize,
    shift: i64,
}

/// The accesses of one warp.
struct Accesses<'a> {
    memory: &'a Memory,
    roles: Roles,
    bytes: i64,
    lane_offsets: Vec<i64>,
}

impl<'a> Accesses<'a> {
    fn new(memory: &'a Memory, roles: Roles, length: i64) -> Result<Self> {
        ensure!(
            length == 1 || roles.vector == [StridedDim { size: length, stride: 1 }],
            "the {length} elements of a register are not neighbours in memory"
        );
        ensure!(
            roles.others().all(|dim| dim.stride % length == 0),
            "the registers of {length} elements are not aligned in memory"
        );
        ensure!(length * memory.bits % 8 == 0, "a register of {length} elements is no whole number of bytes");
        let bytes = length * memory.bits / 8;
        ensure!(memory.swizzle == PIECE || PIECE % bytes == 0, "the swizzle tears apart a register of {bytes} bytes");
        Ok(Self { memory, lane_offsets: offsets(&roles.lanes.concat()), roles, bytes })
    }

    /// Calls `visit` with the bytes that a group of lanes asks for in one cycle, without replicas, until it returns
    /// false. Gives whether it never did.
    fn all_cycles(&self, stagger: Option<Stagger>, mut visit: impl FnMut(&[i64]) -> bool) -> bool {
        let lanes_at_once = (LANES / (self.bytes / WORD).clamp(1, LANES)) as usize;
        let is_replica: Vec<bool> =
            (0..LANES as usize).map(|lane| self.lane_offsets[..lane].contains(&self.lane_offsets[lane])).collect();
        let mut bytes = Vec::new();
        for (number, start) in (0..).zip(offsets(&self.roles.registers)) {
            let ahead = stagger.map_or(0, |stagger| self.distance_ahead(stagger, number));
            for first in (0..LANES as usize).step_by(lanes_at_once) {
                bytes.clear();
                for lane in (first..first + lanes_at_once).filter(|&lane| !is_replica[lane]) {
                    let is_ahead = stagger.is_some_and(|stagger| lane / stagger.lanes % 2 == 1);
                    let offset = start + self.lane_offsets[lane] + if is_ahead { ahead } else { 0 };
                    bytes.push(self.memory.byte(offset));
                }
                if !visit(&bytes) {
                    return false;
                }
            }
        }
        true
    }

    /// How many elements lie between the register with this `number` and the one that the staggered lanes move
    /// meanwhile.
    fn distance_ahead(&self, Stagger { register, shift, .. }: Stagger, number: i64) -> i64 {
        let StridedDim { size, stride } = self.roles.registers[register];
        let minor_registers: i64 = self.roles.registers[register + 1..].iter().map(|dim| dim.size).product();
        let index = number / minor_registers % size;
        ((index + shift) % size - index) * stride
    }

    /// By JAX's model, in which an access of less than a word has a narrower bank of its own.
    fn has_no_conflicts(&self, stagger: Option<Stagger>) -> bool {
        let bank_bytes = self.bytes.min(WORD);
        self.all_cycles(stagger, |bytes| {
            let banks = bytes.iter().fold(0u128, |banks, byte| banks | 1 << (byte % LINE / bank_bytes));
            banks.count_ones() as usize == bytes.len()
        })
    }

    /// An order of the registers that has no conflicts, which is `None` for the natural one.
    fn optimize(&self, may_stagger: bool) -> Result<Option<Stagger>> {
        let Memory { bits, .. } = *self.memory;
        ensure!(
            bits <= 8 * WORD && self.bytes <= PIECE,
            "an optimized transfer has elements of up to 4 bytes, and registers of up to 16"
        );
        let alignment = self.roles.others().fold(0, |divisor, dim| super::gcd(divisor, dim.stride));
        let is_within_pieces = alignment == 0 || 8 * PIECE / bits % alignment == 0;
        ensure!(
            is_within_pieces,
            "the registers start only at multiples of {alignment} elements, so JAX cannot tell that none is torn by a swizzle"
        );
        if self.has_no_conflicts(None) {
            return Ok(None);
        }
        // A shift by whole lines of the banks changes nothing.
        let line = BANKS * self.bytes.min(WORD) * 8 / bits;
        for (register, dim) in self.roles.registers.iter().enumerate() {
            if !may_stagger || dim.stride % line == 0 {
                continue;
            }
            for lanes in [1, 2, 4, 8, 16] {
                for shift in 1..dim.size {
                    let stagger = Some(Stagger { register, lanes, shift });
                    if self.has_no_conflicts(stagger) {
                        return Ok(stagger);
                    }
                }
            }
        }
        bail!("it has {}-way bank conflicts that no staggering avoids", self.bank_use(None).worst_ways)
    }

    /// By the model of the hardware. All warps fare alike.
    fn bank_use(&self, stagger: Option<Stagger>) -> BankUse {
        let mut total = BankUse { bytes_per_access: self.bytes, ..BankUse::default() };
        self.all_cycles(stagger, |bytes| {
            total.count_cycles(WARPS, bytes.iter().flat_map(|byte| byte / WORD..=(byte + self.bytes - 1) / WORD));
            true
        });
        total
    }
}

/// How JAX moves an array between `layout`, which must fit it, and `memory`. The error says why it cannot.
pub(crate) fn plan(
    layout: &TiledLayout,
    memory: &Memory,
    optimized: bool,
    has_8bit_transposes: bool,
) -> Result<BankUse> {
    let roles = Roles::new(layout, memory)?;
    let length = layout.vector_length();
    let attempt = |roles: Roles, may_stagger: bool| {
        let accesses = Accesses::new(memory, roles, length)?;
        let stagger = if optimized { accesses.optimize(may_stagger)? } else { None };
        let pattern = if stagger.is_some() { Pattern::Staggered } else { Pattern::Plain };
        Ok(BankUse { pattern, ..accesses.bank_use(stagger) })
    };
    match roles.transposed(length, memory.bits, has_8bit_transposes) {
        Some(transposed) => attempt(transposed, false).map(|banks| BankUse { pattern: Pattern::Transposing, ..banks }),
        None => attempt(roles, true),
    }
}
