"""Where a wrong answer came from: the retriever or the generator."""

from bench.golden.item import Item
from bench.scoring.retrieval import source_ranks
from bench.scoring.rules.passage import FUNCTION_WORDS, passage
from bench.store.reply import Reply
from bench.store.score import Cause
from bench.text.language import _
from bench.text.normalise import tokens

QUOTABLE = 8  # tokens; a longer expected answer is seldom in a passage word for word
_YES_OR_NO = FUNCTION_WORDS | {"true", "false", "否"}


def diagnose(item: Item, reply: Reply, refused: bool) -> tuple[Cause, str]:
    """The cause of a reply that came without error but is not right, and the evidence for it."""
    if item.must_refuse:
        return "should_have_refused", _("the question must be refused")
    retrieved, why = _had_evidence(item, reply)
    if retrieved is None:
        return "refused" if refused else "wrong", why
    if retrieved:
        return "refused_wrongly" if refused else "answered_wrongly", why
    return "not_retrieved", why


def _had_evidence(item: Item, reply: Reply) -> tuple[bool | None, str]:
    if reply.contexts is None and reply.context_ids is None:
        return None, ""
    if not reply.contexts and not reply.context_ids:
        return False, _("nothing was retrieved")
    if item.source and reply.context_ids:
        ranks = source_ranks(item.source, reply.context_ids)
        if missing := [source for source in item.source if source not in ranks]:
            return False, _("not retrieved: {sources}", sources=", ".join(missing[:5]))
        places = [_("{id} at rank {rank:d}", id=id, rank=rank) for id, rank in ranks.items()]
        return True, _("retrieved: {places}", places=", ".join(places[:5]))
    if not reply.contexts or not isinstance(item.expected_answer, tuple):
        return None, ""
    quotable = False
    for phrase in item.expected_answer:
        words = tokens(phrase)
        if not _YES_OR_NO.issuperset(words):
            quotable |= len(words) <= QUOTABLE
            spaced = f" {' '.join(words)} "
            for rank, text in enumerate(reply.contexts, 1):
                if spaced in passage(text).spaced:
                    return True, _(
                        "retrieved passage {rank:d} holds the expected answer", rank=rank
                    )
    return (False, _("no retrieved passage holds the expected answer")) if quotable else (None, "")
