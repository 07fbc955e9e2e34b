"""Each adapter against the real library, whose own figures are the expected ones."""

import copy
import inspect
import operator
import pickle
import random

import cma
import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from pymoo.algorithms.moo.dnsga2 import DNSGA2
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.de import DE
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.algorithms.soo.nonconvex.nelder import NelderMead
from pymoo.core.problem import Problem
from pymoo.indicators.hv import HV
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.nom import NoMutation
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import evodb
from evodb.errors import EvodbWarning

QUIET = {"verbose": -9, "seed": 3, "popsize": 6}


def rows(query):
    return evodb.sql(query).fetchall()


def families():
    """Each child's operator and weights, with the weights of its parents."""
    found = rows("select parent_a, parent_b, operator, weights from genotypes order by genotype")
    return [
        (made_by, np.array(own), np.array([found[each - 1][3] for each in (a, b) if each]))
        for a, b, made_by, own in found
        if a
    ]


def test_pycma_is_recorded_within_its_bounds_and_solves_at_its_target(db):
    options = {**QUIET, "bounds": [0.5, 3], "ftarg": 0.8}
    alone = cma.CMAEvolutionStrategy([2] * 3, 0.5, options).optimize(cma.ff.sphere)
    strategy = cma.CMAEvolutionStrategy([2] * 3, 0.5, options)
    with evodb.CmaRecorder(strategy, "sphere") as recorder:
        strategy.optimize(cma.ff.sphere)
        copy.deepcopy(strategy).optimize(cma.ff.sphere, iterations=1, min_iterations=1)
    run, result = recorder.run, strategy.result
    assert result.fbest == alone.result.fbest
    assert (run.status, run.seed, run.evaluations) == ("solved", 3, result.evaluations)
    assert (run.best_fitness, run.champion_trial) == (-result.fbest, result.evals_best)
    assert evodb.genome(1).tolist() == list(result.xbest)
    assert run.config["algo"] == {"bounds": [0.5, 3], "popsize": 6, "sigma0": 0.5}
    sigmas = rows("select generation, value from metrics where name = 'sigma' order by 1")
    assert (sigmas[0], len(sigmas)) == ((0, 0.5), result.iterations)
    assert "tell" not in vars(strategy)


def test_pycma_resumes_from_its_own_pickle(db):
    def save(strategy):
        return pickle.dumps((strategy, np.random.get_state()))

    def go(name, iterations, attach=True):
        strategy = cma.CMAEvolutionStrategy([2] * 3, 0.5, {**QUIET, "randn": randn})
        np.random.seed(1)
        with evodb.CmaRecorder(strategy, "a", name=name, resume=True, save=save) as recorder:
            if recorder.state and attach:
                assert b"evodb" not in recorder.state
                restored, generator = pickle.loads(recorder.state)
                strategy = recorder.attach(restored)
                np.random.set_state(generator)
            strategy.optimize(cma.ff.rosen, iterations=iterations)
        return recorder.run

    go("broken", 4)
    with pytest.raises(evodb.BadInput, match="attach"):
        go("broken", 3, attach=False)
    assert go("broken", 3).digest == go("whole", 7).digest


@pytest.mark.filterwarnings("ignore:Options must have explicit")
def test_fmin2s_restarts_and_final_means_are_trials(db):
    losses, options = [], {**QUIET, "maxiter": 12}

    def sphere(x):
        losses.append(cma.ff.sphere(x))
        return losses[-1]

    strategy = cma.CMAEvolutionStrategy([2] * 3, 0.5, options)
    with evodb.CmaRecorder(strategy, "sphere") as recorder:
        _, last = cma.fmin2(sphere, strategy, None, options, restarts=1)
        cma.fmin2(cma.ff.sphere, [2] * 3, 0.5, options)  # another optimiser
    assert last is not strategy
    assert [row[0] for row in rows("select -fitness from trials order by trial")] == losses
    assert recorder.run.evaluations == last.countevals
    assert rows("select count(*) from genotypes where operator = 'mean'") == [(2,)]
    assert inspect.isfunction(vars(cma.CMAEvolutionStrategy)["__init__"])


