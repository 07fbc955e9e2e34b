"""Worker processes, and the streams that they print to."""
