"""Everything shown in a browser: the status page and the self-contained reports.

A page is a Jinja template in ``templates``. Its charts are plain dicts in plotly.js's format (see
``charts``), which ``static/charts.js`` draws.
"""

from stillwatch.publish.pages.rendering import render_report

__all__ = ["render_report"]
