-- One row per run, question and voting method: the first response whose answer has the most votes.
-- sql/shared/tallies.sql counts them.
select run_id, question_id, method, branch, variant, share as confidence from votes where is_winner
