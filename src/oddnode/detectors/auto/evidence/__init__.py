"""The kinds of evidence, one in each file. A kind may build on those before it in the list."""

from oddnode.detectors.auto.evidence.block import Block
from oddnode.detectors.auto.evidence.burst import Burst
from oddnode.detectors.auto.evidence.chain import Chain
from oddnode.detectors.auto.evidence.cycle import Cycle
from oddnode.detectors.auto.evidence.extremity import Extremity
from oddnode.detectors.auto.evidence.fan import Fan
from oddnode.detectors.auto.evidence.habit import Habit
from oddnode.detectors.auto.evidence.large_amount import LargeAmount
from oddnode.detectors.auto.evidence.lockstep import Lockstep
from oddnode.detectors.auto.evidence.mismatch import Mismatch
from oddnode.detectors.auto.evidence.pass_through import PassThrough
from oddnode.detectors.auto.evidence.repeated_amount import RepeatedAmount
from oddnode.detectors.auto.evidence.ring import Ring
from oddnode.detectors.auto.evidence.shared_identifier import SharedIdentifier
from oddnode.detectors.auto.evidence.traits import Traits
from oddnode.detectors.auto.evidence.waking import Waking
from oddnode.detectors.auto.scene import Kind

KINDS: list[type[Kind]] = [
    Mismatch,
    Ring,
    Extremity,
    Habit,
    LargeAmount,
    PassThrough,
    Cycle,
    Chain,
    Burst,
    Fan,
    RepeatedAmount,
    Waking,
    Lockstep,
    Block,
    SharedIdentifier,
    Traits,
]
