"""The running daemon. docs/architecture.md follows one reading through it."""