@pytest.mark.filterwarnings("ignore:.*moarchiving")
def test_pycmas_champion_keeps_the_constraints(db):
    strategy = cma.CMAEvolutionStrategy([2] * 3, 0.5, {**QUIET, "maxiter": 15})
    with evodb.CmaRecorder(strategy, "sphere") as recorder:
        cma.fmin2(cma.ff.sphere, strategy, None, constraints=lambda x: [1 - x[0]])
    run, result = recorder.run, strategy.result
    assert run.evaluations == result.evaluations
    assert -run.best_fitness == result.best_feasible["f"] > result.fbest


def test_evaluations_that_a_recorder_cannot_see_bring_a_warning(db):
    strategy = cma.CMAEvolutionStrategy([2] * 3, 0.5, {**QUIET, "maxiter": 3})
    with pytest.warns(EvodbWarning, match="no evaluation"), evodb.CmaRecorder(strategy, "a"):
        cma.fmin2(cma.ff.sphere, [2] * 3, 0.5, {**QUIET, "maxiter": 3})
    with pytest.warns(EvodbWarning) as caught, evodb.CmaRecorder(strategy, "a") as recorder:
        cma.fmin2(cma.ff.sphere, strategy, None, noise_handler=cma.NoiseHandler(3))
    lacking = strategy.countevals - recorder.run.evaluations
    assert f"lacks {lacking} evaluations" in str(caught.pop(EvodbWarning).message)


def randn(*shape):
    """A function of the module pickles by name, where numpy's method would copy its generator."""
    return np.random.randn(*shape)


def test_pymoos_front_hypervolume_and_parents_are_ours(db):
    problem = get_problem("zdt1", n_var=6)
    algorithm = NSGA2(pop_size=12, crossover=UniformCrossover(), mutation=NoMutation())
    with evodb.PymooRecorder(problem, algorithm, names=["cost", "risk"], seed=1) as recorder:
        result = minimize(problem, algorithm, ("n_gen", 8), seed=1, save_history=True)
    assert recorder.run.evaluations == result.algorithm.evaluator.n_eval
    for generation in (0, 3, 7):
        theirs = np.unique(result.history[generation].opt.get("F"), axis=0)
        front = evodb.front(1, generation, survivors=True, reference=[1.1, 9])
        assert [member.values for member in front.members] == theirs.tolist()
        assert front.hypervolume == pytest.approx(HV(ref_point=np.array([1.1, 9]))(theirs))
    children = families()
    assert len(children) == recorder.run.evaluations - 12
    assert all((own == parents).any(axis=0).all() for _, own, parents in children)
    assert b"evodb.recorders" not in pickle.dumps(result)


@pytest.mark.parametrize("make", [lambda: GA(pop_size=10), lambda: DE(pop_size=10)])
def test_pymoos_champion_keeps_the_constraints(db, make):
    problem, algorithm = get_problem("g6"), make()
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        result = minimize(problem, algorithm, ("n_gen", 40), seed=2, copy_algorithm=False)
    assert recorder.run.best_fitness == -result.F[0]
    assert evodb.genome(1).tolist() == result.X.tolist()
    counts = "select valid, count(*) from trials join metrics using (run, trial) where valid = "
    assert dict(rows(f"{counts} (value > 0) group by 1")) == {}
    assert len(families()) == recorder.run.evaluations - 10


def test_pymoo_with_one_child_at_a_time_resumes(db):
    problem = get_problem("zdt1", n_var=4)
    directions = np.column_stack([np.linspace(0, 1, 8), np.linspace(1, 0, 8)])
    algorithm = MOEAD(directions, n_neighbors=3)
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        result = minimize(problem, algorithm, ("n_gen", 4), seed=1)
    assert (recorder.run.evaluations, recorder.run.generations) == (32, 4)
    ours = [member.values for member in evodb.front(1, survivors=True).members]
    assert ours == np.unique(result.F, axis=0).tolist()

    def go(name, generations):
        algorithm = NSGA2(pop_size=8).setup(problem, seed=1)
        options = {"name": name, "resume": True, "save": pickle.dumps}
        with evodb.PymooRecorder(problem, algorithm, **options) as recorder:
            if recorder.state:
                algorithm = recorder.attach(pickle.loads(recorder.state))
            for _ in range(generations):
                algorithm.next()
        return recorder.run.digest

    go("broken", 2)
    assert go("broken", 3) == go("whole", 5)


