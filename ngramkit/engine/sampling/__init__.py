"""Kernels that draw words from a model, without building a distribution for each."""
