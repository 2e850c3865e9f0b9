"""Many runs that answer one question: repeats, an A/B test, an explanation, a bisection, a search or a sweep."""
