"""Times generated kernels on a real GPU or NPU."""
