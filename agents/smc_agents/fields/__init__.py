"""The retina paper's agent, and `field-map`."""
