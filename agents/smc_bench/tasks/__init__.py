"""What is trained on, tested on and measured."""
