"""Tables with a row for each patient's time to an event."""
