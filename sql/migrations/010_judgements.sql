-- For the kind judged: the grader model's reply, and the gold that it was shown.
alter table store.responses add column judgement varchar;
alter table store.responses add column judged_gold varchar;
