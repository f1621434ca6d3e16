"""The learner interface, and the `World` that a learner learns from."""
