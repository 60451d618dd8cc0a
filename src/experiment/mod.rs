//! Prompts, the two modes, scheduling, retries and the budget.
