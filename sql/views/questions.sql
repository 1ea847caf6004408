-- One row per run and finished question. The question file's other columns are included under their own names.
--   ordinal: The question's position in the run, from 0.
--   choices: The options of a multiple-choice question.
--   labels: The labels of the multiple-choice options. For a question without options, the set's fixed list of possible answers.
--   question_kind: How the question is asked and graded: math, choice, text, json, tool, open or judged.
--   system_turn: The system prompt from the question's own row of the file.
--   earlier_turns: The conversation before the question, as a JSON list of messages with role and content.
--   passage: The text that is shown before the question. It is never paraphrased.
--   answer_unit: The unit in which the model is told to answer.
--   tools: The tools that the model is offered, as JSON in OpenAI's layout.
--   template_values: The values from the question's row that the prompt template uses, as JSON.
--   example_turns: The few-shot examples that were drawn from a file for this question, as JSON.
--   file_gold: The gold answer in the question file, before any correction.
--   is_excluded: True if the corrections file excludes the question from scoring.
--   correction: The reason that the corrections file gives for correcting or excluding the question.
--   error_stage: The stage at which the question first failed.
--   extra: The question file's other columns, as JSON.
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