def test_pymoos_count_holds_where_it_passes_an_individual_twice(db):
    problem, algorithm = get_problem("sphere"), NelderMead()
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        result = minimize(problem, algorithm, ("n_gen", 6), seed=1)
    run = recorder.run
    assert (run.evaluations, run.best_fitness) == (result.algorithm.evaluator.n_eval, -result.F[0])


def test_pymoos_count_holds_where_an_algorithm_evaluates_by_itself_or_again(db):
    def evaluate_again(algorithm):
        algorithm.evaluator.eval(problem, algorithm.pop[:2], skip_already_evaluated=False)

    problem, algorithm = get_problem("zdt1", n_var=4), DNSGA2(pop_size=8)
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        result = minimize(problem, algorithm, ("n_gen", 4), seed=1)
    assert recorder.run.evaluations == result.algorithm.evaluator.n_eval
    ours = [member.values for member in evodb.front(1, survivors=True).members]
    assert ours == np.unique(result.F, axis=0).tolist()

    algorithm = NSGA2(pop_size=8).setup(problem, seed=1)
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        algorithm.next()
        evaluate_again(algorithm)
        algorithm.next()
    assert recorder.run.evaluations == algorithm.evaluator.n_eval == 18


def test_pymoos_unfinished_last_generation_is_recorded(db):
    problem, algorithm = get_problem("zdt1", n_var=4), MOEAD(np.eye(2).repeat(3, 0), n_neighbors=3)
    algorithm.setup(problem, seed=1)
    with evodb.PymooRecorder(problem, algorithm) as recorder:
        while algorithm.evaluator.n_eval < 9:
            algorithm.next()
    assert recorder.run.evaluations == 9


class Trade(base.Fitness):
    weights = (1.0, -1.0)


class Loss(base.Fitness):
    weights = (-1.0,)


class Numbers(list):
    def __init__(self, values):
        super().__init__(values)
        self.fitness = Trade()


class Program(gp.PrimitiveTree):
    def __init__(self, content):
        super().__init__(content)
        self.fitness = Loss()


def deap_numbers(evaluated):
    def evaluate(individual):
        evaluated.append(list(individual))
        return np.sum(individual), np.abs(individual).max()

    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=1, indpb=0.3)
    toolbox.register("select", tools.selNSGA2)
    random.seed(1)
    return toolbox, [Numbers(random.random() for _ in range(8)) for _ in range(12)]


def test_deaps_every_evaluation_front_and_parents_are_ours(db):
    evaluated, front = [], tools.ParetoFront()
    toolbox, population = deap_numbers(evaluated)
    stats = tools.Statistics(len)
    stats.register("longest", max)
    with evodb.DeapRecorder(toolbox, population, "a", stats=stats) as recorder:
        _, logbook = algorithms.eaMuPlusLambda(
            population,
            toolbox,
            12,
            16,
            0.5,
            0.4,
            8,
            stats=recorder,
            halloffame=front,
            verbose=False,
        )
    assert logbook.select("longest") == [8] * 9
    assert [row[0] for row in rows("select weights from genotypes order by genotype")] == evaluated
    ours = [member.values for member in evodb.front(1).members]
    assert ours == sorted(map(list, {each.fitness.values for each in front}), reverse=True)
    for made_by, own, parents in families():
        inherited = (own == parents).any(axis=0)
        assert inherited.all() if made_by == "crossover" else len(parents) == 1 and inherited.any()
    survivors = "select weights from selections s join genotypes using (run, genotype) "
    alive = rows(f"{survivors} where s.generation = 8 and survived")
    assert {tuple(row[0]) for row in alive} == set(map(tuple, population))
    assert recorder.run.config["algo"]["mutate.indpb"] == 0.3


