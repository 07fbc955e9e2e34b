"""Record pymoo's NSGA-II, and ask for the front as it was half-way.

python examples/pymoo_zdt1.py
"""

from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import evodb

problem, algorithm = get_problem("zdt1"), NSGA2(pop_size=40)
with evodb.PymooRecorder(problem, algorithm, seed=1) as recorder:
    minimize(problem, algorithm, ("n_gen", 20), seed=1)

front = evodb.front(recorder.run.run, generation=10, reference=[1, 5])
print(f"{len(front.members)} members, with a hypervolume of {front.hypervolume:.3f}")
