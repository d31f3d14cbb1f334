"""Arrays to and from disk, one file format a file."""
