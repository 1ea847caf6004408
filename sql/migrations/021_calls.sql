-- How many tries failed before the reply.
alter table store.attempts add column retries integer;

-- llama.cpp's "8.50 bits a weight" is now "8.5-bit weights", and must still be the same model.
create temp macro in_bits(served) as
regexp_replace(served::varchar, '(\d+(?:\.\d*[1-9])?)\.?0* bits a weight', '\1-bit weights');

update store.models set served = in_bits(served) where served::varchar like '%bits a weight%';
update store.runs set served = in_bits(served) where served::varchar like '%bits a weight%';

drop macro in_bits;

-- Misread replies leave the cache: those that a stop string ended inside their thinking, and those
-- that an endpoint cut below the run's limit, which it had been sent under a name that it ignores.
update store.attempts
set cache_key = null
where attempt_id in (
    with with_stops as (
        select
            attempt_id,
            coalesce(regexp_extract(any_value(prompt), '<think>\s*$'), '')
            || string_agg(token, '' order by token_index) as response
        from store.attempts
        inner join store.runs using (run_id)
        inner join store.tokens using (attempt_id)
        where finish_reason in ('stop', 'eos') and json_array_length(settings, '$.stop') > 0
        group by attempt_id
    )

    select attempt_id
    from with_stops
    where
        regexp_matches(response, '^\s*(<(seed:)?think>|\[THINK\]|<reasoning>|<\|channel\W+[at])')
        and not regexp_matches(
            response, '(</(seed:)?think>|\[/THINK\]|</reasoning>|<channel\|>|\|>final)\s*\S'
        )
    union all
    select attempt_id
    from store.attempts
    inner join store.models using (model_id)
    inner join store.runs using (run_id)
    where
        models.engine = 'chat'
        and stage not in ('paraphrase', 'grade')
        and finish_reason = 'length'
        and generated_tokens < (settings ->> 'max_tokens')::integer
);

-- Any value in extra_body may be a secret. Each gives way to its placeholder, as in hidden.py.
create temp macro json_tokens(body) as
regexp_extract_all(body::varchar, '"(?:[^"\\]|\\.)*":?|[-+.\w]+|.');

create temp macro is_secret(token) as regexp_full_match(token, '".*"|-?\d{6,}');

create temp macro with_body_hidden(settings, path) as
coalesce(
    replace(
        json(settings)::varchar,
        '"extra_body":' || (settings -> path)::varchar,
        '"extra_body":' || array_to_string(
            list_transform(
                json_tokens(settings -> path),
                lambda token: case
                    when is_secret(token) then '"[hidden ' || left(sha256(token), 8) || ']"'
                    else token
                end
            ),
            ''
        )
    ),
    settings::varchar
);

create temp table secrets as
with tokens as (
    select unnest(json_tokens(body)) as token
    from store.runs, unnest([
        settings -> '$.extra_body',
        settings -> '$.paraphraser.extra_body',
        settings -> '$.grader.extra_body'
    ]) as bodies (body)
)

select distinct token::json ->> '$' as secret from tokens where is_secret(token);

update store.runs
set settings = with_body_hidden(settings, '$.extra_body')
where (settings ->> '$.extra_body') != '{}';

-- A body that equals an earlier one of its run is hidden already.
update store.runs
set settings = with_body_hidden(settings, '$.paraphraser.extra_body')
where not regexp_matches(settings ->> '$.paraphraser.extra_body', '^\{\}$|"\[hidden ');

update store.runs
set settings = with_body_hidden(settings, '$.grader.extra_body')
where not regexp_matches(settings ->> '$.grader.extra_body', '^\{\}$|"\[hidden ');

-- A verdict lists the settings that differ, and a server's error may quote a request.
update store.night_verdicts
set evidence = regexp_replace(
    evidence::varchar,
    '"((?:\w+\.)?extra_body(?:[^"\\:]|\\.)*): (?:[^"\\]|\\.)*"',
    '"\1: changed"',
    'g'
)
where evidence::varchar like '%extra_body%';

create temp table secret_pattern as
select string_agg(regexp_escape(secret), '|' order by length(secret) desc) as pattern
from secrets
where length(secret) >= 6
having count(*) > 0;

update store.failures
set error = regexp_replace(error, pattern, '[hidden]', 'g')
from secret_pattern
where error like '%HTTP %';

update store.runs
set message = regexp_replace(message, pattern, '[hidden]', 'g')
from secret_pattern
where message like '%HTTP %';

update store.night_verdicts
set
    message = regexp_replace(message, pattern, '[hidden]', 'g'),
    drift_message = regexp_replace(drift_message, pattern, '[hidden]', 'g')
from secret_pattern
where concat(message, drift_message) like '%HTTP %';

drop table secrets;
drop table secret_pattern;
drop macro with_body_hidden;
drop macro is_secret;
drop macro json_tokens;
