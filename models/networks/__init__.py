"""The networks, one architecture a file. Importing any of them loads torch."""
