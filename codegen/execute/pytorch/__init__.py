"""What serves the PyTorch module of any target: importing it, and calling it with arrays."""
