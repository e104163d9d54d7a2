"""Box files, job files and exports."""
