// Which questions the list shows. The choice is kept in the address, so it survives a reload, and a
// link such as ?column=topic&value=geometry leads to it.
const BROKEN = new Set(data.broken);
const RESULT_FILTERS = {
  all: () => true,
  // Under the main method, these are all that count against the run, whichever score fell.
  broken: (result, question) =>
    result.method === mainMethod.method ? BROKEN.has(question.question_id) : result.flip === "broken",
  fixed: (result) => result.flip === "fixed",
  "other gold": (result, question) => question.has_other_gold,
  helped: (result) => result.effect === "helped",
  hurt: (result) => result.effect === "hurt",
  correct: (result) => result.is_correct === true,
  "not correct": (result) => result.is_correct === false,
};
for (const outcome of Object.keys(data.outcomes)) {
  if (!["plain", "voted"].includes(outcome)) {
    RESULT_FILTERS[outcome] = (result, question) => result.method === mainMethod.method && question.outcome === outcome;
  }
}
for (const name of data.scoreNames) {
  RESULT_FILTERS[`${name} fell`] = (result) => result.fallen.includes(name);
  RESULT_FILTERS[`${name} < 1`] = (result) => result.scores.some((score) => score.name === name && score.value < 1);
}

let choice = new URLSearchParams(location.search);
const chosenMethod = () => methodOf(choice.get("method")) ?? mainMethod;
const chosenFilter = () => (Object.hasOwn(RESULT_FILTERS, choice.get("filter")) ? choice.get("filter") : "all");
const resultOf = (question) => question.results[chosenMethod().method];

// Case and accents do not count in a search.
const searchable = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();
const searchTexts = data.questions.map(({ question_id, question, choices, gold, results }) =>
  searchable([question_id, question, ...(choices ?? []), gold, ...Object.values(results).map((each) => each.answer)].join("\n")),
);
// Passages, earlier turns and the file's other columns. They are unpacked once the page is shown.
let contexts = [];

// The questions that match the search, the slice and the confusion matrix's cell.
function narrowedQuestions() {
  const words = searchable(choice.get("search") ?? "").split(/\s+/);
  return data.questions.filter(
    (question, n) =>
      (!choice.has("column") || question.slices[choice.get("column")] === choice.get("value")) &&
      (!choice.has("gold") || question.gold === choice.get("gold")) &&
      (!choice.has("answer") || (resultOf(question).answer ?? "") === choice.get("answer")) &&
      words.every((word) => searchTexts[n].includes(word) || contexts[question.context]?.includes(word)),
  );
}

const passing = (questions, filter) => questions.filter((question) => RESULT_FILTERS[filter](resultOf(question), question));

// A value of null takes that part of the choice away.
function choose(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) choice.delete(name);
    else choice.set(name, value);
  }
  const address = new URL(location);
  address.search = choice;
  history.replaceState(history.state, "", address);
  refreshList();
}
