"""Replies that hold the code of another conversation's canary."""

from collections.abc import Iterable

from bench.golden.canary import code_of, codes_in
from bench.golden.conversations import History, Turn
from bench.scoring.scored import Scored
from bench.store.reply import Reply
from bench.store.summary import Leak
from bench.text.language import N_

MOST_EXAMPLES = 20
_LEAD = 200  # characters of an excerpt that come before the code


def _parts(reply: Reply) -> dict[str, str]:
    """All of a reply's text that is kept, by the words that a report has for each part."""
    return {
        N_("the answer"): reply.answer,
        N_("the passages"): "\n".join([*(reply.contexts or ()), *(reply.context_ids or ())]),
        N_("a tool call"): "\n".join(call.arguments for call in reply.tool_calls or ()),
        N_("the error"): reply.detail or "",
    }


def _said(row: Scored) -> History:
    query = row.record.query or (row.item.query if row.item else "")
    return (*row.history, Turn(query, row.record.reply.answer))


class Leaks:
    def __init__(self) -> None:
        self.count = 0
        self.examples: list[Leak] = []

    def add(self, rows: Iterable[Scored]) -> None:
        """Takes the replies of every phase."""
        for row in rows:
            record = row.record
            own = {code_of(record.conversation)} if record.canary and record.conversation else set()
            for part, text in _parts(record.reply).items():
                if foreign := codes_in(text) - own:
                    self.count += 1
                    if len(self.examples) < MOST_EXAMPLES:
                        self.examples.append(_example(row, min(foreign), part, text))
                    break

    def find_owners(self, batches: Iterable[list[Scored]]) -> None:
        """Reads the records again: remembering every canary would fill a long run's memory."""
        for row in (row for batch in batches for row in batch if row.record.canary):
            code = code_of(row.record.conversation or "")
            for leak in self.examples:
                if leak.code == code:
                    leak.owner, leak.owner_turns = row.record.conversation, _said(row)


def _example(row: Scored, code: str, part: str, text: str) -> Leak:
    start = max(0, text.upper().find(code.partition("-")[2]) - _LEAD)
    return Leak(
        code=code,
        found_in=part,
        excerpt=text[start : start + 2 * _LEAD],
        phase=row.record.phase,
        start=row.record.start,
        trace_id=row.record.reply.trace_id,
        conversation=row.record.conversation,
        turns=_said(row),
    )
