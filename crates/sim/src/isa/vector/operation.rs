//! What an instruction computes in each lane.

use std::sync::Arc;

use super::Source;
use crate::isa::types::Type;
use crate::isa::wave::Wave;
use crate::machine::Lanes;

/// Reads the sources, and fills in the result of each lane.
pub type Compute = Arc<dyn Fn(&[Source], &Wave, &mut Lanes) + Send + Sync>;

pub struct Operation {
    pub result: Type,
    pub sources: Vec<Type>,
    pub compute: Compute,
    /// A second result, with a bit for each lane.
    pub carry: Option<Compute>,
}

/// Applies `function` to the values of each lane. A float is the bits of an f64.
pub fn lanewise<const N: usize>(function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static) -> Compute {
    Arc::new(move |sources, wave, results| {
        let mut inputs = [[0; 64]; N];
        for (source, input) in sources.iter().zip(&mut inputs) {
            source.read(wave, input);
        }
        for (lane, result) in results[..wave.size].iter_mut().enumerate() {
            *result = function(std::array::from_fn(|index| inputs[index][lane]));
        }
    })
}

/// Like [`lanewise`], where all values are floats.
pub fn on_floats<const N: usize>(function: impl Fn([f64; N]) -> f64 + Send + Sync + 'static) -> Compute {
    lanewise(move |bits| function(bits.map(f64::from_bits)).to_bits())
}

impl Operation {
    pub fn new<const N: usize>(
        result: Type,
        sources: [Type; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self { result, sources: sources.to_vec(), compute: lanewise(function), carry: None }
    }

    /// One whose operands and result all have the type `ty`.
    pub fn of<const N: usize>(ty: Type, function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static) -> Self {
        Self::new(ty, [ty; N], function)
    }

    pub fn of_floats<const N: usize>(ty: Type, function: impl Fn([f64; N]) -> f64 + Send + Sync + 'static) -> Self {
        Self { result: ty, sources: vec![ty; N], compute: on_floats(function), carry: None }
    }

    pub fn with_carry<const N: usize>(self, carries: impl Fn([u64; N]) -> bool + Send + Sync + 'static) -> Self {
        Self { carry: Some(lanewise(move |values| carries(values).into())), ..self }
    }
}
