"""An agent's Markdown as HTML that holds no markup of its own, loads nothing, and links only to the web and to mail.

Agents write paths, globs and code without backticks, so a mark counts only where it can hardly be anything else.
Underscores, backslashes and entities never do.
"""

import functools
import re
from collections.abc import MutableMapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.rules_block import StateBlock, blockquote, hr, list_block
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

LONGEST_CODE = 20_000
LONGEST_LINE = 400
"""Longer code is not highlighted, since some lexers take quadratic time."""

MOST_CELLS = 5_000
"""Short rows are filled up, so a small text could make a huge table."""

MOST_TOKENS = 15_000
"""A text that makes about this many is shown as it was typed. The garbage collector goes through all of them, and they
are freed, in single steps that hold the interpreter's lock."""

_TOKEN_EACH = re.compile(r"[_*~]+")
_RUN = re.compile(r"\*+|~+")
_OPENS = re.compile(r"(?<![!-'*-~])(\*{1,3}|~~)(?=[\w`\[(\"'$#@]|[^\x00-\x7f])")
_CLOSES = re.compile(r"(?<![\s/\\])(\*{1,3}|~~)(?=[.,;:!?)\]'\"]*(?![!-~])|-\w|'s)")
_PAIRED = re.compile(r"(?<![^\s(])\*\*([\w`][^*]*?(?<![\s/\\]))\*\*(?=[.,;:!?)]*(?!\S))|`([^`\n]+)`")
_SPACES = re.compile(r"((?<=\n)[ \t]+|[ \t]{2,})")
_CRON = re.compile(r"\*(?: [\d*,/-]{1,40}){4}(?!\S)")
_TABLE_RULE = re.compile(r"[ \t>|:]*-[ \t|:-]*")
_LANGUAGES = """bash c c++ console cpp cs csharp css dart diff docker dockerfile elixir go graphql haskell html http ini
java javascript js json jsx kotlin lua make makefile php proto ps1 py python rb rs ruby rust scala scss sh shell sql
swift terraform toml ts tsx typescript xml yaml zig zsh"""
_SAFE_LINK = re.compile(r"(https?://[^\s/]|mailto:)", re.IGNORECASE)
_BARE_LINK = re.compile(r"(https?://[^\s<>\"'/][^\s<>\"']*[^\s<>\"'.,;:!?)\]])")
_OPEN_LINK = Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer nofollow">')
_AS_TYPED = Markup('<pre tabindex="0"><code>{0}</code></pre>')


class _TooManyTokens(Exception):
    pass


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_LINK.match(url))

    def normalizeLinkText(self, link: str) -> str:
        return link


@functools.lru_cache(maxsize=128)
def render(text: str) -> Markup:
    lines = text.replace("\r", "\n").split("\n")
    cells = len(lines) * max(line.count("|") for line in lines)
    tables = cells <= MOST_CELLS and not _would_lose_cells(lines)
    try:
        return Markup(_parser(tables=tables).render(text, {"in_link": False, "tokens": 0}))
    except _TooManyTokens:
        return _AS_TYPED.format(text)


def without_marks(text: str) -> str:
    """For a preview: without the marks of headings, fences, bold text and code."""
    return _PAIRED.sub(lambda found: found[2] or found[1].strip("`"), re.sub(r"(?m)^##+ |^```\w*$", "", text))


def _would_lose_cells(lines: list[str]) -> bool:
    """A table drops whatever a row has beyond the columns of its heading, as after the bar in `a | b`."""
    columns = 0
    for line in lines:
        cells = line.strip(" \t>").strip("|").replace("\\|", "").count("|") + 1
        if columns and cells > columns:
            return True
        if not line.strip():
            columns = 0
        elif "|" in line and _TABLE_RULE.fullmatch(line):
            columns = cells
    return False


