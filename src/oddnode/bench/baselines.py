"""What every result is shown beside: scores that are no detector of ours, by the name of their method."""

from collections.abc import Callable

from oddnode.bench.one_liners import ONE_LINERS
from oddnode.bench.peers import PEERS
from oddnode.bench.yardsticks import YARDSTICKS
from oddnode.graph import Graph
from oddnode.storage import Tree

BASELINES: dict[str, Callable[[Graph], Tree]] = ONE_LINERS | PEERS | YARDSTICKS
