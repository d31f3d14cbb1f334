"""Kernels that find the sentences and the words of running text."""
