"""`everyarm app`: a thin layer over the specs and the report, in a browser on the same computer."""
