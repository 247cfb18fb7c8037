"""From data to a report: run what applies, describe it once, and write it in each format."""
