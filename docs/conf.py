"""Sphinx's settings. `make docs` builds the site."""

import re

import kplane

project = html_title = "kplane"
release = kplane.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True, "special-members": "__call__"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True


def escape_bars(app, what, name, member, options, lines):
    """In a docstring |x| is a magnitude, and not a substitution."""
    lines[:] = [line.replace("|", r"\|") for line in lines]


def skip_routing(app, what, name, member, skip, options):
    """scikit-learn adds these methods, with links into its own manual."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def setup(app):
    app.connect("autodoc-process-docstring", escape_bars)
    app.connect("autodoc-skip-member", skip_routing)
