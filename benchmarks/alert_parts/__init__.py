"""The parts of the alert benchmark, which ``benchmarks/alerts.py`` runs."""
