const PAGE_SIZE = 50;
const LINK = "#q=";
const FILTERS = {
  all: () => true,
  fixed: (question) => question.change === "fixed",
  broken: (question) => question.change === "broken",
  correct: (question) => question.is_correct === true,
  "not correct": (question) => question.is_correct === false,
};
for (const outcome of data.isPpcv ? Object.keys(data.outcomes) : ["no_answer", "error"]) {
  FILTERS[outcome] = (question) => question.outcome === outcome;
}

const dialog = byId("trace");
const linkTo = (question) => LINK + encodeURIComponent(question.question_id);
const searchText = ({ question_id, question, initial_answer, final_answer, gold }) =>
  [question_id, question, initial_answer, final_answer, gold].join("\n").toLowerCase();
const searchTexts = data.questions.map(searchText);
let filter = "all";
let matches = [];
let opened = null;

function entry(question) {
  const link = make(
    "a",
    "entry",
    make("span", "id", inert(question.question_id)),
    make("span", "asked", inert(question.question)),
    make("span", "answer", answerChange(question)),
    make("span", "gold", question.gold !== null && inert(question.gold)),
    make("span", "agreement", data.isPpcv && consistencyText(question)),
    make("span", "result", resultBadges(question)),
  );
  link.href = linkTo(question);
  return link;
}

function showMore() {
  const shown = byId("list").children.length;
  byId("list").append(...matches.slice(shown, shown + PAGE_SIZE).map(entry));
  byId("more").hidden = shown + PAGE_SIZE >= matches.length;
}

function refreshList() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matches = data.questions.filter(
    (question, n) => FILTERS[filter](question) && words.every((word) => searchTexts[n].includes(word)),
  );
  const counts = [matches, data.questions].map((rows) => rows.length.toLocaleString("en"));
  byId("matches").textContent = `${counts.join(" of ")} questions`;
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", button.dataset.filter === filter);
  }
  byId("list").replaceChildren();
  showMore();
}

// The address names the open question, so that it can be linked to.
async function followAddress() {
  const index = data.questions.findIndex((question) => linkTo(question) === location.hash);
  const question = (opened = data.questions[index]);
  if (!question) return dialog.close();
  const trace = await unpackTrace(index);
  if (opened !== question) return;
  byId("trace-title").textContent = `Question ${inert(question.question_id)}`;
  byId("story").replaceChildren(make("div", "", storyView(question, trace)));
  const place = matches.indexOf(question);
  for (const [id, neighbour] of [["previous", matches[place - 1]], ["next", matches[place + 1]]]) {
    byId(id).disabled = !neighbour;
    byId(id).onclick = () => location.replace(linkTo(neighbour));
  }
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

for (const [name, test] of Object.entries(FILTERS)) {
  const count = data.questions.filter(test).length;
  const button = make("button", "", name.replace("_", " "), make("small", "", ` ${count.toLocaleString("en")}`));
  button.dataset.filter = name;
  if (count) byId("filters").append(button);
}
for (const control of document.querySelectorAll("[data-filter]")) {
  control.onclick = () => {
    filter = control.dataset.filter;
    refreshList();
  };
}
byId("search").oninput = refreshList;
byId("more").onclick = showMore;
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => event.target === dialog && dialog.close();
// An address that names no element leaves the page where it was scrolled to.
dialog.onclose = () => !dialog.open && location.hash.startsWith(LINK) && location.replace("#closed");
addEventListener("hashchange", followAddress);
refreshList();
followAddress();
