-- One row per run, question and method: a vote in which every response counts once.
select * from rule.vote_leaders where not is_weighted
