"""``demo``: a simulated plant, a loopback broker and the real daemon."""