def test_a_deap_loop_of_ones_own_resumes(db):
    def go(name, generations):
        toolbox, population = deap_numbers([])
        options = {"name": name, "resume": True}
        options["save"] = lambda population: pickle.dumps((population, random.getstate()))
        with evodb.DeapRecorder(toolbox, population, "a", **options) as recorder:
            if recorder.state:
                population, generator = pickle.loads(recorder.state)
                recorder.attach(population)
                random.setstate(generator)
                population += algorithms.varAnd(population, toolbox, 0.6, 0.6)
            for left in reversed(range(generations)):
                for each in population:
                    if not each.fitness.valid:
                        each.fitness.values = toolbox.evaluate(each)
                population = toolbox.select(population, 12)
                recorder.record(population)
                if left:
                    population += algorithms.varAnd(population, toolbox, 0.6, 0.6)
        return recorder.run.digest

    go("broken", 3)
    assert go("broken", 2) == go("whole", 5)
    assert ("crossover, mutation",) in rows("select distinct operator from genotypes")


def evaluate_new(toolbox, individuals):
    for each in individuals:
        if not each.fitness.valid:
            each.fitness.values = toolbox.evaluate(each)


def own_variation(toolbox, population, best):
    """Like differential evolution: neither `mate` nor `mutate`, and the losers are dropped."""
    for place, parent in enumerate(population):
        child = toolbox.clone(parent)
        child[0] += random.gauss(0, 1)
        child.fitness.values = toolbox.evaluate(child)
        population[place] = max(parent, child, key=lambda each: each.fitness)


def moving_particles(toolbox, population, best):
    for each in population:
        each.fitness.values = toolbox.evaluate(each)
        each[0] += 1


def elitism(toolbox, population, best):
    offspring = algorithms.varAnd(tools.selRandom(population, 10), toolbox, 0.5, 0.5)
    evaluate_new(toolbox, offspring)
    population[:] = [*offspring, *best]
    best.update(population)


def replaced_operators(toolbox, population, best):
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=random.random(), indpb=1)
    toolbox.register("clone", lambda each: pickle.loads(pickle.dumps(each)))
    offspring = algorithms.varOr(population, toolbox, 12, 0, 0.7)
    evaluate_new(toolbox, offspring)
    population[:] = tools.selBest(population + offspring, 12)


@pytest.mark.parametrize("step", [own_variation, moving_particles, elitism, replaced_operators])
def test_each_evaluation_of_a_deap_loop_is_one_trial_in_its_order(db, step):
    evaluated, best = [], tools.HallOfFame(2)
    toolbox, population = deap_numbers(evaluated)
    operators = dict(vars(toolbox))
    with evodb.DeapRecorder(toolbox, population, "a") as recorder:
        if step is not moving_particles:
            evaluate_new(toolbox, population)
        for _ in range(4):
            step(toolbox, population, best)
            recorder.record(population)
    query = "select weights from trials t join genotypes g on genotype = blueprint order by trial"
    assert [row[0] for row in rows(query)] == evaluated
    assert len(families()) == len(evaluated) - 12
    assert vars(toolbox).keys() == operators.keys()
    assert toolbox.evaluate is operators["evaluate"]


def test_deap_without_record_keeps_its_evaluations_and_a_checkpoint_continues(db):
    evaluated = []
    toolbox, population = deap_numbers(evaluated)
    with (
        pytest.warns(EvodbWarning, match="stats=recorder"),
        evodb.DeapRecorder(toolbox, population, "a") as first,
    ):
        algorithms.eaSimple(population, toolbox, 0.5, 0.5, 3, verbose=False)
    assert (first.run.evaluations, first.run.generations) == (len(evaluated), 1)
    restored = pickle.loads(pickle.dumps(population))
    with evodb.DeapRecorder(toolbox, restored, "a") as second:
        second.record(restored)
    assert [each.run.config.get("run") for each in (first, second)] == [None, {"continues": True}]


