const CONTEXT_CHARACTERS = 160;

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
    button.setAttribute("aria-pressed", "false");
    button.onclick = (event) => {
      button.closest("table").querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
      button.setAttribute("aria-pressed", "true");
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
      make("th", "", tokenChip(branch.token), branch.rank === 0 && make("small", "", " path")),
      make("td", "note", branch.probability === null ? "–" : decimal(branch.probability)),
      variants.map((variant) => cell(branch, variant)),
      make("td", "score", scoreText(branch), branch.is_winner && make("b", "", " wins")),
    ),
  ]);
  const names = ["Branch", "p", "Original", ...variants.slice(1).map((n) => `P${n}`), "Agree"];
  const head = make("thead", "", make("tr", "", names.map((name) => make("th", "", name))));
  const table = make("table", "grid", head, make("tbody", "", rows));
  (table.querySelector(".winner button") ?? table.querySelector("button"))?.click();
  const key = make(
    "p",
    "note",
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
    tokenChip(branch.token),
    ` under ${row.variant ? `paraphrase ${row.variant}` : "the original"}: `,
    make("b", "", answerText(row.answer)),
  );
  const ending = row.finish_reason === "length" && badge("truncated", "cut off");
  const warning =
    row.is_retokenized && make("p", "note", "The server split this input into other tokens than were meant.");
  return make("div", "", title, make("div", "text", rolloutText(trace, branch, row.text), ending), warning);
}

// The start that all branches share is dimmed, and folded if it is long.
function rolloutText(trace, branch, text) {
  const shared = trace.path.slice(0, branch.position).map((row) => row.token).join("");
  if (!trace.path.length || !text.startsWith(shared)) return inert(text);
  const rest = text.slice(shared.length);
  const token = rest.startsWith(branch.token) ? branch.token : "";
  const start = make("span", "shared", inert(shared));
  const cut = shared.indexOf(" ", shared.length - CONTEXT_CHARACTERS);
  if (shared.length > 1.5 * CONTEXT_CHARACTERS && cut > 0) {
    const unfold = make("button", "unfold", "show the start …");
    unfold.onclick = () => start.replaceChildren(inert(shared));
    start.replaceChildren(unfold, inert(shared.slice(cut)));
  }
  const mark = token !== "" && make("span", "critical", inert(token).replaceAll("\n", "↵\n"));
  return [start, mark, inert(rest.slice(token.length))];
}
