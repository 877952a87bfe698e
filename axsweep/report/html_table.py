"""A table as an HTML fragment, for a notebook."""

from html import escape

from axsweep.report.table import Table, cells_for_people, printable

# Jupyter would set the text between two dollar signs as mathematics.
_NO_MATHEMATICS = 'class="tex2jax_ignore mathjax_ignore"'


def html_text(text: str) -> str:
    return f'<pre {_NO_MATHEMATICS} style="white-space: pre-wrap">{escape(printable(text))}</pre>'


def html_table(table: Table) -> str:
    headings, numeric, cells = cells_for_people(table)

    def line(tag: str, texts: list[str]) -> str:
        aligned = zip(texts, ("right" if right else "left" for right in numeric), strict=True)
        return "".join(f'<{tag} style="text-align: {side}">{escape(printable(text))}</{tag}>' for text, side in aligned)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in cells)
    grid = f"<table {_NO_MATHEMATICS}><thead><tr>{line('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
    return "".join([html_text(table.title) if table.title else "", grid, *map(html_text, table.notes)])
