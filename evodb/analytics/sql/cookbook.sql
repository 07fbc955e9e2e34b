-- solve-rate: How often is each configuration solved, and at what cost?
select algo, task, min(run) as example_run, count(*) as runs, count(solved_at) as solved,
       sum(coalesce(solved_at, evaluations)) / nullif(count(solved_at), 0) as ert,
       count(*) filter (status not in ('solved', 'exhausted')) as unfinished
from (
    from runs
    where evaluations > 0 and forked_from is null and config.run is null
    qualify seed is null or row_number() over (
        partition by algo, task, config, algo_version, task_version, external, seed
        order by evaluations desc, status in ('solved', 'exhausted') desc, run
    ) = 1
)
group by algo, task, config, algo_version, task_version, external
order by ert, example_run;

-- setting: What does one setting change? Runs that differ in another get a row of their own.
select algo, task, config.algo.hidden as hidden, count(*) as runs,
       count(solved_at) as solved, median(best_fitness) as median_best,
       median(validated_fitness) as median_validated, min(run) as example_run
from (
    from runs
    where evaluations > 0 and forked_from is null and config.run is null
    qualify seed is null or row_number() over (
        partition by algo, task, config, algo_version, task_version, external, seed
        order by evaluations desc, status in ('solved', 'exhausted') desc, run
    ) = 1
)
group by algo, task, config, algo_version, task_version, external
order by algo, task, try_cast(hidden as integer), example_run;

-- records: When did each run beat its own record? A fork starts anew, as its task may differ.
select run, trial, generation, blueprint, fitness
from trials
join (select run, forked_at from runs) using (run)
where valid and not test and horizon is null and generation > coalesce(forked_at, -1)
qualify fitness > coalesce(max(fitness) over (
    partition by run order by trial rows between unbounded preceding and 1 preceding
), '-infinity'::double)
order by run, trial;

-- operators: Which operator makes genotypes that do better than their first parent?
with merit as (
    select run, genotype, avg(credit) as credit
    from credits
    anti join (select run, trial from trials where horizon is not null) using (run, trial)
    group by run, genotype
)
select algo, operator, count(*) as children,
       avg((child.credit > parent.credit + 1e-9)::integer) as share_better
from genotypes g
join merit child on child.run = g.run and child.genotype = g.genotype
join merit parent on parent.run = g.run and parent.genotype = g.parent_a
join runs on runs.run = g.run
where g.generation > coalesce(forked_at, -1)
group by algo, operator
order by algo, operator;

-- pairs: Which neurons do well together, in the latest run?
set variable latest = (select max(run) from runs);
with often_tried as (
    select genotype from credits where run = getvariable('latest')
    group by genotype having count(*) >= 5
), places as (
    select distinct trial, genotype, credit
    from credits
    semi join often_tried using (genotype)
    anti join (from trials where run = getvariable('latest') and horizon is not null) using (trial)
    where run = getvariable('latest')
)
select a.genotype as first, b.genotype as second, count(*) as trials, avg(a.credit) as mean_fitness
from places a
join places b on a.trial = b.trial and a.genotype < b.genotype
group by first, second
having count(*) >= 5
order by round(mean_fitness, 9) desc, first, second
limit 10;

-- diversity: How fast does diversity collapse, up to the first restart?
select run, arg_min(diversity, generation) as at_start, arg_max(diversity, generation) as at_end,
       min(generation) filter (diversity < start / 2) as halved_in
from (
    select *, first(diversity) over (partition by run order by generation) as start
    from generations
    where diversity is not null
    qualify (generation > min(generation) filter (restart) over (partition by run)) is not true
)
group by run
order by run;

-- champion: What is each run's champion made of?
with team as (
    select b.run, unnest(members) as genotype, generate_subscripts(members, 1) as place
    from blueprints b
    join runs on runs.run = b.run and champion_blueprint = blueprint
)
select run, place, genotype, generation as born_in, operator, weights
from team
join genotypes using (run, genotype)
order by run, place;

-- veterans: Which genotypes survive longest?
select run, genotype, count(*) as generations_survived, max(fitness) as best_fitness
from selections
where survived
group by run, genotype
order by generations_survived desc, run, genotype
limit 10;

-- pressure: How much fitter are the survivors than those that they outlive?
select run, avg(gap) as mean_gap
from (
    select run, avg(fitness) filter (survived) - avg(fitness) filter (not survived) as gap
    from selections
    group by run, generation
)
group by run
order by run;

-- effort: Where do the simulated steps go?
select run, sum(steps) as steps, sum(steps * test::integer) as in_tests,
       max(steps) as longest_trial, count(*) filter (not valid) as invalid_trials
from trials
group by run
order by run;

-- generalisation: How do the champions do on episodes that they never saw?
select run, suite, best_fitness, count(*) as episodes, avg(score) as mean, min(score) as worst,
       count(*) - count(score) as invalid, validated_fitness
from unseen
join runs using (run)
group by run, suite, best_fitness, validated_fitness
order by run, suite;

-- metrics: How does each metric change over the generations?
select name, generation, avg(value) as mean, min(value) as lowest, max(value) as highest
from metrics
group by name, generation
order by name, generation;
