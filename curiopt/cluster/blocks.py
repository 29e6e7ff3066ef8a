"""The decomposition's blocks, on the workers.

A block never changes, so it stays in its worker's memory between rounds, and Dask rebuilds it if that worker is lost.
The selections travel with each step, so a lost worker costs no earlier step.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from curiopt.cluster import tasks
from curiopt.data.progress import Advance
from curiopt.reranking.across_users.rows import Part
from curiopt_solvers.decomposition.blocks import Block, Blocks, LocalBlocks, Result
from curiopt_solvers.program.arrays import Ints

# Up to this size, a round takes less time than the messages that would spread it over the workers.
SMALL_SIZE = 500_000


@dataclass(frozen=True, eq=False)
class Held:
    """What a worker keeps of one partition, as `Part.block` gives it."""

    part: Part
    block: Block
    users: Ints

    def __sizeof__(self) -> int:
        """With the block, which is a copy of the part's programs."""
        return self.part.__sizeof__() * 3 // 2


@dataclass
class ClusterBlocks:
    """`Blocks`, over futures of `Held` in the order of their partitions."""

    client: tasks.Client
    held: list[Any]
    advance: Advance

    def each(self, step: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> list[Result]:
        own = [(held, step, *call) for held, call in zip(self.held, calls, strict=False)]
        results = tasks.gather(self.client, _take_step, own)
        self.advance(1)
        return results


def blocks_of(client: tasks.Client, held: list[Any], size: float, advance: Advance) -> Blocks:
    """The blocks where they lie or, if they are small, copies of them in this process."""
    if size <= SMALL_SIZE:
        return LocalBlocks(tasks.gather(client, _block_of, zip(held)))
    return ClusterBlocks(client, held, advance)


def _take_step(held: Held, step: Callable[..., Result], *arguments: Any) -> Result:
    return step(held.block, *arguments)


def _block_of(held: Held) -> Block:
    return held.block
