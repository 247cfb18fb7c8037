"""What the worker processes do. Each job is a function of a `Job` that yields messages for the screen."""
