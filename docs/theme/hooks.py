"""What mkdocs needs to show the manual: displayed formulas, and numpydoc's citations."""

import re

import griffe
from latex2mathml.converter import convert

FORMULA = re.compile(r"^```math\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


def on_page_markdown(markdown, **context):
    """Turn each `math` block, which GitHub shows as a formula too, into MathML."""
    return FORMULA.sub(
        lambda block: f'<div class="formula">{convert(block[1], display="block")}</div>', markdown
    )


class Citations(griffe.Extension):
    """Turn a docstring's citations and references from reStructuredText into Markdown."""

    def on_instance(self, *, obj, **context):
        if obj.docstring is not None:
            text = re.sub(r"\[(\d+)\]_", r"\\[\1\\]", obj.docstring.value)
            obj.docstring.value = re.sub(r"^\.\. \[(\d+)\]", r"\1.", text, flags=re.MULTILINE)
