"""What the daemon serves over HTTP: the status page, the API and the metrics."""
