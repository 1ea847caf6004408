const CONTEXT_CHARACTERS = 80;

function gridView(trace) {
  const variants = [0, ...trace.paraphrases.map((row) => row.variant).filter(Boolean)];
  const rollout = make("div", "rollout");
  const cells = new Map(trace.rollouts.map((row) => [`${row.branch} ${row.variant}`, row]));
  let hasSkipped = false;

  function cell(branch, variant) {
    const row = cells.get(`${branch.branch} ${variant}`);
    if (!row) {
      hasSkipped = true;
      return make("td", "skipped", "·");
    }
    const kind = !variant ? "original" : row.agrees ? "agrees" : "differs";
    const mark = { original: "", agrees: "= ", differs: "≠ " }[kind];
    const button = make("button", kind, row.answer !== null && mark, answerText(row.answer));
    button.onclick = (event) => {
      press(button, button.closest("table"));
      rollout.replaceChildren(rolloutView(trace, branch, row));
      // On a narrow screen the text lies below the grid.
      if (event.isTrusted) rollout.firstChild.firstChild.scrollIntoView({ block: "nearest" });
    };
    return make("td", "", button);
  }

  const rows = trace.branches.map((branch) => [
    trace.forks.length > 1 && branch.rank === 0 && positionRow(branch, variants.length + 3),
    make(
      "tr",
      branch.is_winner ? "winner" : "",
      make("th", "", branchChip(trace, branch), branch.rank === 0 && make("small", "", " path")),
      make("td", "note", branch.probability === null ? "–" : decimal(branch.probability)),
      variants.map((variant) => cell(branch, variant)),
      make("td", "score", scoreText(branch), branch.is_winner && make("b", "", " wins")),
    ),
  ]);
  const names = ["Branch", "p", "Original", ...variants.slice(1).map((n) => `P${n}`), "Agree"];
  const table = makeTable("grid", names, rows);
  (table.querySelector(".winner button") ?? table.querySelector("button"))?.click();
  const key = note(
    "Each cell is one rollout's answer; select it for the text. ",
    "Blue (=) agrees with the original on that branch, right or wrong.",
    hasSkipped && " A dot was not rolled out, which is not a missing answer.",
  );
  return make("div", "sides", make("div", "", make("div", "scroll", table), key), rollout);
}

function positionRow(branch, width) {
  const heading = make("td", "position", `At position ${branch.position}`);
  heading.colSpan = width;
  return make("tr", "", heading);
}

function scoreText({ consistency, max_consistency, is_bound }) {
  if (consistency === null) return "–";
  return is_bound ? `${consistency} to ${max_consistency}` : `${consistency}`;
}

function rolloutView(trace, branch, row) {
  const title = make(
    "p",
    "caption",
    "Branch ",
    branchChip(trace, branch),
    ` under ${row.variant ? `paraphrase ${row.variant}` : "the original"}: `,
    make("b", "", answerText(row.answer)),
  );
  const text = make("div", "text", rolloutText(trace, branch, row.text), endingBadge(row.finish_reason));
  const warning = row.is_retokenized && note("The server split this input into other tokens than were meant.");
  return make("div", "", title, text, warning);
}

const sharedStart = (trace, branch) => trace.path.slice(0, branch.position).map((row) => row.token).join("");

// What the branch's token became in this text: itself, or the character that it is a part of.
function branchOpening(trace, branch, text) {
  const shared = sharedStart(trace, branch);
  if (!trace.path.length || !text?.startsWith(shared)) return null;
  const rest = text.slice(shared.length);
  return branch.token && rest.startsWith(branch.token) ? branch.token : /^\s*.?/su.exec(rest)[0];
}

function branchChip(trace, branch) {
  const original = trace.rollouts.find((row) => row.branch === branch.branch && row.variant === 0);
  return tokenChip(branch.token, branchOpening(trace, branch, original?.text));
}

// The start that all branches share is dimmed, and its earlier lines are folded if it is long.
function rolloutText(trace, branch, text) {
  const opening = branchOpening(trace, branch, text);
  if (opening === null) return prose(text);
  const shared = sharedStart(trace, branch);
  const from = (cut) =>
    prose(text.slice(cut), [stretch(0, shared.slice(cut), "shared"), stretch(shared.length - cut, opening, "critical")]);
  const cut = shared.length > CONTEXT_CHARACTERS ? shared.lastIndexOf("\n\n", shared.length - CONTEXT_CHARACTERS) : -1;
  if (cut < 0) return from(0);
  const unfold = make("button", "unfold", "show the start …");
  const view = make("div", "", unfold, from(cut + 1));
  unfold.onclick = () => view.replaceChildren(from(0));
  return view;
}
