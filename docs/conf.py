"""The manual as a site: python3 run.py docs

The pages are plain Markdown. The site's contents come from the README's table of them, and its Python reference from
the docstrings.
"""

import inspect
import re
import shutil
from pathlib import Path

import everyarm as ea
from everyarm.checks.methods import methods_of

DOCS = Path(__file__).parent
REFERENCE = DOCS / "python"
ANALYSES = {"FrequentistFit": "nma", "BayesianFit": "bayes", "HazardsFit": "bayes", "BorrowingFit": "borrow"}
# These methods, and all but these properties, are for everyarm's own use.
INNER_METHODS = {"by_size", "keep", "noting", "study_names", "study_total", "treatment_names", "treatment_total"}
PROPERTIES = {
    *("adjustments", "advice", "biased", "causes", "choices", "conclusions", "converged", "designs", "estimand"),
    *("failed", "groups", "horizon", "level", "measure", "methods", "note_details", "notes", "reference", "robust"),
    *("seed", "studies", "treatments", "unconverged"),
}

project = "everyarm"
release = ea.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs", "docs/**"]
exclude_patterns = [".*", "build", "src", "tests"]  # not even to look through
myst_heading_anchors = 3
smartquotes = False  # so that options can be pasted
default_role = "code"
highlight_language = "python"

autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": "BaseException, tuple"}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"everyarm {release}"
html_show_copyright = False
html_show_sourcelink = False
html_show_search_summary = False  # a page that is opened from disk may not fetch others
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_extra_path = ["index.html"]


def toctree(entries, *options):
    return "\n".join(["\n```{toctree}", ":hidden:", *options, *entries, "```\n"])


def public_names():
    """Functions, then classes."""
    return sorted(set(ea.__all__) - {"__version__"}, key=str.swapcase)


def page_of(name):
    """Windows would take `report` and `Report` for one file."""
    return f"class-{name}" if inspect.isclass(getattr(ea, name)) else name


def write_reference(app):
    for name, analysis in ANALYSES.items():  # a fit finds its checks only when asked, so autodoc would miss them
        kind = getattr(ea, name)
        for check, method in methods_of(analysis).items():
            if not hasattr(kind, check):
                setattr(kind, check, method)
    shutil.rmtree(REFERENCE, ignore_errors=True)
    REFERENCE.mkdir()
    for name in public_names():
        directive = "autoclass" if inspect.isclass(getattr(ea, name)) else "autofunction"
        signature = "()" if directive == "autoclass" else ""  # nobody makes one by hand
        text = f"{name}\n{'=' * len(name)}\n\n.. {directive}:: everyarm.{name}{signature}\n"
        (REFERENCE / f"{page_of(name)}.rst").write_text(text, encoding="utf-8")


def add_contents(app, page, source):
    if page == "README":
        for caption, links in re.findall(r"^\| \*\*(.+?)\*\* \|(.+)", source[0], re.MULTILINE):
            entries = [f"{title} <{path}>" for title, path in re.findall(r"\[([^]]+)\]\(([^)]+)\.md\)", links)]
            source[0] += toctree(entries, f":caption: {caption}")
    elif page == "docs/python":
        for name in public_names():
            source[0] = source[0].replace(f"`{name}`", f"[`{name}`](python/{page_of(name)}.rst)")
        source[0] += toctree(f"python/{page_of(name)}" for name in public_names())


def head_terms(app, page, source):
    """The search ranks a heading above a table's row."""
    if page == "docs/glossary":
        terms = re.findall(r"^\| \*\*(.+?)\*\* \| (.+) \|$", source[0], re.MULTILINE)
        source[0] = "# Glossary\n\n" + "".join(f"## {term}\n\n{meaning}.\n\n" for term, meaning in terms)


def link_pages(app, what, name, member, options, lines):
    """A docstring names a page by its path."""
    lines[:] = [re.sub(r"\b(docs/[\w-]+)\.md", r":doc:`/\1`", line) for line in lines]


def keep_colons(app, what, name, member, options, lines):
    """Napoleon takes whatever is before a result's first colon for its type, so give it an empty one."""
    for at, line in enumerate(lines):
        if lines[at - 1] == "Returns:" and ":" in line:
            lines[at] = re.sub(r"^ *", r"\g<0>: ", line, count=1)


def is_hidden(app, what, name, member, is_skipped, options):
    return is_skipped or (name in INNER_METHODS if callable(member) else name not in PROPERTIES)


def setup(app):
    app.connect("autodoc-skip-member", is_hidden)
    app.connect("autodoc-process-docstring", keep_colons, priority=0)
    app.connect("builder-inited", write_reference)
    app.connect("source-read", add_contents)
    app.connect("source-read", head_terms)
    app.connect("autodoc-process-docstring", link_pages)
