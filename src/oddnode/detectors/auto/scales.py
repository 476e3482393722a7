"""The scales that several kinds of evidence share. None is in money, or a share of the log."""

# In days, as `Timeline` counts them.
LONG = 10.0  # what goes on for longer is a way of life, and no episode
SOON = 3.0  # about how long stolen money rests
CLOSE = 0.3  # events so near are one occasion
AT_ONCE = 0.05  # about an hour: a shorter delay says no more

SEVERAL = 5  # members of a block, or shared neighbours in a knot; fewer come together by chance
LIFT = 3  # times what the nodes' degrees explain, from which links are dense

# These bound work and memory. Larger values find the same, more slowly.
NEAREST = 16  # events that are searched from each one
SAMPLE = 1 << 14  # nodes, edges or words that a small model is fitted on
SLOTS = 1 << 13  # of a table of the nodes that one node has met, which stays in the CPU's cache
