"""The `scoring` section: who decides what is right."""

from bench.scenario.section import Count, Section, Share


class Scoring(Section):
    scorer: str = "rules"
    refusal_markers: tuple[str, ...] = ()
    k: tuple[Count, ...] = (1, 3, 5, 10)
    max_hallucination_rate: Share | None = None
