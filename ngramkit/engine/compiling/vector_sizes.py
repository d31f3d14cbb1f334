"""How much one SIMD comparison covers."""

COMPARED_BYTES = 16
SCAN = 8  # Words in one AVX2 register.
