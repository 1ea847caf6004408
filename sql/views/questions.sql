-- One row per run and finished question. The question file's other columns follow by name.
--   ordinal: Its place in the run, from 0.
--   choices: The options of a multiple-choice question.
--   labels: Those options' labels; without options, the set's few fixed answers.
--   question_kind: math, choice, text, json, tool, open or judged: how it is asked and graded.
--   system_turn: The system turn that its row gives.
--   earlier_turns: The conversation before it, as a JSON list of role and content.
--   passage: The text that goes before it, and is never paraphrased.
--   answer_unit: The unit in which the model is told to answer.
--   tools: The tools that the model is offered, as JSON in OpenAI's layout.
--   template_values: The row's columns that the prompt's template uses, as JSON.
--   example_turns: The few-shot examples drawn for it from a file, as JSON.
--   file_gold: The gold answer before any correction.
--   is_excluded: The corrections file leaves it out of scoring.
--   correction: The reason that the corrections file gives.
--   error_stage: The stage of its first failure.
--   extra: The file's other columns, as JSON.
select
    run_id,
    question_id,
    ordinal,
    question,
    gold,
    choices,
    labels,
    file_gold,
    is_excluded,
    correction,
    error_stage,
    error,
    extra,
    kind as question_kind,
    system_turn,
    earlier_turns,
    passage,
    unit as answer_unit,
    template_values,
    example_turns,
    tools
from store.questions
