"""From what a broker carries to a starter config.

``listening`` fills a ``survey``; ``twins`` guesses each tag's unit and sensor, and ``grouping``
which units are twins; ``mapping`` writes sources that say so; ``starter`` and ``summary`` print.
"""
