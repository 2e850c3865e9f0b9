"""Each part of the page, from the groups of runs."""
