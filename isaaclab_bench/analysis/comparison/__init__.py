"""Says whether a candidate's runs are slower than a baseline's."""
