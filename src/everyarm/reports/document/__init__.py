"""The report as it is read. Each section is a function of an outcome, and changes nothing."""
