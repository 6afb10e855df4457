//! Random numbers.
//!
//! The two generators of bits are those of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011): each
//! encrypts a counter with a key. The specification leaves open which counter goes to which element; here it is XLA's
//! choice, so the bits are those of XLA's CPU back end.

use smalti_ir::{Result, bail, ensure};
use smalti_stablehlo::stablehlo::{RngAlgorithm, RngDistribution};

use crate::element::{Bits, Element, Number};
use crate::limits::element_count;
use crate::offsets::{Shape, index_at, strides};
use crate::tensor::Tensor;

/// `stablehlo.rng`, which has no state of its own.
pub(super) fn draw(
    rng: &mut fastrand::Rng,
    distribution: RngDistribution,
    [a, b]: [&Tensor; 2],
    shape: &[usize],
) -> Result<Tensor> {
    let element = a.element();
    let a = element.decode(a.bits(0));
    let b = element.decode(b.bits(0));
    ensure!(distribution == RngDistribution::Normal || a.to_f64() < b.to_f64(), "the range to draw from is empty");
    let mut next = || match (distribution, a, b) {
        (RngDistribution::Uniform, Number::Int(low), Number::Int(high)) => Number::Int(rng.i128(low..high)),
        (RngDistribution::Uniform, ..) => {
            let drawn = Number::Float(a.to_f64() + rng.f64() * (b.to_f64() - a.to_f64()));
            // The range does not include its end, to which a value may be rounded.
            if element.decode(element.encode(drawn)) == b { a } else { drawn }
        }
        _ => {
            // The Box-Muller transform gives a normal distribution.
            let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
            Number::Float(a.to_f64() + b.to_f64() * radius * (std::f64::consts::TAU * rng.f64()).cos())
        }
    };
    Tensor::from_numbers(element, shape, (0..element_count(shape)?).map(|_| next()))
}

/// `stablehlo.rng_bit_generator`: the next state, and the bits.
pub(super) fn generate(
    algorithm: RngAlgorithm,
    state: &Tensor,
    element: Element,
    shape: &[usize],
) -> Result<Vec<Tensor>> {
    let count = element_count(shape)?;
    let is_wide = element.width() > 32;
    let mut words: Vec<u64> = state.all_bits().map(|word| word as u64).collect();
    let bits = match (algorithm, state.element().width(), &mut words[..]) {
        (RngAlgorithm::ThreeFry, 64, [key, counter, ..]) if is_wide => three_fry_wide(*key, counter, count),
        (RngAlgorithm::ThreeFry, 64, [key, counter, ..]) => three_fry_narrow(*key, counter, shape),
        (_, 64, [key, low, high]) => philox_words(*key, low, high, count, is_wide),
        // With a state of two words, the key serves as the high half of the counter too.
        (_, 64, [key, low]) => philox_words(*key, low, &mut key.clone(), count, is_wide),
        _ => bail!("the state must be two or three integers of 64 bits, not {}", state.type_name()),
    };
    let state = Tensor::from_bits(state.element(), state.shape(), words.into_iter().map(Bits::from))?;
    let bits = bits.into_iter().map(|word| Bits::from(word) & element.mask());
    Ok(vec![state, Tensor::from_bits(element, shape, bits)?])
}

fn three_fry_wide(key: u64, counter: &mut u64, count: usize) -> Vec<u64> {
    let first = *counter;
    *counter = first.wrapping_add(count as u64);
    (0..count as u64).map(|index| three_fry(key, first.wrapping_add(index))).collect()
}

/// A counter gives two words, which go to neighbours along the first even dimension, or else along the largest.
fn three_fry_narrow(key: u64, counter: &mut u64, shape: &[usize]) -> Vec<u64> {
    let shape = if shape.is_empty() { &[1] } else { shape };
    let largest = (0..shape.len()).rev().max_by_key(|&dim| shape[dim]).unwrap_or(0);
    let paired = shape.iter().position(|size| size % 2 == 0).unwrap_or(largest);
    let mut pair_shape = Shape::from(shape);
    pair_shape[paired] = shape[paired].div_ceil(2);
    let pair_strides = strides(&pair_shape);
    let pairs = three_fry_wide(key, counter, pair_shape.iter().product());
    let word = |offset: usize| {
        let mut index = index_at(shape, offset);
        let half = index[paired] % 2;
        index[paired] /= 2;
        let pair: usize = index.iter().zip(&pair_strides).map(|(index, stride)| index * stride).sum();
        pairs[pair] >> (32 * half)
    };
    (0..shape.iter().product()).map(word).collect()
}

/// Threefry-2x32 with 20 rounds.
fn three_fry(key: u64, counter: u64) -> u64 {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    const PARITY: u32 = 0x1BD1_1BDA;
    let [key_low, key_high] = halves(key);
    let schedule = [key_low, key_high, key_low ^ key_high ^ PARITY];
    let [mut x, mut y] = halves(counter);
    for injection in 0..=5 {
        x = x.wrapping_add(schedule[injection % 3]);
        y = y.wrapping_add(schedule[(injection + 1) % 3]).wrapping_add(injection as u32);
        if injection < 5 {
            for rotation in ROTATIONS[injection % 2] {
                x = x.wrapping_add(y);
                y = y.rotate_left(rotation) ^ x;
            }
        }
    }
    joined([x, y])
}

/// `count` words of 32 or 64 bits. A counter of 128 bits gives four of the former, or two of the latter.
fn philox_words(key: u64, low: &mut u64, high: &mut u64, count: usize, is_wide: bool) -> Vec<u64> {
    let mut counter = u128::from(*high) << 64 | u128::from(*low);
    let mut words = Vec::with_capacity(count + 4);
    while words.len() < count {
        let [a, b, c, d] = philox(key, counter);
        if is_wide {
            words.extend([joined([a, b]), joined([c, d])]);
        } else {
            words.extend([a, b, c, d].map(u64::from));
        }
        counter = counter.wrapping_add(1);
    }
    words.truncate(count);
    *low = counter as u64;
    *high = (counter >> 64) as u64;
    words
}

/// Philox-4x32 with 10 rounds.
fn philox(key: u64, counter: u128) -> [u32; 4] {
    const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_INCREMENTS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
    let mut key = halves(key);
    let mut x = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let [low_0, high_0] = halves(MULTIPLIERS[0] * u64::from(x[0]));
        let [low_1, high_1] = halves(MULTIPLIERS[1] * u64::from(x[2]));
        x = [high_1 ^ x[1] ^ key[0], low_1, high_0 ^ x[3] ^ key[1], low_0];
        key = [0, 1].map(|half| key[half].wrapping_add(KEY_INCREMENTS[half]));
    }
    x
}

fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

fn joined([low, high]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
