"""A table of patients with their covariates, and the published summaries of other studies, as `Studies`."""
