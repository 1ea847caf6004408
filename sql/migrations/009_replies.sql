-- A chat endpoint may report no usage, which release 0.2 stored as 0 prompt tokens.
alter table store.calls alter column prompt_tokens drop not null;
alter table store.calls alter column generated_tokens drop not null;
alter table store.responses alter column prefix_tokens drop not null;
alter table store.responses alter column generated_tokens drop not null;

-- The URLs at which a model first answered.
alter table store.models add column servers varchar[];

create temp table chat_attempts as
select
    attempts.*,
    (settings ->> 'max_tokens')::integer as max_tokens,
    list_transform(
        coalesce(
            if(stage = 'paraphrase', settings -> 'paraphraser' -> 'server', null),
            settings -> 'server'
        )::varchar[],
        lambda url: regexp_replace(url, '/v1$', '')
    ) as urls,
    -- Without logprobs, nothing showed that another server had the same model.
    json_exists(models.canaries, '$[0].other') as is_known_by_text
from store.attempts
inner join store.models using (model_id)
left join store.runs using (run_id)
where models.engine = 'chat';

update store.models
set servers = (
    select arg_min(urls, attempt_id) from chat_attempts where chat_attempts.model_id = models.model_id
);

-- These were taken for finished answers of their model: empty, ended at the limit, or another's.
update store.attempts
set cache_key = null
where attempt_id in (
    select attempt_id
    from chat_attempts
    inner join store.models using (model_id)
    where
        finish_reason = 'eos' and stage != 'paraphrase' and generated_tokens = max_tokens
        or finish_reason = 'eos' and generated_tokens = 1 and attempt_id not in (
            select attempt_id from store.tokens where token != ''
        )
        or finish_reason = 'length' and prompt_tokens = 0 and attempt_id not in (
            select attempt_id from store.tokens where token != ''
        )
        or is_known_by_text and not list_has_any(urls, servers)
);

update store.attempts set prompt_tokens = null, generated_tokens = null where prompt_tokens = 0;

drop table chat_attempts;
