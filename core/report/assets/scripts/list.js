const PAGE_SIZE = 50;
const linkTo = (question) => "#q=" + encodeURIComponent(question.question_id);
let matches = [];

function entry(question) {
  const result = resultOf(question);
  const isMain = chosenMethod() === mainMethod;
  const plain = plainResult(question);
  const link = make(
    "a",
    "entry",
    make("span", "id", inert(question.question_id)),
    make("span", "asked", prose(question.question)),
    make(
      "span",
      "answer",
      plain !== undefined && plain.answer !== result.answer && [make("span", "old", answerText(plain.answer)), " → "],
      make("b", "", optionText(result.answer, question)),
    ),
    make("span", "gold", question.gold !== null && optionText(question.gold, question)),
    make("span", "agreement", isMain && data.support && supportText(question)),
    make(
      "span",
      "result",
      resultBadges(result, isMain && question.outcome),
      telling(result.scores).map(({ name, value }) => make("small", "", `${inert(name)} ${decimal(value)} `)),
    ),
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

function filterButtons(questions) {
  return Object.keys(RESULT_FILTERS).flatMap((name) => {
    const count = passing(questions, name).length;
    const button = make("button", "", inert(name).replace("no_answer", "no answer"), make("small", "", ` ${whole(count)}`));
    button.dataset.filter = name;
    button.setAttribute("aria-pressed", name === chosenFilter());
    return count || name === chosenFilter() ? [button] : [];
  });
}

function cellButtons() {
  const parts = ["gold", "answer"].filter((name) => choice.has(name)).map((name) => `${name} ${choice.get(name) || "none"}`);
  const button = make("button", "", inert(parts.join(", ")), " ✕");
  button.setAttribute("aria-pressed", true);
  return parts.length ? [button] : [];
}

function refreshList() {
  const questions = narrowedQuestions();
  matches = passing(questions, chosenFilter());
  byId("matches").textContent = `${whole(matches.length)} of ${whole(data.questions.length)} questions`;
  byId("filters").replaceChildren(...filterButtons(questions), ...cellButtons());
  byId("search").value = choice.get("search") ?? "";
  byId("method-choice").value = chosenMethod().method;
  byId("slice-choice").selectedIndex =
    1 + data.slices.findIndex(([column, value]) => column === choice.get("column") && value === choice.get("value"));
  byId("list").replaceChildren();
  showMore();
}

// The address keeps no #questions, to which closing a question would jump back.
function goToQuestions() {
  if (location.hash === "#questions") history.replaceState(null, "", location.href.split("#")[0]);
  byId("questions").scrollIntoView();
  byId("questions").focus({ preventScroll: true });
}

learnFormulas(data.formulas);
byId("method-choice").append(...data.methods.map(({ title, method }) => new Option(title, method)));
byId("method-choice").hidden = data.methods.length < 2;
byId("method-choice").onchange = (event) => choose({ method: event.target.value });
byId("slice-choice").append(...data.slices.map(([column, value]) => new Option(inert(`${column}: ${value}`))));
byId("slice-choice").hidden = !data.slices.length;
byId("slice-choice").onchange = (event) => {
  const [column, value] = data.slices[event.target.selectedIndex - 1] ?? [null, null];
  choose({ column, value });
};
byId("search").oninput = (event) => choose({ search: event.target.value || null });
byId("filters").onclick = (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  const { filter } = button.dataset;
  choose(filter ? { filter: filter === "all" ? null : filter } : { gold: null, answer: null });
  byId("filters").querySelector("[aria-pressed=true]").focus({ preventScroll: true });
};
byId("more").onclick = () => showMore()[0].focus();
// A link from the figures promises all such questions, so it replaces the whole choice.
for (const link of document.querySelectorAll("a[href^='?'], a[href='#questions']")) {
  link.onclick = (event) => {
    event.preventDefault();
    choice = new URLSearchParams(link.search);
    choose({});
    goToQuestions();
  };
}
refreshList();
if (location.hash === "#questions") goToQuestions();
unpack(data.contexts).then((texts) => {
  contexts = texts.map(searchable);
  if (choice.has("search")) refreshList();
});
