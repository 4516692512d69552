"""People's verdicts, laid over the scorer's, and what they say of the service and the scorer."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from bench.golden.item import Item
from bench.scoring.diagnosis import diagnose
from bench.scoring.labels import Label, ReviewEntry, SheetDraw, key_of
from bench.scoring.rules.grounding import Grounding, ground
from bench.scoring.sampling import chances
from bench.scoring.scored import Draw, Scored
from bench.scoring.text_metrics import text_measures
from bench.store.reply import Reply
from bench.store.score import Score
from bench.store.summary import Review
from bench.text.language import _


class People:
    """A person's verdict holds for every reply that gave the same answer to the same item.

    `weights` are those of the answers that form a random sample, by key.
    """

    def __init__(self, labels: Mapping[str, Label], weights: Mapping[str, float] = {}) -> None:
        self.labels, self._weights = labels, weights
        self._ids = {label.id for label in labels.values()}
        self.applied: dict[str, ReviewEntry] = {}  # each verdict so far, beside the scorer's

    def overrule(self, row: Scored) -> None:
        item, reply, score = row.item, row.record.reply, row.score
        if not (self.labels and item and score) or reply.error:
            return
        key = key_of(item, reply.answer) if item.id in self._ids else ""
        if not (label := self.labels.get(key)):
            row.review = Draw(0, score) if self._weights else None
            return
        entry = replace(ReviewEntry.of(item, score), verdict=label.verdict)
        if entry.outcome is None:
            return
        self.applied[key] = entry
        row.score = _overruled(item, reply, score, label, *entry.outcome)
        if key in self._weights:
            row.review = Draw(self._weights[key], score, int(key[1:14], 16))


def sheet_weights(entries: Mapping[str, ReviewEntry], trials: list[int]) -> dict[str, float]:
    """For the answers on sheets that were drawn from these trials, and wholly filled in.

    On any other sheet, people may have skipped the hard answers, so it is no random sample.
    """
    draws = [(key, draw) for key, entry in entries.items() for draw in entry.draws]
    unfinished = {draw.sheet for key, draw in draws if entries[key].is_open}
    strata: dict[str, dict[str, SheetDraw]] = defaultdict(dict)
    for key, draw in draws:
        if draw.sheet not in unfinished and draw.trials == trials:
            strata[draw.stratum].setdefault(key, draw)
    weights: dict[str, float] = {}
    for drawn in strata.values():
        # A later sheet is drawn from what the earlier ones left, so together they are one sample.
        total = max(draw.stratum_requests for draw in drawn.values())
        requests = np.array([draw.requests for draw in drawn.values()])
        weights.update(zip(drawn, 1 / chances(requests, total, len(drawn)), strict=True))
    return weights


def summarise(
    entries: Collection[ReviewEntry], applied: Collection[ReviewEntry] = ()
) -> Review | None:
    """`entries` have the scorer's verdicts at the time of export, and `applied` the present."""
    judged = [entry for entry in entries if entry.verdict]
    ratings = [entry.rating for entry in entries if entry.rating]
    if not judged and not ratings:
        return None
    agreement, kappa = _agreement(_verdict_pairs(judged))
    with_judge = _verdict_pairs([entry for entry in applied if entry.decided_by == "judge"])
    judge_agreement, judge_kappa = _agreement(with_judge)
    return Review(
        reviewed=len(judged),
        overridden=sum(entry.overrides for entry in judged),
        agreement=agreement,
        kappa=kappa,
        rated=len(ratings),
        mean_rating=sum(ratings) / len(ratings) if ratings else None,
        satisfaction=sum(rating >= 4 for rating in ratings) / len(ratings) if ratings else None,
        judged=len(with_judge),
        judge_agreement=judge_agreement,
        judge_kappa=judge_kappa,
    )


def _verdict_pairs(entries: Sequence[ReviewEntry]) -> list[tuple[bool, bool]]:
    """Whether the scorer, and whether the person, took each answer as right."""
    return [
        (entry.scorer_correct, entry.outcome.correct)
        for entry in entries
        if entry.scorer_correct is not None and entry.outcome
    ]


def _agreement(pairs: list[tuple[bool, bool]]) -> tuple[float | None, float | None]:
    """The share that agree, and Cohen's kappa."""
    if not pairs:
        return None, None
    agreement = sum(scorer == person for scorer, person in pairs) / len(pairs)
    scorer, person = (sum(column) / len(pairs) for column in zip(*pairs, strict=True))
    chance = scorer * person + (1 - scorer) * (1 - person)
    return agreement, (agreement - chance) / (1 - chance) if chance < 1 else None


def _overruled(
    item: Item, reply: Reply, score: Score, label: Label, refused: bool, correct: bool
) -> Score:
    if refused != score.refused:
        score = _as_refused(item, reply, score, refused)
    cause, why = (None, "") if correct else diagnose(item, reply, refused)
    reason = _("a person marked it {verdict}", verdict=label.verdict)
    reason += f": {label.note}" if label.note else ""
    return replace(
        score,
        correct=correct,
        sure=True,
        decided_by="people",
        error_class="",
        failure=None,
        cause=cause,
        reason=f"{reason}; {why}" if why else reason,
        unscored=tuple(part for part in score.unscored if part != "correct"),
    )


def _as_refused(item: Item, reply: Reply, score: Score, refused: bool) -> Score:
    """Groundedness and the text measures depend on whether the reply was a refusal."""
    grounding = Grounding(None)
    if reply.contexts is not None and not (refused or reply.masked):
        grounding = ground(reply.answer, reply.contexts, item.query)
    before = text_measures(item, reply.answer, score.refused, score.measures)
    others = {name: value for name, value in score.measures.items() if name not in before}
    return replace(
        score,
        refused=refused,
        groundedness=grounding.share,
        unsupported=grounding.unsupported,
        measures=others | text_measures(item, reply.answer, refused, score.measures),
        unscored=(),
    )
