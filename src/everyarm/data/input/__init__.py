"""From the file that a user has to `Data`: sheets of text, their layouts, and rows that are checked."""