def test_deaps_best_program_is_our_champion(db):
    primitives = gp.PrimitiveSet("main", 1)
    for function in (operator.add, operator.mul, operator.sub):
        primitives.addPrimitive(function, 2)
    points = np.linspace(-1, 1, 7)

    def error(tree):
        return (np.square(gp.compile(tree, primitives)(points) - points**3 - 0.3).sum(),)

    toolbox, best = base.Toolbox(), tools.HallOfFame(1)
    toolbox.register("evaluate", error)
    toolbox.register("grow", gp.genFull, min_=0, max_=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.grow, pset=primitives)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 4))
    random.seed(2)
    population = [Program(gp.genHalfAndHalf(primitives, 1, 2)) for _ in range(20)]
    with evodb.DeapRecorder(toolbox, population, "cubic") as recorder:
        _, logbook = algorithms.eaSimple(
            population, toolbox, 0.5, 0.3, 6, stats=recorder, halloffame=best, verbose=False
        )
    assert recorder.run.evaluations == sum(logbook.select("nevals"))
    assert (evodb.genome(1), recorder.run.best_fitness) == (
        str(best[0]),
        -best[0].fitness.values[0],
    )


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: evodb.CmaRecorder(cma.fmin2, "a"), "a cma.CMAEvolutionStrategy"),
        (lambda: evodb.PymooRecorder(GA(), get_problem("sphere")), "problem first"),
        (lambda: evodb.PymooRecorder(get_problem("sphere"), GA), "algorithm after"),
        (lambda: evodb.PymooRecorder(get_problem("zdt1"), NSGA2(), names="ab"), "the 2 objectives"),
        (lambda: evodb.PymooRecorder(get_problem("sphere"), GA(), save=True), "must be a function"),
        (lambda: evodb.PymooRecorder(get_problem("sphere"), GA(), steps=9), "of an individual"),
        (lambda: evodb.PymooRecorder(get_problem("sphere"), GA(), minimise=False), "minimises"),
        (lambda: evodb.DeapRecorder([[1]], base.Toolbox(), "a"), "toolbox first"),
        (lambda: evodb.DeapRecorder(base.Toolbox(), [[1]], "a"), "have a `fitness`"),
        (lambda: evodb.NeatReporter("neat.ini", "a"), "a neat.Population"),
        (lambda: evodb.neat_genome(1, "neat.ini"), "neat.Config"),
    ],
)
def test_a_wrong_argument_is_named_and_starts_no_run(db, mistake, cause):
    with pytest.raises(evodb.BadInput, match=cause):
        mistake()
    assert not db.exists()


def test_the_steps_of_each_solution_are_recorded(db):
    strategy = cma.CMAEvolutionStrategy([1, 1], 1, {"popsize": 4, "seed": 1, "verbose": -9})
    with pytest.raises(evodb.BadInput, match="must be a function"):
        evodb.CmaRecorder(strategy, "sphere", steps=10)
    with evodb.CmaRecorder(strategy, "sphere", steps=lambda: [1, 2, 3, 4]):
        strategy.optimize(cma.ff.sphere, iterations=3)
    assert evodb.compare(by="steps").scorings[0].cost == 30


def steps_for(genome):
    return int(1000 * abs(genome[0]))


def assert_each_trial_has_its_own_steps():
    query = "select weights, steps from trials t join genotypes g on g.genotype = t.blueprint"
    found = rows(query)
    assert len(found) > 20
    assert [steps for _, steps in found] == [steps_for(weights) for weights, _ in found]


def test_pymoo_records_the_steps_that_its_problem_puts_out(db):
    class Walk(Problem):
        def _evaluate(self, x, out):
            out["F"], out["steps"] = x.sum(axis=1), np.array(list(map(steps_for, x)))

    problem, algorithm = Walk(n_var=3, xl=0, xu=1), GA(pop_size=8)
    with evodb.PymooRecorder(problem, algorithm, steps=lambda each: each.get("steps")):
        minimize(problem, algorithm, ("n_gen", 4), seed=1)
    assert_each_trial_has_its_own_steps()


def test_deap_records_the_steps_that_its_evaluation_leaves_on_an_individual(db):
    toolbox, population = deap_numbers([])

    def evaluate(individual):
        individual.steps = steps_for(individual)
        return sum(individual), max(individual)

    toolbox.register("evaluate", evaluate)
    with evodb.DeapRecorder(toolbox, population, "a", steps=lambda each: each.steps) as recorder:
        algorithms.eaMuPlusLambda(population, toolbox, 12, 16, 0.5, 0.4, 3, recorder, verbose=False)
    assert_each_trial_has_its_own_steps()
