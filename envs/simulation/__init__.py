"""`evodb.Simulation`: a task that is written as plain Python for one episode, and runs compiled."""
