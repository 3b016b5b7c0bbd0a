"""Every sentence that a user reads about an alert, a comparison or a forecast."""
