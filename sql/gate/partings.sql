-- One row per flipped question that has a path in both runs: where the two paths part.
-- That is the last token boundary they share before their texts differ, so the runs may have
-- different tokenizers. If either path's tokens were dropped, words stand in for both.
with flipped as (
    select question_id, min(base_question_id) as base_question_id
    from scored
    where base_score != new_score
    group by question_id
),

sides as (
    select question_id, 'base' as side, getvariable('base') as run_id, base_question_id as own_id
    from flipped
    union all
    select question_id, 'new' as side, getvariable('new') as run_id, question_id as own_id
    from flipped
),

stored_tokens as (
    select sides.question_id, sides.side, path.position, path.token, path.probability
    from sides
    inner join path_tokens as path on path.run_id = sides.run_id and path.question_id = sides.own_id
),

with_tokens as (
    select question_id from stored_tokens group by question_id having count(distinct side) = 2
),

words as (
    select sides.question_id, sides.side, regexp_extract_all(responses.text, '\s*\S+') as words
    from sides
    inner join store.responses
        on responses.run_id = sides.run_id and responses.question_id = sides.own_id
    inner join methods on methods.run_id = responses.run_id and methods.method = responses.method
    where methods.is_plain and responses.branch = 0 and sides.question_id not in (from with_tokens)
),

pieces as (
    select *, position as place from stored_tokens where question_id in (from with_tokens)
    union all by name
    select question_id, side, unnest(words) as token, generate_subscripts(words, 1) as place
    from words
),

texts as (
    select
        question_id,
        string_agg(token, '' order by place) filter (side = 'base') as base_text,
        string_agg(token, '' order by place) filter (side = 'new') as new_text
    from pieces
    group by question_id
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
        (sum(length(token)) over (partition by question_id, side order by place))::bigint
        - length(token) as start
    from pieces
    where token != ''
    union all by name
    select question_id, side, max(position) + 1 as position, sum(length(token))::bigint as start
    from pieces
    group by question_id, side
),

parted as (
    select
        question_id,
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
    inner join (from boundaries where side = 'new') as new using (question_id, start)
    inner join agreements using (question_id)
    where start <= agreements.shared_characters
    qualify row_number() over (partition by question_id order by start desc) = 1
)

select
    question_id,
    agreements.shared_characters is null as is_same_path,
    parted.* exclude (question_id)
from agreements
left join parted using (question_id)
