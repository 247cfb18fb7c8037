"""What reviewers otherwise work out by hand. Each is named in a note, and explained in docs/conversions.md."""
