"""Networks of hazards that change over time: their model, its mode, its sampler and its export to JAGS."""
