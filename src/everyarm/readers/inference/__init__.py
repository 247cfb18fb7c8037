"""Roles for headers that no known layout has, from their words and their values together."""