@functools.cache
def _parser(*, tables: bool) -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["strikethrough", *["table"] * tables])
    # Text that merely looks like a link's definition would vanish from the page.
    parser.disable(["reference", "escape", "entity", "lheading", "newline"])
    parser.block.ruler.at("blockquote", _quote, {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.at("hr", _but_cron(hr), {"alt": ["paragraph", "blockquote", "list"]})
    parser.block.ruler.at("list", _but_cron(list_block), {"alt": ["paragraph", "blockquote"]})
    parser.inline.ruler.before("strikethrough", "plain_marks", _plain_marks)
    parser.block.ruler.before("table", "count", _count_block)
    parser.inline.ruler.before("text", "count", _count_inline)
    for name, rule in {"text": _text, "link_open": _link, "link_close": _link, "image": _image}.items():
        parser.add_render_rule(name, rule)
    for name, rule in {"heading_open": _heading, "bullet_list_open": _bullets, "list_item_open": _list_item}.items():
        parser.add_render_rule(name, rule)
    for name in ("fence", "code_block"):
        parser.add_render_rule(name, _code)
    for name in ("th_open", "td_open"):
        parser.add_render_rule(name, _cell)
    # What scrolls must take the keyboard's focus. `*test*` may be a glob, so it keeps its marks.
    fixed = {"heading_close": "</p>", "table_open": '<table tabindex="0">', "em_open": "<em>*", "em_close": "*</em>"}
    for name, html in fixed.items():
        parser.add_render_rule(name, lambda *arguments, html=html: html)
    return parser


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Not `>>> x`, `>=3` or `>out.txt`."""
    line = state.src[state.bMarks[start] + state.tShift[start] : state.eMarks[start]]
    return line[:2] in (">", "> ") and blockquote(state, start, end, silent)


def _but_cron(rule: RuleFuncBlockType) -> RuleFuncBlockType:
    """`* * * * * job` is not five lists, one inside the other."""

    def guarded(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        is_cron = _CRON.match(state.src, state.bMarks[start] + state.tShift[start])
        return not is_cron and rule(state, start, end, silent)

    return guarded


def _plain_marks(state: StateInline, silent: bool) -> bool:
    """Takes as text the marks that are not at the edge of a phrase."""
    run = _TOKEN_EACH.match(state.src, state.pos, state.posMax)
    if run is None:
        return False
    if marks := _RUN.match(run[0]):
        edges = (pattern.match(state.src, state.pos) for pattern in (_OPENS, _CLOSES))
        if any(edge and edge[0] == marks[0] for edge in edges):
            return False
    if not silent:
        state.pending += run[0]
    state.pos = run.end()
    return True


def _count_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return _count(state.env, 3)  # Its start, its content and its end.


def _count_inline(state: StateInline, silent: bool) -> bool:
    marks = _TOKEN_EACH.match(state.src, state.pos)
    return _count(state.env, len(marks[0]) if marks else 1)


def _count(env: MutableMapping[str, Any], tokens: int) -> bool:
    """As a rule of the parser, it matches nothing."""
    env["tokens"] += tokens
    if env["tokens"] > MOST_TOKENS:
        raise _TooManyTokens
    return False


def _text(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    parts = [tokens[at].content] if env["in_link"] else _BARE_LINK.split(tokens[at].content)
    return "".join(_linked(part, part) if place % 2 else _spaced(part) for place, part in enumerate(parts))


def _spaced(text: str) -> str:
    """With its line breaks and its indentation, as a traceback needs them."""
    return _SPACES.sub(r'<span class="spaces">\1</span>', str(escape(text))).replace("\n", "<br>\n")


def _heading(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """A message's headings are not the page's. A single `#` may start a comment, so it stays."""
    return '<p class="heading">' + "# " * (tokens[at].markup == "#")


def _bullets(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """The lines of a diff keep their signs."""
    return {"+": '<ul class="plus">', "-": '<ul class="minus">'}.get(tokens[at].markup, "<ul>")


def _list_item(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """An answer to points 2 and 5 is not renumbered."""
    return f'<li value="{int(tokens[at].info)}">' if tokens[at].info else "<li>"


def _link(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    href = str(tokens[at].attrGet("href") or "")
    env["in_link"] = tokens[at].nesting == 1
    return "</a>" if not env["in_link"] else str(_OPEN_LINK.format(href)) if href else "<a>"


def _image(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """Loading an image would tell its server what the agent wanted it to know."""
    source, words = str(tokens[at].attrGet("src") or ""), f"[image: {tokens[at].content or 'untitled'}]"
    return str(escape(words)) if env["in_link"] or not source else _linked(source, words)


def _linked(url: str, words: str) -> str:
    return f"{_OPEN_LINK.format(url)}{escape(words)}</a>"


def _cell(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    """The Content-Security-Policy allows no style attribute."""
    side = str(tokens[at].attrGet("style") or "").rpartition(":")[2]
    return f'<{tokens[at].tag} class="{side}">' if side in ("center", "right") else f"<{tokens[at].tag}>"


def _code(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: dict[str, Any]) -> str:
    code, language = tokens[at].content, tokens[at].info.strip().lower().partition(" ")[0].replace("yml", "yaml")
    modest = len(code) <= LONGEST_CODE and max(map(len, code.split("\n"))) <= LONGEST_LINE
    html = _highlighted(code, language) if modest and language in _LANGUAGES.split() else escape(code)
    return str(_AS_TYPED.format(Markup(html)))


def _highlighted(code: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name

    return highlight(code, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True, classprefix="t-"))
