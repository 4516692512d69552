"""Lists of questions with their replies, cut to a size so that the page stays small."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from markupsafe import escape
from msgspec.structs import astuple, replace

from bench.golden.conversations import History
from bench.report.conversations import unknown_owner, whereabouts
from bench.report.model import Facet, ListedReply, Listing
from bench.report.names import CAUSES, FLIPS, numbered
from bench.report.tables import FAILURES, FLIPPED, Numbered
from bench.scoring.rules.refusal import MARKER
from bench.store.details import Details, Failure
from bench.text.escape import escape_controls, one_line, shorten
from bench.text.language import N_, _, ngettext, translate

LONGEST_TEXT = 1200
MOST_CONTEXTS = 5
MOST_TURNS, LONGEST_TURN = 10, 400
FAILURE_BYTES = 2_500_000
LIST_BYTES = 750_000  # for each of the other lists
_MARKUP_BYTES = 130  # around each text

# The cell of the confusion matrix that a wrong reply is in.
OUTCOMES = {
    "tp": N_("answered wrongly"),
    "fn": N_("had an answer, got none"),
    "fp": N_("should have refused"),
    "tn": N_("must be refused, and failed"),
}


def outcome(failure: Failure) -> str:
    answered = not (failure.refused or failure.error)
    if failure.expected is None:
        return "fp" if answered else "tn"
    return "tp" if answered else "fn"


def within(entries: Iterable[ListedReply], budget: int) -> list[ListedReply]:
    """The first entries, as many as fit in so many bytes of the page."""
    kept = []
    for entry in entries:
        texts = [entry.question, entry.tag, entry.aside, str(entry.counts), *entry.facets.values()]
        texts += [text for _label, text in (*entry.shown, *entry.folded)]
        budget -= sum(len(escape(text).encode()) + _MARKUP_BYTES for text in texts)
        if budget < 0:
            break
        kept.append(entry)
    return kept


def shown_text(text: str) -> str:
    return escape_controls(shorten(text.strip(), LONGEST_TEXT)) or _("(empty)")


def shown_answer(text: str, *, refused: bool = False) -> str:
    """A refusal is called one, since its text may be only a marker for programs."""
    if not (refused or MARKER in text):
        return shown_text(text)
    rest = text.replace(MARKER, "").strip()
    return _("(refused to answer) {text}", text=shown_text(rest) if rest else "").strip()


def _expected(phrases: Sequence[str] | None) -> str:
    if phrases is None:
        return _("(a refusal: the question has no answer)")
    return shown_text("  |  ".join(phrases))


def _transcript(turns: History) -> str:
    lines = [_("(earlier turns are left out)")] if turns[:-MOST_TURNS] else []
    for turn in turns[-MOST_TURNS:]:
        lines.append(_("User: {text}", text=one_line(turn.query, LONGEST_TURN)))
        lines.append(_("Service: {text}", text=one_line(shown_answer(turn.answer), LONGEST_TURN)))
    return "\n".join(lines)


def _earlier_turns(history: History) -> list[tuple[str, str]]:
    return [(_("Earlier turns"), _transcript(history))] if history else []


def _configurations(entries: Sequence[ListedReply], names: Mapping[int, str]) -> Facet:
    present = sorted({n for entry in entries for n in entry.counts})
    options = {str(n): one_line(f"#{n} · {names[n]}", 100) for n in present}
    return Facet("configuration", _("Every configuration"), options)


def _facet(
    entries: Sequence[ListedReply], name: str, label: str, wordings: Mapping[str, str] | None = None
) -> Facet:
    values = sorted({entry.facets[name] for entry in entries if entry.facets.get(name)})
    return Facet(name, label, {v: _(wordings[v]) if wordings else one_line(v, 60) for v in values})


def failures(details: Mapping[int, Details], names: Mapping[int, str]) -> Listing:
    """Replies that share their question, text and reason are one entry, the most frequent first."""
    examples: dict[tuple[object, ...], Failure] = {}
    counts: dict[tuple[object, ...], Counter[int]] = {}
    for n, each in details.items():
        for failure in each.failures:
            key = astuple(replace(failure, count=0, contexts=(), unsupported=(), history=()))
            examples.setdefault(key, failure)
            counts.setdefault(key, Counter())[n] += failure.count
    ordered = sorted(examples, key=lambda key: -counts[key].total())
    entries = within((_failure(examples[k], counts[k], len(names)) for k in ordered), FAILURE_BYTES)
    facets = [
        _configurations(entries, names),
        _facet(entries, "cause", _("Every cause"), {str(k): v for k, v in CAUSES.items()}),
        _facet(entries, "type", _("Every question type")),
        _facet(entries, "outcome", _("Every outcome"), OUTCOMES),
        _facet(entries, "error", _("Every kind of error")),
    ]
    return Listing(FAILURES, entries, facets, len(ordered), "requests.csv")


def _failure(f: Failure, counts: Counter[int], total: int) -> ListedReply:
    times = ngettext("{count:,} reply", "{count:,} replies", counts.total())
    if total > 1:
        each = [f"#{n}: {count:,}" for n, count in sorted(counts.items())]
        times += f" ({', '.join(each) if len(each) <= 6 else numbered(counts, total)})"
    shown = [*_earlier_turns(f.history), (_("Expected"), _expected(f.expected))]
    if f.answer is None:
        rest = _("(further replies, whose texts and reasons differ; requests.csv has each one)")
        shown.append((_("Answer"), rest))
    else:
        if f.answer or not f.error:
            shown.append((_("Answer"), shown_answer(f.answer, refused=f.refused and not f.error)))
        reason = f.reason.replace(f'holds the marker "{MARKER}"', N_("the service refused"))
        shown.append((_("Why"), translate(shown_text(reason))))
    if f.unsupported:
        shown.append((_("Not in the passages"), shown_text("\n".join(f.unsupported))))
    passages = [
        (_("{place:d} of {total:d}", place=place, total=len(f.contexts)), shown_text(context))
        for place, context in enumerate(f.contexts[:MOST_CONTEXTS], 1)
    ]
    aside = " · ".join(one_line(part, 80) for part in (f.id, f.query_type, times) if part)
    facets = {"cause": f.cause, "outcome": outcome(f), "error": f.error or ""}
    facets["type"] = one_line(f.query_type or "", 60)
    tag = _(CAUSES[f.cause])
    return ListedReply(shown_text(f.query), tag, aside, shown, dict(counts), facets, passages)


def flips(rows: Numbered, names: Mapping[int, str]) -> Listing:
    """Questions that were right unloaded and wrong under load."""
    found = [(n, flip) for n, c in rows.items() if c.degradation for flip in c.degradation.flips]
    found.sort(key=lambda pair: -pair[1].count)

    def entries() -> Iterable[ListedReply]:
        for n, flip in found:
            shown = [
                *_earlier_turns(flip.history),
                (_("Expected"), _expected(flip.expected)),
                (_("Without load"), shown_answer(flip.unloaded, refused=flip.expected is None)),
                (_("Under load"), shown_answer(flip.loaded, refused=flip.refused)),
            ]
            if flip.answer_to:
                shown.append((_("Which answers"), shown_text(flip.answer_to)))
            times = _("{count:,} of {total:,} replies", count=flip.count, total=flip.asked)
            aside = one_line(f"{one_line(flip.id, 80)} · {times} · {names[n]}", 300)
            tag = _(FLIPS[flip.how])
            yield ListedReply(
                shown_text(flip.query), tag, aside, shown, {n: flip.count}, {"cause": flip.how}
            )

    kept = within(entries(), LIST_BYTES)
    causes = _facet(kept, "cause", _("Every cause"), {str(k): v for k, v in FLIPS.items()})
    facets = [_configurations(kept, names), causes]
    return Listing(FLIPPED, kept, facets, len(found), "summary.json")


def leaks(rows: Numbered, names: Mapping[int, str]) -> Listing:
    """Each reply that held a stranger's code, beside the conversation that the code belongs to."""
    entries = []
    for n, leak in ((n, leak) for n, c in rows.items() for leak in c.leaks):
        shown = [
            (_("The code's own conversation"), _transcript(leak.owner_turns) or unknown_owner()),
            (_("The conversation that got it"), _transcript(leak.turns)),
            (_("Leaked"), f"{shown_text(leak.excerpt)} {whereabouts(leak)}"),
        ]
        sessions = " → ".join(filter(None, (leak.owner, leak.conversation)))
        aside = " · ".join(filter(None, (leak.phase, sessions, leak.trace_id, names[n])))
        question = shown_text(leak.turns[-1].query)
        entries.append(ListedReply(question, _("leak"), one_line(aside, 300), shown, {n: 1}))
    kept, total = (
        within(entries, LIST_BYTES),
        sum(c.metrics.get("leaks") or 0 for c in rows.values()),
    )
    return Listing("leak-list", kept, [_configurations(kept, names)], int(total), "requests.csv")


def false_hits(rows: Numbered, names: Mapping[int, str]) -> Listing:
    """Look-alike questions that were served another question's cached answer."""
    found = [(n, hit) for n, c in rows.items() for hit in c.false_hits]
    entries = (
        ListedReply(
            shown_text(hit.asked),
            _("false hit"),
            names[n],
            [
                (_("Expected"), _expected(hit.expected)),
                (_("Answer"), shown_answer(hit.answer)),
                (_("Cached for"), shown_text(hit.primed)),
            ],
            {n: 1},
        )
        for n, hit in found
    )
    kept = within(entries, LIST_BYTES)
    return Listing(
        "false-hit-list", kept, [_configurations(kept, names)], len(found), "summary.json"
    )
