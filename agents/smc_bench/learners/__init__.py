"""Presets, baselines and users' files."""
