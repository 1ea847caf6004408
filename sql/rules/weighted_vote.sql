-- One row per run, question and method: a vote in which a response weighs its probability a token.
select * from rule.vote_leaders where is_weighted
