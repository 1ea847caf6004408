-- What a call sent, and how long it waited for the reply.
alter table store.attempts add column prompt varchar;
alter table store.attempts add column latency double;
