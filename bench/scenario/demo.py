"""The `params` of a `kind: demo` target."""

from bench.scenario.section import Count, Section


class DemoSettings(Section):
    top_k: Count = 3
