-- One row per night and suite entry, including entries that an outage stopped. A row stays after its runs are deleted.
--   suite: The suite's name in ppcv.toml.
--   night: The night's date, in the suite's time zone. Further nights of that date end in .2, .3 and so on.
--   entry: The suite entry: one combination of set, model and settings, such as math/gsm8k.
--   decided_at: When the verdict was reached.
--   status: The entry's overall result: regression, outage, failure, inconclusive or success. It is 'unknown' if ppcv 0.2 or earlier stored too little to tell.
--   severity: The status as a number, for sorting: 1 regression, 2 outage, 3 failure, 4 inconclusive, 5 unknown, 6 success.
--   headline: The verdict in a few words.
--   message: What the accuracy gate found, or the cause of an outage or failure.
--   gate: The accuracy gate's result: regression, pass, inconclusive, incomplete or incomparable. It is 'baseline' if this run became the baseline, and null if no run ended.
--   run_id: The entry's run on this night. Null if no run started.
--   tag: The tag of the entry's run on this night.
--   model: The name of the model that was tested, with its engine, build and model_version.
--   baseline_run_id: The baseline run that this night's run was compared with. Of several, the one that shares the most questions with it.
--   baseline_tag: The baseline run's tag.
--   baseline_model: The name of the baseline's model, with its engine, build and model_version.
--   alpha: The significance level for the whole night: the allowed chance of a false regression.
--   margin: The size of drop that a pass must rule out: 0.05 is 5 points. It applies to all sets together, or to this set if it has its own margin. Null for nights from ppcv 0.2 and earlier.
--   method: The run's main method, to which this row's accuracies, counts and p-value refer. Null if nothing was compared.
--   questions: How many distinct questions were compared with the baseline.
--   base_accuracy: The baseline's accuracy on the compared questions.
--   new_accuracy: This night's accuracy on the compared questions.
--   difference: new_accuracy - base_accuracy.
--   ci_low: The lower end of the paired 95% interval for `difference`.
--   ci_high: The upper end of the paired 95% interval for `difference`.
--   p_value: The two-sided p-value for `difference`, before any correction for multiple tests. The test is the exact McNemar test, adjusted if questions share passages.
--   broken: How many questions score lower than in the baseline.
--   fixed: How many questions score higher than in the baseline.
--   drift: Whether the drift check found the model different from the baseline's: changed, unchanged or inconclusive. Null if drift was not checked.
--   drift_message: What the drift check found.
--   is_drift_gated: True if the suite set fail_on_drift, so that a changed model fails the night.
--   target: The model and settings that were tested: the entry's name without its set. A target gets one combined verdict over all its entries.
--   reason: The reason for the gate's result, such as 'significant drop', 'too few questions' or 'with suite' (passed only as part of its suite).
--   meta: The run's --meta labels, as JSON.
--   is_sample: True if the night stopped early, so the figures cover only a sample of the questions.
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
