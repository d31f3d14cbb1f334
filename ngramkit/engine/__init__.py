"""The trie and the kernels. Only this package imports Numba."""
