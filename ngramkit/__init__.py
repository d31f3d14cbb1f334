"""Classical n-gram language models: count, smooth, evaluate and generate."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that importing ngramkit is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
