"""Results for people: charts, self-contained HTML reports, terminal tables and exports.

A page is a Jinja template in ``templates``. Its charts are plain dicts in plotly.js's format (see
``charts``), which ``static/charts.js`` draws.
"""
