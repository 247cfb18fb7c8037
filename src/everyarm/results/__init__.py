"""One result type, whichever engine made it."""
