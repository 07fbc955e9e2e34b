"""One run's trials in worker processes, and sending users' code to them."""
