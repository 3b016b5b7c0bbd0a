"""Ways out: metrics, receivers, the status page and reports."""
