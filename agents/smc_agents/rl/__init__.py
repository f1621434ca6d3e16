"""All that loads torch."""
