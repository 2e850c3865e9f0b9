"""An A/B test: two variants in pairs, so that whatever happens on the machine falls on both."""
