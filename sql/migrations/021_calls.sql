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
