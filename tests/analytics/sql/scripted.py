"""Made-up runs with every awkward kind of row, and the rows that SQL should show for them."""

import math
import random
import uuid
from collections import defaultdict
from datetime import datetime

import numpy as np

from evodb.core.config import Config
from evodb.core.events import Started, Stopped
from evodb.core.genomes import Genomes
from evodb.core.population import Blueprints, Closing, Selection
from evodb.core.task import Results
from evodb.runner.journal import Journal
from evodb.store.database import Database
from evodb.store.writer import RunWriter

TIME = "2026-03-04T05:06:07+00:00"
NAIVE_TIME = datetime.fromisoformat(TIME).replace(tzinfo=None)
GENES = ("weights", "labels", "sources", "targets", "enabled")


def finite(value):
    return value if math.isfinite(value) else None


class Script:
    """A live run. `rows` collects, in plain Python, what each relation should hold."""

    def __init__(
        self, db, seed, *, algo="made-up", name=None, genes=GENES[:1], species=False, settings=None
    ):
        config = Config(algo=algo, task="none", seed=seed, budget=9999, **settings or {})
        facts = {"versions": {}, "problem": None, "encoding": None}
        started = Started(time=TIME, uid=uuid.uuid4().hex, name=name, config=config, **facts)
        self.database = Database(db, "create")
        self.writer = RunWriter.start(self.database, started)
        self.run, self.rows = self.writer.run.run, defaultdict(list)
        self.journal, self.random = Journal(), random.Random(seed)
        self.genes, self.species = genes, species
        self.rows["provenance"].append((self.run, "started", NAIVE_TIME, None, None, None, "{}"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.writer.close()
        self.database.close()

    def generation(self, *, close=True):
        born = [self.bear() for _ in range(4)]
        for _ in range(self.random.randint(3, 8)):
            self.try_out(self.random.choices(born, k=self.random.randint(1, 4)))
            if self.random.random() < 0.3:
                self.commit()
        if close:
            self.close_generation(born)
        self.commit()

    def commit(self):
        self.writer.append(self.journal.flush())

    def stop(self, status="exhausted", unseen=None):
        self.writer.append([Stopped(time=TIME, status=status, unseen=unseen or {})])
        for suite, scores in (unseen or {}).items():
            self.rows["unseen"] += [(self.run, suite, *each) for each in enumerate(scores)]

    def bear(self):
        size = self.random.randint(1, 3)
        genes = {name: [self.random.randint(0, 1) for _ in range(size)] for name in self.genes}
        arrays = {name: np.array(values) for name, values in genes.items()}
        genomes = Genomes(np.array([size]), arrays).copy()
        return self.descend(
            "genotypes", self.journal.add_genotypes, genomes, [*map(genes.get, GENES), None]
        )

    def descend(self, relation, add, content, shown):
        a, b = (self.random.randint(0, len(self.rows[relation])) for _ in "ab")
        operator = self.random.choice(["mutation", "crossover", "=écho"])
        (new,) = add(content, operator, [a], [b]).tolist()
        descent = (self.journal.generation, a or None, b or None, operator)
        self.rows[relation].append((self.run, new, *descent, *shown))
        return new

    def try_out(self, team):
        members = np.array([team], np.int32)
        blueprint = self.descend("blueprints", self.journal.add_blueprints, members, [team])
        fitness, steps, test = self.score(), self.random.randint(1, 99), self.random.random() < 0.1
        episodes = [self.score() for _ in range(self.random.randint(1, 3))]
        valid = math.isfinite(fitness)
        solved = valid and fitness > 7
        results = Results(*(np.array([each]) for each in (fitness, episodes, steps, solved)))
        metrics = {"steps": steps / 2} if steps % 3 else {}
        results = results._replace(metrics={name: np.array([x]) for name, x in metrics.items()})
        self.journal.add_trials(Blueprints(np.array([blueprint]), members), results, test=test)
        trial = len(self.rows["trials"]) + 1
        outcome = (finite(fitness), steps, solved, list(map(finite, episodes)), valid, test)
        place = (self.run, trial, self.journal.generation, blueprint)
        self.rows["trials"].append((*place, *outcome, None))  # no episode is shortened
        self.rows["metrics"] += [(self.run, place[2], trial, *each) for each in metrics.items()]
        if valid and not test:
            self.rows["credits"] += [(self.run, trial, member, fitness) for member in team]

    def close_generation(self, born):
        number = self.journal.generation
        fitness, survived = [self.score() for _ in born], [True, False, True, False]
        species = [0, 0, 3, 5] if self.species else None
        closing = Closing.of(Selection(born, fitness, survived, species))
        self.journal.close_generation(closing, diversity=number / 2, metrics={"é": fitness[0]})
        self.rows["metrics"].append((self.run, number, None, "é", finite(fitness[0])))
        for row in zip(born, map(finite, fitness), survived, species or [None] * 4, strict=True):
            self.rows["selections"].append((self.run, number, *row))

    def score(self):
        if self.random.random() < 0.15:
            return self.random.choice([math.nan, math.inf, -math.inf])
        return self.random.randint(-32, 32) / 4

    def generation_rows(self):
        rows, closed = [], self.journal.generation
        for number in range(max(closed, self.rows["trials"][-1][2] + 1)):
            trials = [row for row in self.rows["trials"] if row[2] <= number]
            scores = [row[4] for row in trials if row[2] == number and row[4] is not None]
            mean = sum(scores) / len(scores) if scores else None
            ending = (number / 2, 3 if self.species else None) if number < closed else (None, None)
            best = max(scores, default=None)
            rows.append((self.run, number, len(trials), best, mean, *ending, False))
        return rows


def build(db):
    """Five runs, whose commits are interleaved. Returns each relation's rows, except `runs`."""
    first = {"algo_settings": {"hidden": 5, "rate": 1, "kind": "a"}, "task_settings": {"n": True}}
    second = {"algo_settings": {"hidden": 12, "rate": 0.5, "kind": 3, "it's": [1, 2]}}
    with (
        Script(db, 2**64 - 1, name="=first", settings=first) as a,
        Script(db, 2, name="linked", genes=("weights", *GENES[2:]), species=True) as b,
        Script(db, 3, genes=GENES[:2], settings=second) as c,
        Script(db, 4, name="empty") as empty,
        Script(db, 5) as e,
    ):
        scripts = [a, b, c, e]
        for _ in range(6):
            for script in scripts:
                script.generation()
        b.close_generation([1, 2, 3, 4])  # a generation without trials
        b.generation(close=False)
        c.generation(close=False)
        a.stop("solved", {"near": [1.0, None, 3.0], "far": [0.5]})
        b.stop()
        e.stop()
    rows = defaultdict(list)
    for script in scripts:
        for relation, found in {**script.rows, "generations": script.generation_rows()}.items():
            rows[relation] += found
    rows["provenance"].insert(3, *empty.rows["provenance"])
    rows["metrics"].sort(key=lambda row: row[2] is not None)  # those of generations come first
    return dict(rows)
