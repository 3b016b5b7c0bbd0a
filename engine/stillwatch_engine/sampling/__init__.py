"""From readings to the samples that count: the grid of periods, stops, and expressions."""
