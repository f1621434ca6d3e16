"""The arm paper's agent, and its searches."""
