"""What every other folder speaks of: readings, notices, status, times and errors."""
