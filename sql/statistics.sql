-- Statistics that the views and comparisons share. `side` is -1 for a lower end and 1 for an upper.

create schema if not exists stats;

-- How branches rank: the more consistent, then the one with more weight, then the lower one.
create or replace macro stats.standing(consistency, weight, branch)
    as [consistency, weight, -branch];

-- A paraphrase's weight before it is normalised. The authors' code takes the exponential twice.
create or replace macro stats.tie_score(similarity, weight_lambda, is_authors) as
exp(case
    when is_authors then least(exp(-weight_lambda * similarity), 50)
    else -weight_lambda * similarity
end);

create or replace macro stats.z95() as 1.959963984540054::double;

create or replace macro stats.wilson_bound(successes, trials, side) as
case when trials > 0 then least(1, greatest(0, (
    successes + stats.z95() ** 2 / 2
    + side * stats.z95() * sqrt(successes * (trials - successes) / trials + stats.z95() ** 2 / 4)
) / (trials + stats.z95() ** 2))) end;

-- Agresti and Min's interval for a difference of paired proportions: Wald's, after adding a half
-- to each of the four cells. Unlike Wald's, it has a width even when no question flipped.
create or replace macro stats.paired_bound(fixed, broken, pairs, side) as
case when pairs > 0 then least(1, greatest(-1, (
    fixed - broken
    + side * stats.z95() * sqrt(fixed + broken + 1 - (fixed - broken) ** 2 / (pairs + 2))
) / (pairs + 2))) end;

-- The exact two-sided McNemar test: a fair binomial over the questions that flipped.
create or replace macro stats.mcnemar_p(fixed, broken) as
least(1, 2 * list_sum([
    exp(
        lgamma(fixed + broken + 1) - lgamma(k + 1) - lgamma(fixed + broken - k + 1)
        - (fixed + broken) * ln(2)
    )
    for k in range(least(fixed, broken) + 1)
]));

-- The Kullback-Leibler divergence, in nats, of two chances of one token.
create or replace macro stats.inside(p) as least(greatest(p, 1e-9), 1 - 1e-9);

create or replace macro stats.token_divergence(p, q) as
case when p is not null and q is not null then greatest(0,
    stats.inside(p) * ln(stats.inside(p) / stats.inside(q))
    + (1 - stats.inside(p)) * ln((1 - stats.inside(p)) / (1 - stats.inside(q)))
) end;

-- Student's two-sided 95% quantile. From 3 degrees of freedom on, a series gives it within 1%.
create or replace macro stats.t95(freedom) as
case freedom when 1 then 12.706 when 2 then 4.303 else
    stats.z95() + 2.3723 / freedom + 2.8225 / freedom ** 2 + 2.5558 / freedom ** 3
end;

-- Unknown if any part is.
create or replace macro stats.total(part) as
case when count(part) = count(*) then sum(part)::bigint end;

-- What tokens cost at a run's prices, which are per million. Null if it has none.
create or replace macro stats.cost(settings, prompt_tokens, generated_tokens) as
case when coalesce(settings ->> 'prompt_price', settings ->> 'generated_price') is not null then (
    prompt_tokens * coalesce((settings ->> 'prompt_price')::double, 0)
    + generated_tokens * coalesce((settings ->> 'generated_price')::double, 0)
) / 1e6 end;

-- The paired interval for scores from 0 to 1, given the sums of the differences and of their squares.
-- For scores of 0 and 1 it is paired_bound. Beside a p-value, use change_bound.
create or replace macro stats.mean_bound(total, squares, pairs, side) as
stats.paired_bound((squares + total) / 2, (squares - total) / 2, pairs, side);

-- The paired test for such scores; `size` sums the absolute differences. They are scaled to as many
-- whole flips as have the same ratio of sum to standard deviation, so for 0 and 1 it is mcnemar_p.
create or replace macro stats.paired_p(total, size, squares) as
case when squares = 0 then 1 else stats.mcnemar_p(
    round((size + total) / 2 * size / squares)::bigint,
    round((size - total) / 2 * size / squares)::bigint
) end;

-- The normal quantile of a two-sided p-value, within 0.003 (Abramowitz and Stegun, 26.2.22).
create or replace macro stats.z_of_p(p) as
list_transform(
    [sqrt(-2 * ln(greatest(p, 1e-300) / 2))],
    lambda t: greatest(1e-9, t - (2.30753 + 0.27061 * t) / (1 + 0.99229 * t + 0.04481 * t ** 2))
)[1];

-- mean_bound, made to agree with its test: it excludes 0 exactly when p is below 0.05. Where the two
-- would differ, the end that is nearer to 0 is derived from p (Miettinen's test-based limit).
create or replace macro stats.change_bound(total, squares, pairs, p_value, side) as
case
    when side * total < 0
        and (side * stats.mean_bound(total, squares, pairs, side) < 0) != (p_value < 0.05)
        then least(1, greatest(-1,
            total / pairs * (1 - stats.z_of_p(0.05) / stats.z_of_p(p_value))))
    else stats.mean_bound(total, squares, pairs, side)
end;

-- The share of a model's right answers that hold over all wordings. An invalid paraphrase cannot
-- break, so a drop over all wordings is smaller than the true one by about this factor.
create or replace macro stats.valid_share(over_wordings, as_written) as
case when as_written > 0 then least(1, over_wordings / as_written) else 1 end;

-- Student's two-sided p-value, by Wallace's normal approximation and Borjesson and Sundberg's tail.
create or replace macro stats.student_p(t, freedom) as
list_transform(
    [(8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * ln(1 + t ** 2 / freedom))],
    lambda z: least(1, sqrt(2 / pi()) * exp(-z * z / 2) / (0.661 * z + 0.339 * sqrt(z * z + 5.51)))
)[1];

-- The chance of at least so many successes, for a chance strictly between 0 and 1.
create or replace macro stats.binomial_tail(successes, trials, chance) as
least(1, coalesce(list_sum([
    exp(
        lgamma(trials + 1) - lgamma(k + 1) - lgamma(trials - k + 1)
        + k * ln(chance) + (trials - k) * ln(1 - chance)
    )
    for k in range(successes, trials + 1)
]), 0));

-- The chance that k drawn from a whole, none put back, all belong to a part of it.
create or replace macro stats.all_drawn(part, whole, k) as
case when part < k then 0 else least(1, exp(
    lgamma(part + 1) - lgamma(part - k + 1) - lgamma(whole + 1) + lgamma(whole - k + 1)
)) end;
