"""The one place where a user's bytes become text."""

from os import PathLike

from bench.errors import BadInput

AnyPath = str | PathLike[str]

MEGABYTE = 1 << 20
MAX_FILE_BYTES = 512 * MEGABYTE
# Left to choose among all that it knows, the library misreads short files.
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
_GUESSED = {"gb18030": "GBK", "cp1252": "Windows-1252"}


def read_bytes(path: AnyPath, limit: int = MAX_FILE_BYTES) -> bytes:
    data = bytearray()
    try:
        with open(path, "rb") as file:
            # In pieces, because a pipe has no size to ask for.
            while len(data) <= limit and (piece := file.read(MEGABYTE)):
                data += piece
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}. Check the path.", path) from None
    if len(data) > limit:
        raise BadInput(f"is over the limit of {limit / MEGABYTE:g} MB for such a file.", path)
    return bytes(data)


def read_text(path: AnyPath, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with no byte-order mark and with every line ending in `\\n`."""
    return read_noted_text(path, limit)[0]


def read_noted_text(path: AnyPath, limit: int = MAX_FILE_BYTES) -> tuple[str, list[str]]:
    """The text, and a note for the user when its encoding could only be guessed."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        read_bytes(path, limit), cp_isolation=ENCODINGS, threshold=1, preemptive_behaviour=False
    )
    # UTF-8 goes first where it is offered: by its own ranking, a short "5 €" becomes "5 â‚¬".
    found = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if found is None:
        raise BadInput("is not text in UTF-8, UTF-16, GBK or Windows-1252. Save it as UTF-8.", path)
    if (zero := (text := str(found)).find("\0")) >= 0:
        problem = "holds a NUL byte, so it is not plain text. Save it as UTF-8."
        raise BadInput(problem, path, text.count("\n", 0, zero) + 1)
    guess = _GUESSED.get(found.encoding)
    notes = [f"Not UTF-8, so read as {guess}. If letters look wrong, save it as UTF-8."]
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), notes if guess else []
