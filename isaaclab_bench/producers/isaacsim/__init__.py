"""Isaac Sim's benchmark classes, for use with and without Kit."""
