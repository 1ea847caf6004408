-- The geometric mean of the probabilities of a response's generated tokens. It outlives the tokens.
alter table store.responses add column probability double;

-- The text of the user's own decision rule.
alter table store.runs add column rule varchar;
