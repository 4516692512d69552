"""Lists of questions with their answers, cut to a size so that the page stays small."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import escape

from bench.report.model import ListedReply, Listing
from bench.report.names import CAUSES, FLIPS, numbered
from bench.store.summary import ConfigurationSummary, Details, Failure
from bench.text.escape import escape_controls, one_line, shorten

LONGEST_TEXT = 1200
MOST_CONTEXTS = 5
_MARKUP_BYTES = 100  # around each text


def listing(
    title: str,
    entries: Iterable[ListedReply],
    total: int,
    budget: int,
    source: str = "summary.json",
) -> Listing:
    kept = []
    for entry in entries:
        texts = [
            entry.question,
            entry.tag,
            entry.aside,
            *(t for _, t in entry.shown + entry.folded),
        ]
        budget -= sum(len(escape(text).encode()) + _MARKUP_BYTES for text in texts)
        if budget < 0:
            break
        kept.append(entry)
    return Listing(title, kept, total, source)


def shown_text(text: str) -> str:
    return escape_controls(shorten(text.strip(), LONGEST_TEXT)) or "(empty)"


def _expected(phrases: Sequence[str] | None) -> str:
    return "(a refusal)" if phrases is None else shown_text("  |  ".join(phrases))


def failures(details: Mapping[int, Details], total: int, budget: int) -> Listing:
    """The same answer to the same question is listed once, the most frequent first."""
    alike: dict[tuple[str, str, str, str], list[tuple[int, Failure]]] = {}
    for n, each in details.items():
        for f in each.failures:
            alike.setdefault((f.id, f.query, f.cause, f.answer or ""), []).append((n, f))
    groups = sorted(alike.values(), key=lambda group: -sum(f.count for _, f in group))

    def entry(group: list[tuple[int, Failure]]) -> ListedReply:
        f, count = group[0][1], sum(f.count for _, f in group)
        where = numbered((n for n, _ in group), total).replace("all", "all configurations")
        times = ("once" if count == 1 else f"{count:,} times") + f", over {where}" * (total > 1)
        aside = " · ".join(one_line(part, 80) for part in (f.id, f.query_type, times) if part)
        shown = [("Expected", _expected(f.expected)), ("Answer", shown_text(f.answer or ""))]
        shown.append(("Why", shown_text(f.reason)))
        folded = [("Unsupported", shown_text("\n".join(f.unsupported)))] if f.unsupported else []
        folded += [
            (f"Context {i} of {len(f.contexts)}", shown_text(context))
            for i, context in enumerate(f.contexts[:MOST_CONTEXTS], 1)
        ]
        return ListedReply(shown_text(f.query), CAUSES[f.cause], aside, shown, folded)

    return listing("Failures", map(entry, groups), len(groups), budget, "requests.csv")


def flips(c: ConfigurationSummary, budget: int) -> Listing:
    found = c.degradation.flips if c.degradation else []
    entries = (
        ListedReply(
            shown_text(flip.query),
            FLIPS[flip.how],
            f"{one_line(flip.id, 80)} · {flip.count:,} of {flip.asked:,} times",
            [("Unloaded", shown_text(flip.unloaded)), ("Under load", shown_text(flip.loaded))]
            + ([("Which answers", shown_text(flip.answer_to))] if flip.answer_to else []),
            [],
        )
        for flip in found
    )
    return listing("Questions that load made wrong", entries, len(found), budget)


def false_hits(c: ConfigurationSummary, budget: int) -> Listing:
    entries = (
        ListedReply(
            shown_text(hit.asked),
            "false hit",
            "",
            [
                ("Cached for", shown_text(hit.primed)),
                ("Answer", shown_text(hit.answer)),
                ("Expected", _expected(hit.expected)),
            ],
            [],
        )
        for hit in c.false_hits
    )
    return listing("False cache hits", entries, len(c.false_hits), budget)
