//! How a fix is written in the language that built the program.

/// A program is taken for JAX's unless its locations are lines of Rust.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    Rust,
}

impl Language {
    pub fn constraint_function(self) -> &'static str {
        match self {
            Self::Python => "jax.lax.with_sharding_constraint",
            Self::Rust => "sdy::sharding_constraint",
        }
    }

    /// Gives `variable` the value of `expression`, constrained to `spec`.
    pub fn constrain(self, variable: &str, expression: &str, spec: &str) -> String {
        let function = self.constraint_function();
        match self {
            Self::Python => format!("{variable} = {function}({expression}, {spec})"),
            Self::Rust => format!("constrain {expression} to {spec} with {function}."),
        }
    }

    /// The weight `w` as the type `element` of MLIR.
    pub fn cast(self, element: &str) -> String {
        match self {
            Self::Python => format!("w.astype(jnp.{})", numpy_name(element)),
            Self::Rust => format!("the weight as {element}"),
        }
    }

    pub fn all_gather(self, expression: &str) -> String {
        match self {
            Self::Python => format!("jax.lax.all_gather({expression}, ...)"),
            Self::Rust => format!("gather {expression}."),
        }
    }

    /// `argument` starts with `%` if it has no name.
    pub fn donate(self, argument: &str) -> String {
        match self {
            Self::Python if argument.starts_with('%') => "pass donate_argnums to jax.jit.".to_owned(),
            Self::Python => format!("jax.jit(f, donate_argnames={argument:?})"),
            Self::Rust => "donate it with func::donate.".to_owned(),
        }
    }

    /// Where the sharding of a result is stated.
    pub fn result_shardings(self) -> &'static str {
        match self {
            Self::Python => "in out_shardings",
            Self::Rust => "with sdy::set_result_sharding",
        }
    }

    pub fn pad_function(self) -> &'static str {
        match self {
            Self::Python => "jnp.pad",
            Self::Rust => "stablehlo::pad",
        }
    }

    /// What to do about a custom call that has no sharding rule.
    pub fn give_rule(self) -> &'static str {
        match self {
            Self::Python => "call it in a jax.shard_map, or give it a rule with custom_partitioning",
            Self::Rust => "call it in an sdy::manual_computation, or give it a rule with sdy::RuleBuilder",
        }
    }
}

/// What `jax.numpy` calls an element type of MLIR.
fn numpy_name(element: &str) -> String {
    if element == "i1" {
        return "bool_".to_owned();
    }
    let (letters, rest) = element.split_at(element.find(|next: char| next.is_ascii_digit()).unwrap_or(0));
    let family = match letters {
        "f" => "float",
        "bf" => "bfloat",
        "i" => "int",
        "ui" => "uint",
        other => other,
    };
    format!("{family}{}", rest.replacen('E', "_e", 1).to_lowercase())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fix_names_types_as_jax_does() {
        let names = ["bf16", "f16", "f8E4M3FN", "ui8", "i1"].map(super::numpy_name);
        assert_eq!(names, ["bfloat16", "float16", "float8_e4m3fn", "uint8", "bool_"]);
    }
}
