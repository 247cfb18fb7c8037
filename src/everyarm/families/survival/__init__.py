"""Times to an event: the family, and what is estimated from one study's patients."""
