"""What every part of the schema is built from.

The reader turns what people type into these plain values: `30s` and `5%` become numbers, a
relative path becomes absolute, and one value becomes a list where a list is wanted.
"""

from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0, extra={"typed_as": "duration"})]
PositiveSeconds = Annotated[float, Meta(gt=0, extra={"typed_as": "duration"})]
Share = Annotated[float, Meta(ge=0, le=1, extra={"typed_as": "share"})]
ExistingPath = Annotated[str, Meta(extra={"typed_as": "existing_path"})]
AnyPath = Annotated[str, Meta(extra={"typed_as": "path"})]
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
NonNegative = Annotated[float, Meta(ge=0)]


@dataclass_transform(frozen_default=True)  # tells type checkers what msgspec hands down
class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A mapping in a scenario file.

    Describe each field in a `#:` comment, after it or on the lines above it. That text goes into
    the JSON Schema and the key reference.
    """
