"""Patients from published survival curves."""
