-- One row per set and distinct question whose gold has changed, as the runs stored them.
select distinct entry, question_key from gradings
where has_other_gold and reference != 'partial night'
