"""One offline HTML page: bundles -> runs -> sections of charts and tables -> templates."""
