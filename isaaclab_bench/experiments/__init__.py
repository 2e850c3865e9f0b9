"""Many runs that answer one question: repeats, an A/B test, or a sweep."""
