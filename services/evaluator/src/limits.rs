use std::time::Instant;

use postern_cel::Budget;

/// Bounds on the work that a policy may do. Past one, its binding fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The cost of one CEL expression, in the API server's units. A binding's expressions together
    /// may cost ten times as much.
    pub cel_cost: u64,
    /// The steps that one constraint's Rego may take. Each 16 bytes that it builds count as one.
    pub rego_steps: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            cel_cost: Budget::DEFAULT_EXPRESSION_LIMIT,
            rego_steps: postern_rego::Budget::DEFAULT_STEPS,
        }
    }
}

impl Limits {
    /// The budget for one run of one binding.
    pub(crate) fn cel_budget(&self, deadline: Instant) -> Budget {
        Budget::default()
            .with_expression_limit(self.cel_cost)
            .with_total_limit(self.cel_cost.saturating_mul(10))
            .with_deadline(deadline)
    }
}
