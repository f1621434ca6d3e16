"""Saved learners and recordings."""
