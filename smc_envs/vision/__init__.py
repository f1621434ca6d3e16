"""What the retina and the camera share."""
