"""PyTorch blocks. A model is written once, from these, and runs on every device."""
