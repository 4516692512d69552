"""The items that a scenario's `golden` section stands for."""

from bench.errors import BadSetting
from bench.golden.read import GoldenSet, read_golden
from bench.golden.synthetic import synthetic_items
from bench.scenario.schema import Golden


def golden_set(source: Golden) -> GoldenSet:
    wanted = source.synthetic
    if source.path and not wanted:
        return read_golden(
            source.path, columns=source.columns, sheet=source.sheet, vectors=source.vectors
        )
    if not wanted:
        raise BadSetting("golden", "'path' is missing. Name a file, or give `synthetic`.")
    if source != Golden(synthetic=wanted):
        raise BadSetting(
            "golden.synthetic", "takes the place of a file. Remove golden's other keys."
        )
    description = f"a new prompt of {wanted.input_tokens:,} tokens"
    if wanted.shared_prefix_tokens:
        description += f", {wanted.shared_prefix_tokens:,} of them shared"
    description += f", for a reply of {wanted.output_tokens:,}"
    return GoldenSet(
        synthetic_items(description), {}, [], summary=f"Each request is {description}."
    )
