"""The kinds of evidence, one in each file. A kind may build on those before it in the list."""

from pkgutil import resolve_name

from oddnode.detectors.auto.scene import Kind

_FILES_AND_CLASSES = [
    "mismatch.Mismatch",
    "ring.Ring",
    "extremity.Extremity",
    "habit.Habit",
    "large_amount.LargeAmount",
    "pass_through.PassThrough",
    "cycle.Cycle",
    "chain.Chain",
    "burst.Burst",
    "fan.Fan",
    "repeated_amount.RepeatedAmount",
    "waking.Waking",
    "lockstep.Lockstep",
    "block.Block",
    "shared_identifier.SharedIdentifier",
    "traits.Traits",
]
KINDS: list[type[Kind]] = [resolve_name(f"{__name__}.{name}") for name in _FILES_AND_CLASSES]
