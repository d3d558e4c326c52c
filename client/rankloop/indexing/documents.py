"""Takes the title and the plain text out of Markdown, HTML and text."""

import re
from pathlib import Path

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from rankloop.errors import BadInput

MAX_BYTES = 16 << 20

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown", ".mdx")
SUFFIXES = (*_HTML, *_MARKDOWN, ".txt", ".text", ".rst")

_UNSEEN = ["head", "script", "style", "noscript", "template", "svg", "nav"]
_PARAGRAPH, _LINE = "\u2029", "\u2028"
_BREAKS = {
    "address, article, aside, blockquote, details, div, dl, figure, footer, form, h1, h2, h3, h4, "
    "h5, h6, header, hr, main, ol, p, pre, section, table, ul": _PARAGRAPH,
    "br, caption, dd, dt, figcaption, li, option, summary, tr": _LINE,
    "button, td, th": " ",
}
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(\w[\w-]*(?::| ?=).*?\n)\1[ \t]*(?:\n|$)", re.S)
_TITLE_LINE = re.compile(r"^title(?::| ?=)(.*)$", re.MULTILINE)
_markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(file: Path) -> tuple[str, str]:
    """A document's title, which is its file's name if it has none, and its text."""
    if file.stat().st_size > MAX_BYTES:
        raise BadInput(f"A document may have at most {MAX_BYTES >> 20} MiB.")
    if file.suffix.lower() in _HTML:
        title, text = _plain(LexborHTMLParser(file.read_bytes(), encoding=True))
        return title or file.stem, text
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"Line {line} is not UTF-8. Save the file as UTF-8 text.") from error
    title, text = strip_markup(text) if file.suffix.lower() in _MARKDOWN else ("", text.strip())
    return title or file.stem, text


def strip_markup(text: str) -> tuple[str, str]:
    """The title, if any, and the plain text of Markdown, which may hold HTML."""
    stated = ""
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        stated = next(iter(_TITLE_LINE.findall(front[2])), "").strip(" \t\"'")
    # As Markdown, the indented lines of a whole page would be code, and keep their tags.
    is_page = re.match(r"\s*<(!doctype|html|body)", text, re.IGNORECASE)
    title, text = _plain(LexborHTMLParser(text if is_page else _markdown.render(text)))
    return stated or title, text


def _plain(page: LexborHTMLParser) -> tuple[str, str]:
    headings = (page.css_first(selector) for selector in ("head > title", "h1"))
    titles = [" ".join(heading.text().split()) for heading in headings if heading]
    page.strip_tags(_UNSEEN)
    for code in page.css("pre"):
        code.insert_before(_PARAGRAPH + code.text().replace("\n", _LINE) + _PARAGRAPH)
        code.decompose()
    for selector, mark in _BREAKS.items():
        for node in page.css(selector):
            node.insert_before(mark)
            node.insert_after(mark)
    paragraphs = (
        "\n".join(filter(None, (" ".join(line.split()) for line in paragraph.split(_LINE))))
        for paragraph in (page.body.text() if page.body else "").split(_PARAGRAPH)
    )
    return next(filter(None, titles), ""), "\n\n".join(filter(None, paragraphs))
