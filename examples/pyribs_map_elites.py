"""Record MAP-Elites in pyribs, and ask for the archive as it was half-way.

python examples/pyribs_map_elites.py
"""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import IsoLineEmitter
from ribs.schedulers import Scheduler

import evodb

grid = GridArchive(solution_dim=10, dims=[20, 20], ranges=[(-1, 1), (-1, 1)], seed=1)
scheduler = Scheduler(grid, [IsoLineEmitter(grid, x0=np.zeros(10), iso_sigma=0.1, seed=1)])
with evodb.RibsRecorder(scheduler, "sphere", names=["x", "y"], seed=1) as recorder:
    for _ in range(20):
        solutions = scheduler.ask()
        scheduler.tell(10 - np.square(solutions).sum(axis=1), solutions[:, :2])

archive = evodb.archive(recorder.run.run, generation=10)
print(f"Coverage {archive.coverage:.0%}; the first member came from {archive.members[0].parents}")
