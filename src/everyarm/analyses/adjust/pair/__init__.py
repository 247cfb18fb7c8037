"""MAIC and STC: one study with patients, and one published study."""
