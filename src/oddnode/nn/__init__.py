"""PyTorch blocks. A model is written once, from these, and runs on every device.

Equation numbers are those of the SCALA paper.
"""
