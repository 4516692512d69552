"""The `capacity` and `tolerances` sections."""

from bench.scenario.section import Count, Positive, Section


class Capacity(Section):
    max_rate: Positive
    replicas_tested: Count = 1
