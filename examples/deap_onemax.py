"""Record DEAP's simple genetic algorithm, with each child's parents.

python examples/deap_onemax.py
"""

import random

from deap import algorithms, base, creator, tools

import evodb

creator.create("Ones", base.Fitness, weights=(1.0,))
creator.create("Bits", list, fitness=creator.Ones)
toolbox = base.Toolbox()
toolbox.register("evaluate", lambda bits: (sum(bits),))
toolbox.register("mate", tools.cxTwoPoint)
toolbox.register("mutate", tools.mutFlipBit, indpb=0.05)
toolbox.register("select", tools.selTournament, tournsize=3)

random.seed(1)
population = [creator.Bits(random.choices([0, 1], k=30)) for _ in range(40)]
rates = {"cxpb": 0.5, "mutpb": 0.2}
with evodb.DeapRecorder(toolbox, population, "onemax", seed=1, settings=rates) as recorder:
    algorithms.eaSimple(population, toolbox, **rates, ngen=20, stats=recorder, verbose=False)

print(evodb.lineage(recorder.run.run).individual.change)
