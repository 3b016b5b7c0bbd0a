"""What ``compare`` reports: a summary, which is also its JSON, and the verdict in it."""
