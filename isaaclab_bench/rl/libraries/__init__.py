"""What is special to each RL library. Importing one of these modules imports its library."""
