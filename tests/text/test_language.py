import pytest

from bench.text import language
from bench.text.language import _, ngettext, translate, use_language

CATALOGUE = """
msgid ""
msgstr ""
"Content-Type: text/plain; charset=utf-8\\n"
"Plural-Forms: nplurals=1; plural=0;\\n"

msgid "{count:,} reply was cut short."
msgid_plural "{count:,} replies were cut short."
msgstr[0] "{count:,} 条回复被截断。"

msgid "No valid measurement in {name}: {cause}"
msgstr "{name} 没有有效测量：{cause}"

msgid "It was killed. Run it again."
msgstr "进程被终止，请重新运行。"
"""


@pytest.fixture(scope="module")
def translated(tmp_path_factory):
    """Enters a language that has only the messages above."""
    folder = tmp_path_factory.mktemp("locale")
    (folder / "test.po").write_text(CATALOGUE, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(language, "CATALOGUES", folder)
        yield lambda: use_language("test")


def cut_short(count):
    return ngettext("{count:,} reply was cut short.", "{count:,} replies were cut short.", count)


def test_a_message_is_english_outside_the_context(translated):
    with translated():
        assert cut_short(1200) == "1,200 条回复被截断。"
    assert cut_short(1200) == "1,200 replies were cut short."
    assert cut_short(1) == "1 reply was cut short."


def test_stored_english_is_translated_with_the_messages_inside_it(translated):
    stored = _(
        "No valid measurement in {name}: {cause}",
        name="ef=10",
        cause="It was killed. Run it again.",
    )
    with translated():
        assert translate(stored) == "ef=10 没有有效测量：进程被终止，请重新运行。"


def test_each_of_several_messages_is_translated_and_unknown_text_is_kept(translated):
    stored = f"It was killed. Run it again. {{odd}} words. {cut_short(3)}"
    with translated():
        assert translate(stored) == "进程被终止，请重新运行。{odd} words. 3 条回复被截断。"
