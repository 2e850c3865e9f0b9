"""Many runs in one table, or in the files that tracking services take."""
