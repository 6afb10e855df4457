//! Why a tensor is sharded as it is.

use std::cmp::Reverse;

use smalti_ir::{Op, Result, Value, ensure};
use smalti_shardy::{self as sdy, AxisRefAttr, Carrier, Hop, TensorShardingAttr};

use super::{Study, group, short_name, signature, source};
use crate::{Cause, Explanation, Link, Tensor};

/// A line can make very many tensors.
const MAX_TENSORS: usize = 4;

impl Study<'_> {
    pub(super) fn explain(&self, module: Op, query: &str) -> Result<Vec<Explanation>> {
        let ir = self.ir;
        let place = query.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
        let (file, line) = match (signature::matching(self.ports, query), place) {
            (Err(_), Some(place)) => place,
            (ports, _) => {
                let explain = |port: &signature::Port| {
                    Ok(self.explanation(port.tensor(ir), port.describe(ir)?, port.sharding(ir), None))
                };
                return ports?.into_iter().map(explain).collect();
            }
        };
        let ops = module.walk(ir).filter(|op| source::frames(ir, op.loc(ir)).any(|frame| frame.is_at(file, line)));
        let values = ops.flat_map(|op| op.results(ir).iter().map(move |&value| (op, value)));
        let keyed = values.map(|(op, value)| ((value.ty(ir), sdy::sharding_of(ir, value)), (op, value)));
        let mut values: Vec<(Op, Value)> = group(keyed).into_iter().map(|alike| alike[0]).collect();
        ensure!(!values.is_empty(), "no op of the program comes from {query}");
        values.sort_by_key(|(_, value)| Reverse(value.ty(ir).element_count(ir)));
        let explain = |&(op, value): &(Op, Value)| {
            let sharding = sdy::sharding_of(ir, value);
            let name = source::primitive(ir, op.loc(ir)).unwrap_or_else(|| short_name(op.name(ir)));
            let tensor = signature::describe(ir, op, name, value.ty(ir), sharding)?;
            Ok(self.explanation(value.into(), tensor, sharding, source::line_of(ir, op.loc(ir))))
        };
        values.iter().take(MAX_TENSORS).map(explain).collect()
    }

    fn explanation(
        &self,
        subject: sdy::Tensor,
        tensor: Tensor,
        sharding: Option<TensorShardingAttr>,
        location: Option<String>,
    ) -> Explanation {
        let ir = self.ir;
        let axes = tensor.dims.iter().enumerate().flat_map(|(dim, axes)| axes.iter().map(move |axis| (dim, axis)));
        let cause = |((dim, axis), reference): ((usize, &crate::Axis), AxisRefAttr)| {
            let hops = self.propagation.origin(ir, subject, reference).map(|origin| origin.hops).unwrap_or_default();
            let annotation =
                self.cause(subject, reference).map_or_else(|| "an unknown annotation".to_owned(), |it| it.text());
            Cause { axis: axis.clone(), dim, annotation, chain: hops.iter().filter_map(|hop| self.link(hop)).collect() }
        };
        let causes = axes.zip(sharding.iter().flat_map(|sharding| sharding.sharded_axes(ir))).map(cause).collect();
        Explanation { tensor, location, causes }
    }

    fn link(&self, hop: &Hop) -> Option<Link> {
        let (op, loc) = match hop.carrier {
            Carrier::Op { name, loc, .. } => (short_name(name.as_str(self.ir)), loc),
            Carrier::Group => ("shard_alike", hop.to.loc),
            Carrier::Copy => return None,
        };
        let location = source::line_of(self.ir, loc);
        // JAX gives no lines to `main` itself, or to the ops of its own small functions.
        let op = match (op, &location) {
            ("func", None) => "return",
            ("func", Some(_)) => "call",
            (_, None) => return None,
            _ => op,
        };
        Some(Link { op: op.to_owned(), location })
    }
}
