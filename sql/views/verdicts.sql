-- One row per night and suite entry, outages included. It outlives the runs that it names.
--   suite: The suite.
--   night: The date in the suite's time zone; further nights of that date end in .2, .3.
--   entry: The suite entry.
--   decided_at: When the verdict was reached.
--   status: regression, outage, failure, inconclusive or success; unknown where release 0.2 or earlier left too little to tell.
--   severity: The status's place in that list, from 1 for the worst, with unknown before success.
--   headline: The verdict in a few words.
--   message: What the accuracy gate found, or the cause of an outage or failure.
--   gate: regression, pass, inconclusive, incomplete or incomparable; baseline if the run became that; null if no run ended.
--   run_id: The night's run; null if none began.
--   tag: That run's tag.
--   model: Its model, engine, build and model_version.
--   baseline_run_id: The run that it was compared with; of several, the one with most of its questions.
--   baseline_tag: That run's tag.
--   baseline_model: That run's model, engine and build.
--   alpha: The chance of a false regression that the whole night was allowed.
--   margin: The drop that a pass rules out: over all sets, or on this one if it has its own. Null for release 0.2 and earlier.
--   method: The run's main method, which the figures after it describe. Null if nothing was compared.
--   questions: The distinct questions compared.
--   base_accuracy: The baseline's accuracy on them.
--   new_accuracy: The night's accuracy on them.
--   difference: new_accuracy - base_accuracy.
--   ci_low: The lower end of its paired 95% interval.
--   ci_high: The upper end of that interval.
--   p_value: The exact two-sided McNemar test, before any correction.
--   broken: Questions that score less than in the baseline.
--   fixed: Questions that score more.
--   drift: changed, unchanged or inconclusive; null if it was not checked.
--   drift_message: What the drift check found.
--   is_drift_gated: The suite had fail_on_drift.
--   target: The model and settings: the entry's name without its set. Each target gets one verdict over all its entries.
--   reason: Why the gate decided so, such as significant drop, with suite or too few questions.
--   meta: The run's --meta labels, as JSON.
--   is_sample: The night stopped early, so the figures cover a sample of the questions.
with newest as (
    select *, [own for own in methods::json[] if (own ->> 'is_main')::boolean][1] as figures
    from store.night_verdicts
    qualify row_number() over (partition by suite, night, entry order by decided_at desc) = 1
)

select
    suite,
    night,
    entry,
    decided_at,
    status,
    list_position(
        ['regression', 'outage', 'failure', 'inconclusive', 'unknown', 'success'], status
    ) as severity,
    headline,
    message,
    gate,
    run_id,
    tag,
    model,
    baseline_run_id,
    baseline_tag,
    baseline_model,
    alpha,
    margin,
    figures ->> 'method' as method,
    (figures ->> 'questions')::bigint as questions,
    (figures ->> 'base_accuracy')::double as base_accuracy,
    (figures ->> 'new_accuracy')::double as new_accuracy,
    (figures ->> 'difference')::double as difference,
    (figures ->> 'ci_low')::double as ci_low,
    (figures ->> 'ci_high')::double as ci_high,
    (figures ->> 'p_value')::double as p_value,
    (figures ->> 'broken')::bigint as broken,
    (figures ->> 'fixed')::bigint as fixed,
    drift,
    drift_message,
    is_drift_gated,
    target,
    reason,
    meta,
    is_sample is true as is_sample
from newest
