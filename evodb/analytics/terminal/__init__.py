"""Charts in braille dots, for the command line and the TUI."""
