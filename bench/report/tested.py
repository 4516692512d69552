"""The opening's account of what was tested: how long, under what load, and with what cache."""

from collections.abc import Sequence

from bench.report.format import duration, number
from bench.report.names import listed, sentences, setting_headings
from bench.scenario.cache import CACHE_MODES
from bench.scenario.schema import Synthetic
from bench.store.summary import ConfigurationSummary, Summary
from bench.text.escape import one_line
from bench.text.language import _, ngettext

_SAID_APART = ("load.rate", "load.concurrency", "cache.mode")


def what_was_tested(summary: Summary) -> str:
    configurations = summary.configurations
    if not configurations:
        return ""
    requests = sum(int(c.metrics.get("requests") or 0) for c in configurations)
    size = ngettext(
        "The test counted {count:,} request in {duration}.",
        "The test counted {count:,} requests in {duration}.",
        requests,
        duration=duration(sum(c.seconds for c in configurations)),
    )
    return sentences(size, *_load(configurations), conditions(summary))


def conditions(summary: Summary) -> str:
    """The questions, the settings, the cache and the SLOs: all but the load."""
    configurations = summary.configurations
    parts = [
        ngettext(
            "The golden set (test questions with their expected answers) has {count:,} question.",
            "The golden set (test questions with their expected answers) has {count:,} questions.",
            summary.golden_items,
        )
    ]
    if lengths := dict.fromkeys(c.synthetic for c in configurations if c.synthetic):
        parts = [*([] if all(c.synthetic for c in configurations) else parts), _prompts([*lengths])]
    headings = setting_headings(configurations)
    settings = [heading for key, heading in headings.items() if key not in _SAID_APART]
    if settings:
        parts.append(
            _(
                "Several values were tried for {settings}.",
                settings=listed(settings),
            )
        )
    modes = dict.fromkeys(c.cache_mode for c in configurations if not c.synthetic)
    parts += [_(CACHE_MODES[mode].description) for mode in modes if mode in CACHE_MODES]
    stated = {slo.slo for c in configurations for slo in c.slos if not slo.implied}
    if stated:
        parts.append(
            ngettext(
                "The scenario sets {count:,} service-level objective (SLO): a limit to keep.",
                "The scenario sets {count:,} service-level objectives (SLOs): limits to keep.",
                len(stated),
            )
        )
    return sentences(*parts)


def _prompts(lengths: Sequence[Synthetic]) -> str:
    def each(name: str) -> str:
        return listed([f"{n:,}" for n in sorted({getattr(one, name) for one in lengths})])

    text = _(
        "Every request was a new prompt of {input} tokens, for a reply of up to {output}.",
        input=each("input_tokens"),
        output=each("output_tokens"),
    )
    if not any(one.shared_prefix_tokens for one in lengths):
        return text
    shared = _("Prompts shared their first {count} tokens.", count=each("shared_prefix_tokens"))
    return sentences(text, shared)


def _load(configurations: Sequence[ConfigurationSummary]) -> list[str]:
    rates, users, stages, paces = set[float](), set[int](), dict[str, None](), set[float]()
    for c in configurations:
        if c.stages:
            stages |= dict.fromkeys(one_line(stage.name, 40) for stage in c.stages)
        elif c.rate:
            rates.add(c.rate)
        elif c.concurrency:
            users.add(c.concurrency)
        elif pace := c.metrics.get("offered_qps") or c.metrics.get("qps"):
            paces.add(pace)
    parts = []
    if rates:
        values = listed([f"{rate:,g}" for rate in sorted(rates)])
        parts.append(_("The load was {rates} requests a second.", rates=values))
    if users == {1}:
        parts.append(_("The load was one user, who asked one question after another."))
    elif users:
        values = listed([f"{count:,}" for count in sorted(users)])
        parts.append(_("The load was {users} users asking at once.", users=values))
    if stages:
        parts.append(_("The load went through these stages: {stages}.", stages=listed([*stages])))
    if paces:
        pace_text = number(max(paces))
        parts.append(_("The load came to {rate} requests a second.", rate=pace_text))
    return parts
