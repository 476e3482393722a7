"""The one training loop, the one scoring loop, and where work runs."""
