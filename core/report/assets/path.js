const SHADES = 5;

function pathView(trace) {
  const [response] = trace.response;
  const ending = response.finish_reason === "length" && badge("truncated", "cut off");
  const forks = trace.forks.map(describeFork);
  if (!trace.path.length) {
    const note = make("p", "note", "The tokens were dropped, so the path is not shaded.");
    return [make("div", "text path", inert(response.text), ending), note, forks];
  }
  const critical = new Set(trace.forks.map((fork) => fork.position));
  const spans = trace.path.map((row) => tokenSpan(row, critical.has(row.position)));
  if (response.finish_reason === "eos") spans.at(-1).classList.add("end");
  const path = make("div", "text path", spans, ending);
  const reading = make("p", "note reading", "Point at a token, or use the arrow keys, for its figures.");
  let chosen = -1;
  const choose = (position) => {
    if (!spans[position]) return;
    spans[chosen]?.classList.remove("chosen");
    spans[(chosen = position)].classList.add("chosen");
    reading.replaceChildren(describeToken(trace.path[position]));
  };
  path.tabIndex = 0;
  path.onpointerover = (event) => choose(spans.indexOf(event.target));
  path.onkeydown = (event) => choose(chosen + { ArrowLeft: -1, ArrowRight: 1 }[event.key]);
  const isProbed = trace.paraphrases.some((row) => row.variant !== null);
  return [path, isProbed && pathKey(trace), reading, forks];
}

function tokenSpan({ token, delta, delta_limit }, isCritical) {
  const isMarked = isCritical || delta !== null;
  // A line break has no width to shade.
  const text = isMarked ? inert(token).replaceAll("\n", "↵\n") || "∅" : inert(token);
  const span = make("span", "", text);
  if (delta !== null) span.classList.add(`shade-${Math.max(1, Math.ceil(delta * SHADES))}`);
  if (delta_limit !== null) span.classList.add("unasked");
  if (isCritical) span.classList.add("critical");
  return span;
}

function pathKey(trace) {
  const swatches = Array.from({ length: SHADES }, (_, n) => make("i", `swatch shade-${n + 1}`));
  const hasUnasked = trace.path.some((row) => row.delta_limit !== null);
  return make(
    "p",
    "note key",
    make("span", "", "Δ 0 ", swatches, " 1: how strongly a paraphrase prefers another token"),
    trace.forks.length > 0 && make("span", "critical", "critical token"),
    hasUnasked && make("span", "", make("span", "unasked", "not measured"), ", as it could not be critical"),
  );
}

function describeToken(row) {
  const parts = [tokenChip(row.token), ` at position ${row.position}, p = ${decimal(row.probability)}.`];
  if (row.delta !== null) {
    parts.push(` ${variantName(row.variant)} prefers `, tokenChip(row.top_token));
    parts.push(`: Δ = ${decimal(row.delta)}.`);
  }
  if (row.delta_limit !== null) {
    parts.push(` Where it was not measured, Δ is at most ${decimal(row.delta_limit)}.`);
  }
  return make("span", "", parts);
}

function describeFork(fork) {
  return make(
    "p",
    "fork",
    make("b", "", fork.rank ? "Also branched at " : "Critical token "),
    tokenChip(fork.token),
    ` at position ${fork.position}. Under paraphrase ${fork.variant} the model gives it `,
    `${decimal(fork.expected_probability)} and prefers `,
    tokenChip(fork.top_token),
    ` at ${decimal(fork.top_probability)}, so Δ = ${decimal(fork.delta)}.`,
  );
}
