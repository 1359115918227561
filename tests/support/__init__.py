"""Servers, clusters and plain reference code for the tests and the timings."""
