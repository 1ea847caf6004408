const PAGE_SIZE = 50;
const FILTERS = {
  all: () => true,
  broken: (question) => question.flip === "broken",
  fixed: (question) => question.flip === "fixed",
  "other gold": (question) => question.has_other_gold,
  helped: (question) => question.effect === "helped",
  hurt: (question) => question.effect === "hurt",
  correct: (question) => question.is_correct === true,
  "not correct": (question) => question.is_correct === false,
};
for (const outcome of Object.keys(data.outcomes)) {
  if (!["plain", "voted"].includes(outcome)) FILTERS[outcome] = (question) => question.outcome === outcome;
}

const linkTo = (question) => "#q=" + encodeURIComponent(question.question_id);
const searchTexts = data.questions.map(({ question_id, question, choices, initial_answer, final_answer, gold }) =>
  [question_id, question, ...(choices ?? []), initial_answer, final_answer, gold].join("\n").toLowerCase(),
);
let filter = "all";
let matches = [];

function entry(question) {
  const { initial_answer: initial, final_answer: final } = question;
  const link = make(
    "a",
    "entry",
    make("span", "id", inert(question.question_id)),
    make("span", "asked", prose(question.question)),
    make(
      "span",
      "answer",
      initial !== final && [make("span", "old", answerText(initial)), " → "],
      make("b", "", optionText(final, question)),
    ),
    make("span", "gold", question.gold !== null && optionText(question.gold, question)),
    make("span", "agreement", data.support && supportText(question)),
    make("span", "result", resultBadges(question)),
  );
  link.href = linkTo(question);
  return link;
}

function showMore() {
  const shown = byId("list").children.length;
  const added = matches.slice(shown, shown + PAGE_SIZE).map(entry);
  byId("list").append(...added);
  byId("more").hidden = shown + PAGE_SIZE >= matches.length;
  return added;
}

function refreshList() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matches = data.questions.filter(
    (question, n) => FILTERS[filter](question) && words.every((word) => searchTexts[n].includes(word)),
  );
  byId("matches").textContent = `${whole(matches.length)} of ${whole(data.questions.length)} questions`;
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", button.dataset.filter === filter);
  }
  byId("list").replaceChildren();
  showMore();
}

learnFormulas(data.formulas);
for (const [name, test] of Object.entries(FILTERS)) {
  const count = data.questions.filter(test).length;
  const button = make("button", "", name.replace("_", " "), make("small", "", ` ${whole(count)}`));
  button.dataset.filter = name;
  if (count) byId("filters").append(button);
}
for (const control of document.querySelectorAll("[data-filter]")) {
  control.onclick = () => {
    filter = control.dataset.filter;
    // A link from the figures promises all such questions.
    if (control.href) byId("search").value = "";
    refreshList();
  };
}
byId("search").oninput = refreshList;
byId("more").onclick = () => showMore()[0].focus();
refreshList();
