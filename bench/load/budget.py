"""What is left of the scenario's `budget`."""

from math import inf

from msgspec import Struct

from bench.scenario.schema import Budget


class BudgetLeft(Struct):
    requests: float = inf
    cost: float = inf

    @classmethod
    def of(cls, budget: Budget) -> "BudgetLeft":
        return cls(budget.requests or inf, budget.cost or inf)

    def after(self, sent: int, cost: float) -> "BudgetLeft":
        return BudgetLeft(max(0, self.requests - sent), self.cost - cost)
