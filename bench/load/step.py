"""One unbroken run of a loop, and one worker's share of it."""

from collections.abc import Iterator
from itertools import compress, cycle
from typing import TypeVar

from msgspec import Struct

from bench.load.shape import Shape

T = TypeVar("T")


class Step(Struct, frozen=True, kw_only=True):
    shape: Shape
    start: float  # in the run's time
    round: int = 0  # which cold pass; its span's number too
    requests_left: int | None = None  # of the budget, for all workers together
    cost_left: float | None = None


class Share(Struct, frozen=True):
    """Requests are dealt to seats in turn, and seats to workers.

    A closed loop has a seat for each user, so a worker with more users gets more requests.
    """

    worker: int
    workers: int
    seats: int

    @property
    def own_seats(self) -> range:
        return range(self.worker, self.seats, self.workers)

    @property
    def fraction(self) -> float:
        return len(self.own_seats) / self.seats

    def of(self, total: int) -> int:
        rounds, rest = divmod(total, self.seats)
        return rounds * len(self.own_seats) + len(range(self.worker, rest, self.workers))

    def pick(self, everything: Iterator[T]) -> Iterator[T]:
        if self.workers == 1:
            return everything
        return compress(everything, cycle([seat in self.own_seats for seat in range(self.seats)]))
