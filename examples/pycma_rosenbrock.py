"""Record pycma, with its step size. One line is evodb's.

python examples/pycma_rosenbrock.py
"""

import cma

import evodb

strategy = cma.CMAEvolutionStrategy([0] * 4, 0.5, {"seed": 1, "ftarget": 1e-4, "verbose": -9})
with evodb.CmaRecorder(strategy, "rosenbrock") as recorder:
    strategy.optimize(cma.ff.rosen)

print(f"Run {recorder.run.run} is {recorder.run.status} at evaluation {recorder.run.solved_at}")
