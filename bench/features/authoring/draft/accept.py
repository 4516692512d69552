"""A person's verdict on what a model drafted."""

from msgspec.structs import replace

from bench.golden.item import Item

DRAFTED_PARAPHRASES = "drafted_wordings"  # a model's additions to an item that a person wrote


def accepted(item: Item) -> Item:
    extra = {name: value for name, value in item.extra.items() if name != DRAFTED_PARAPHRASES}
    near_misses = tuple(map(accepted, item.near_misses))
    return replace(item, drafted_by=None, near_misses=near_misses, extra=extra)


def is_wholly_drafted(item: Item) -> bool:
    return item.drafted_by is not None and DRAFTED_PARAPHRASES not in item.extra


def rejected(item: Item) -> Item | None:
    """What a person wrote of the item, if anything."""
    if is_wholly_drafted(item):
        return None
    drafted = item.extra.get(DRAFTED_PARAPHRASES) or ()
    return replace(
        accepted(item),
        paraphrases=tuple(text for text in item.paraphrases if text not in drafted),
        near_misses=tuple(miss for miss in item.near_misses if not miss.unreviewed),
    )


def card(item: Item, label: str = "question") -> list[tuple[str, str]]:
    """What a reviewer needs to see, as labelled lines."""
    lines = [(label, item.query)]
    if item.answerable or item.must_refuse:
        lines.append(("answer", " | ".join(item.expected_answer or ["(must be refused)"])))
    if item.source:
        lines.append(("source", ", ".join(item.source)))
    if isinstance(evidence := item.extra.get("evidence"), list):
        lines += [("evidence", str(sentence)) for sentence in evidence]
    lines += [("paraphrase", text) for text in item.paraphrases]
    return lines + [line for miss in item.near_misses for line in card(miss, "near miss")]
