"""Frames and windows."""
