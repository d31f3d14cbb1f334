"""KenLM's binary format, version 5: its probing hash tables, and its tries."""
