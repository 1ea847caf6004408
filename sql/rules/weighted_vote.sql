-- One row per run, question and method: a vote in which a response weighs its probability a token.
-- It cannot be held if an answer lacks its weight.
select * from rule.vote
union all by name
select distinct run_id, question_id, method, true as has_failed
from shared.tallies
where lacks_weight
