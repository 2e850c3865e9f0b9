"""What is special to each engine. Importing one of these modules imports its engine."""
