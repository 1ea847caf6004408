-- One row per flipped question that is shown and has a plain response in both runs: where the two
-- part. That is the last token boundary they share before their texts differ, so the runs may have
-- different tokenizers. If either has no tokens, since they were pruned or the endpoint gives no
-- logprobs, words stand in for both.
with flipped as (
    select
        {'entry': entry, 'question_id': question_id} as pair,
        run_id,
        question_id,
        base_run_id,
        min(base_question_id) as base_question_id
    from moved
    where getvariable('flips_shown') is null or place <= getvariable('flips_shown')
    group by entry, run_id, question_id, base_run_id
),

sides as (
    select pair, 'base' as side, base_run_id as run_id, base_question_id as question_id from flipped
    union all
    select pair, 'new', run_id, question_id from flipped
),

stored_tokens as (
    select pair, side, position, token, probability
    from sides
    inner join path_tokens using (run_id, question_id)
),

with_tokens as (
    select pair
    from stored_tokens
    where probability is not null
    group by pair
    having count(distinct side) = 2
),

words as (
    select pair, side, regexp_extract_all(responses.text, '\s*\S+') as words
    from sides
    inner join store.responses using (run_id, question_id)
    inner join store.methods using (run_id, method)
    where is_plain and branch = 0 and pair not in (from with_tokens)
),

pieces as (
    select *, position as place from stored_tokens where pair in (from with_tokens)
    union all by name
    select pair, side, unnest(words) as token, generate_subscripts(words, 1) as place
    from words
),

texts as (
    select
        pair,
        string_agg(token, '' order by place) filter (side = 'base') as base_text,
        string_agg(token, '' order by place) filter (side = 'new') as new_text
    from pieces
    group by pair
    having count(distinct side) = 2
),

agreements as (
    select
        *,
        list_position([
            characters[1] is not distinct from characters[2]
            for characters in list_zip(string_split(base_text, ''), string_split(new_text, ''))
        ], false) - 1 as shared_characters
    from texts
),

-- A path's end is a boundary too, with no token after it.
boundaries as (
    select
        * exclude (place),
        (sum(length(token)) over (partition by pair, side order by place))::bigint
        - length(token) as start
    from pieces
    where token != ''
    union all by name
    select pair, side, max(position) + 1 as position, sum(length(token))::bigint as start
    from pieces
    group by pair, side
),

parted as (
    select
        pair,
        if(
            start <= 60,
            left(base_text, start),
            '...' || regexp_replace(base_text[start - 56:start], '^\S{0,16} ', '')
        ) as text_before,
        base.position as base_position,
        base.token as base_token,
        base.probability as base_probability,
        new.position as new_position,
        new.token as new_token,
        new.probability as new_probability
    from (from boundaries where side = 'base') as base
    inner join (from boundaries where side = 'new') as new using (pair, start)
    inner join agreements using (pair)
    where start <= agreements.shared_characters
    qualify row_number() over (partition by pair order by start desc) = 1
)

select
    pair,
    agreements.shared_characters is null as is_same_path,
    parted.* exclude (pair)
from agreements
left join parted using (pair)
