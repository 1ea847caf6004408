// The address names the open question, so that it can be linked to.
const dialog = byId("trace");
// The questions that the arrows step through, and what to call them.
let series = null;
let opening = 0;
// The link that opened the dialog, which gets the focus back.
let opener = null;

// An id may have been typed as it is, or escaped by the browser in part.
function addressedId() {
  if (!location.hash.startsWith("#q=")) return null;
  const typed = location.hash.slice("#q=".length);
  const decoded = new URLSearchParams("q=" + typed.replace(/[+&]/g, encodeURIComponent)).get("q");
  const isKnown = (id) => data.questions.some((question) => question.question_id === id);
  return [decoded, typed].find(isKnown) ?? decoded;
}

function seriesOf(question) {
  if (series?.questions.includes(question)) return series;
  if (!BROKEN.has(question?.question_id)) return { name: "all", questions: data.questions };
  const questions = new Map(data.questions.map((each) => [each.question_id, each]));
  return { name: "broken", questions: data.broken.map((id) => questions.get(id)) };
}

async function followAddress() {
  const id = addressedId();
  const turn = ++opening;
  if (id === null) return dialog.close();
  const index = data.questions.findIndex((question) => question.question_id === id);
  const question = data.questions[index];
  const story = question
    ? storyView(question, await unpackTrace(index))
    : make("p", "warning", `This report has no question “${inert(id)}”. Close this, and search the list.`);
  if (turn !== opening) return;
  byId("trace-title").textContent = `Question ${inert(id)}`;
  byId("story").replaceChildren(make("div", "", story));
  offerNeighbours(question);
  if (!dialog.open) {
    dialog.showModal();
    byId("trace-title").focus();
  }
  dialog.scrollTop = 0;
}

function offerNeighbours(question) {
  const { name, questions } = (series = seriesOf(question));
  const place = questions.indexOf(question);
  const kind = name === "all" ? "" : ` ${name.replace("_", " ")}`;
  byId("place").textContent = question ? `${whole(place + 1)} of ${whole(questions.length)}${kind}` : "";
  for (const [id, neighbour] of [["previous", questions[place - 1]], ["next", questions[place + 1]]]) {
    // Not `disabled`, which would drop the focus.
    byId(id).setAttribute("aria-disabled", !neighbour);
    byId(id).onclick = () => neighbour && (history.replaceState(history.state, "", linkTo(neighbour)), followAddress());
  }
}

// Closing takes back the entry that opening added to the history.
dialog.onclose = () => {
  if (dialog.open) return;
  series = null;
  if (addressedId() === null) return opener?.focus({ preventScroll: true });
  if (history.state?.isOpenedHere) history.back();
  else history.replaceState(null, "", location.href.split("#")[0]);
};
addEventListener("hashchange", () => {
  if (!dialog.open && addressedId() !== null) history.replaceState({ isOpenedHere: true }, "");
  if (!dialog.open && addressedId() === null) opener?.focus({ preventScroll: true });
  followAddress();
});

// A selection that began in the text may end over the backdrop. A handler that returned false
// would cancel the press.
let isPressedOutside = false;
dialog.onpointerdown = (event) => void (isPressedOutside = event.target === dialog);
dialog.onpointerup = (event) => void (isPressedOutside &&= event.target === dialog);
dialog.onclick = () => void (isPressedOutside && dialog.close());
addEventListener("click", (event) => void (opener = event.target.closest("a[href^='#q=']") ?? opener));
byId("close").onclick = () => dialog.close();
byId("list").onclick = (event) => {
  if (event.target.closest("a")) series = { name: chosenFilter(), questions: matches };
};
followAddress();
