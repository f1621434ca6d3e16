"""The ceiling paper's agent, with its graph, algebra and homing."""
