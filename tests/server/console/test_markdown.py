import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.console.scenes import MARKUP, TECHNICAL
from tieline.server.console import filters, markdown

TAGS = "a blockquote br code em hr li ol p pre s span strong table tbody td th thead tr ul"
PIECES = [
    *("[", "]", "(", ")", "![", "](", "<", ">", '"', "'", "`", "```", "```html\n", "\n", "\n\n", " ", "*", "# ", "> "),
    *("|a|b|\n|-:|:-:|\n", "1. ", "\\", "&#x6a;", "&colon;", "javascript:alert(1)", "data:text/html,x", "//a.example"),
    *("https://a.example/", "mailto:a@a.example", " onclick=x ", "[a]: ", "[a]()", "/sign-out", MARKUP),
]


class Checker(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split()
        for name, value in attributes:
            assert name in ("class", "href", "title", "target", "rel", "tabindex", "start", "value")
            assert name != "href" or re.match("https?://|mailto:", value)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_text_becomes_active_markup(text):
    Checker().feed(markdown.render(text))


@pytest.mark.parametrize(
    "target", ["javascript:alert(1)", "JaVa&#x53;cript:x", "data:image/png;base64,x", "//a.b", "/x"]
)
def test_an_unsafe_link_or_image_stays_text(target):
    rendered = markdown.render(f"[a]({target}) ![b]({target}) <{target}>")
    assert "<a" not in rendered and "<img" not in rendered and "[a](" in rendered


def test_web_links_open_apart_and_images_become_links():
    rendered = markdown.render("[a](https://a.example) ![b](https://b.example/i.png) see https://c.example/x?a=1&b=2.")
    links = re.findall(r'<a href="([^"]+)"[^>]*noopener noreferrer', rendered)
    assert links == ["https://a.example", "https://b.example/i.png", "https://c.example/x?a=1&amp;b=2"]
    assert "<img" not in rendered


def test_code_is_highlighted_in_every_listed_language_unless_its_lines_are_huge():
    assert '<span class="t-k">def</span>' in markdown.render("```Python\ndef f(): ...\n```")
    assert "<span" not in markdown.render(f"```python\ndef {'f' * 500}(): ...\n```")
    for language in [*markdown._LANGUAGES.split(), "yml", "unknown"]:
        assert "word" in markdown.render(f"```{language}\nword\n```")


def test_a_small_text_cannot_make_a_huge_table():
    assert '<td class="right">1</td>' in markdown.render("|a|\n|-:|\n|1|")
    assert len(markdown.render("|a" * 200 + "\n" + "|-" * 200 + "\nx" * 300)) < 5_000


@pytest.mark.parametrize("run", ["_", "*a", "a\n\n", "- a\n", "["])
def test_a_text_of_little_but_marks_is_shown_as_typed(run):
    marks = run * (50_000 // len(run))
    assert markdown.render(f"<b> {marks}") == f'<pre tabindex="0"><code>&lt;b&gt; {marks}</code></pre>'


def test_the_longest_ordinary_message_is_still_formatted():
    line = "- **Done:** `order_store.py` now pages its results, as [the plan](https://a.example) says.\n"
    assert markdown.render(line * 550).count("<strong>") == 550


def shown(text):
    return html.unescape(re.sub("<[^>]*>", "", markdown.render(text))).strip()


@pytest.mark.parametrize("text", TECHNICAL)
def test_technical_text_is_shown_as_written(text):
    assert shown(text) == text
    assert filters.preview(text) == " ".join(text.split())


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("It is **done**.", "<strong>done</strong>."),
        ("(**`a_b`**), **Note:** x", "(<strong><code>a_b</code></strong>), <strong>Note:</strong> x"),
        ("请**先备份**数据库", "<strong>先备份</strong>"),
        ("**src/__init__.py** and src/**", "<strong>src/__init__.py</strong> and src/**"),
        ("~~old~~ and *new*", "<s>old</s> and <em>*new*</em>"),
        ("## Plan\n> quoted", '<p class="heading">Plan</p><blockquote>'),
        ("- old\n+ new", '<ul class="plus"><li>new'),
        ("2. yes\n5. no", '<li value="5">no'),
        ("a\n    b", '<br>\n<span class="spaces">    </span>b'),
        ("|run|\n|-|\n|ls | wc|", "ls | wc"),
        ("<https://a.example/a%20b>", ">https://a.example/a%20b</a>"),
    ],
)
def test_marks_around_a_phrase_still_format_and_lose_nothing(text, part):
    assert part in markdown.render(text)


def test_a_preview_drops_only_marks_that_format():
    assert filters.preview("## Done\n**48 passed** in `src/**`:\n```sh\nls\n```") == "Done 48 passed in src/**: ls"
