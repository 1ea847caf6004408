-- What the checks found in each attempt at a paraphrase, whether or not it was dropped for that.
alter table store.paraphrases add column flag varchar;
alter table store.paraphrases add column score double;

-- The checks' cache. `judge` holds the model's name and the checks' version.
create table store.vettings (
    question_key varchar not null,
    judge varchar not null,
    text varchar not null,
    rejection varchar,
    score double
);
