"""One offline HTML page: bundles -> contents -> an entry for each workload -> findings and evidence -> templates."""
