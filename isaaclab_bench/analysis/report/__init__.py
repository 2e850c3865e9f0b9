"""One offline HTML page: bundles -> records -> sections of charts and tables -> templates."""
