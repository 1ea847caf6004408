-- Each run's methods with their traits, by which the views tell them apart.
create table store.methods (
    run_id varchar not null,
    method varchar not null,
    rule varchar not null,
    budget varchar,
    stages varchar[] not null,
    is_plain boolean not null,
    is_main boolean not null,
    has_grid boolean not null,
    stops_early boolean not null
);

insert into store.methods
with traits (method, rule, budget, stages) as (
    values
    ('cot', 'path', null, ['solve']),
    ('ppcv', 'consistency', 'top_k', ['paraphrase', 'solve', 'probe', 'candidates', 'rollout']),
    ('self-consistency', 'vote', 'samples', []),
    ('paraphrase-vote', 'vote', 'paraphrases', ['paraphrase', 'solve']),
    ('random-token', 'consistency', 'top_k', ['paraphrase', 'solve']),
    ('branch-majority', 'vote', 'top_k', ['paraphrase', 'solve', 'probe', 'candidates']),
    ('adaptive-consistency', 'vote', 'samples', []),
    ('weighted-vote', 'weighted_vote', 'samples', []),
    ('paraphrase-sampling', 'vote', 'samples', ['paraphrase']),
    ('ppcv-vote', 'vote', 'top_k', ['paraphrase', 'solve'])
),

used as (
    select
        run_id,
        settings ->> 'method' as main,
        unnest(list_distinct([
            'cot', settings ->> 'method', parse_filename(settings ->> 'rule', true, 'both_slash')
        ] || (settings -> 'baseline')::varchar[])) as method
    from store.runs
)

select
    run_id,
    method,
    coalesce(rule, 'user'),
    budget,
    coalesce(
        stages, ['paraphrase', 'solve', 'probe', 'candidates', 'rollout', 'baselines', 'decide']
    ),
    method = 'cot',
    method = main,
    method = 'ppcv',
    method in ('adaptive-consistency', 'paraphrase-vote')
from used
left join traits using (method);

-- What a rule says of its own pick, such as a vote's winning share.
alter table store.verdicts add column confidence double;

-- A score from 0 to 1, where another harness gave one or several responses are averaged.
alter table store.responses add column score double;
alter table store.verdicts add column score double;
alter table store.verdicts alter column generated_tokens drop not null;
alter table store.verdicts alter column prompt_tokens drop not null;
