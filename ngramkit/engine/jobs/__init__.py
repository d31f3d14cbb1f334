"""Kernels for the jobs that are done with counts and models."""
