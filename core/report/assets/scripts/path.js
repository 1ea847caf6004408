const SHADES = 5;

// Probed, the path is shown token by token, exactly as written. Otherwise it is shown to be read.
function pathView(question, trace) {
  const [response] = trace.response;
  const readable = make("div", "text path", responseText(response.text, question), endingBadge(response.finish_reason));
  // Without logprobs, the whole response is stored as one token.
  if (!isProbed(trace) && trace.path.every((row) => row.probability === null)) {
    const isDropped = trace.forks.length > 0;
    return [readable, callNote(response), isDropped && note("The tokens were dropped, so the response is not shaded."), forkViews(trace)];
  }
  const views = [make("div", "", tokensView(trace)), readable];
  const names = ["Tokens", "Text"];
  if (!isProbed(trace)) [views, names].forEach((pair) => pair.reverse());
  const shown = make("div", "", views[0]);
  const tabs = make("div", "tabs", names.map((name) => make("button", "", name)));
  [...tabs.children].forEach((tab, n) => {
    tab.setAttribute("aria-pressed", n === 0);
    tab.onclick = () => (press(tab, tabs), shown.replaceChildren(views[n]));
  });
  return [tabs, shown, callNote(response), forkViews(trace)];
}

function callNote({ generated_tokens, latency, retries }) {
  const facts = [
    generated_tokens !== null && `${whole(generated_tokens)} tokens`,
    latency !== null && `${decimal(latency)} s`,
    retries > 0 && `${retries} failed ${retries > 1 ? "tries" : "try"} before it`,
  ];
  return note(facts.filter(Boolean).join(" · "));
}

const isProbed = (trace) => trace.path.some((row) => row.is_probed);
// The character of which the token at this position is a part.
const characterAt = (trace, position) => trace.path.slice(position).find((row) => row.token)?.token;

function tokensView(trace) {
  const [response] = trace.response;
  const spans = tokenSpans(trace);
  if (!response.text.endsWith(trace.path.at(-1).token)) spans.at(-1).classList.add("end");
  const text = directed(response.text, [...new Set(spans)]);
  const path = make("div", "text path tokens", text, endingBadge(response.finish_reason));
  const reading = make("p", "note reading", "Point at a token, or use the arrow keys, for its figures.");
  let chosen = -1;
  const choose = (position) => {
    if (!spans[position]) return;
    spans[chosen]?.classList.remove("chosen");
    spans[(chosen = position)].classList.add("chosen");
    reading.replaceChildren(describeToken(trace, trace.path[position]));
  };
  path.tabIndex = 0;
  path.onpointerover = (event) => choose(spans.indexOf(event.target));
  path.onkeydown = (event) => choose(chosen + { ArrowLeft: -1, ArrowRight: 1 }[event.key]);
  return [path, isProbed(trace) && pathKey(trace), reading];
}

// A span for each position. The tokens of one character share a span, which has all their marks.
function tokenSpans(trace) {
  const critical = new Set(trace.forks.map((fork) => fork.position));
  let span = null;
  return trace.path.map(({ token, position, delta, delta_limit }) => {
    if (!span || span.textContent) span = make("span");
    if (delta !== null) span.classList.add(`shade-${Math.max(1, Math.ceil(delta * SHADES))}`);
    if (delta_limit !== null) span.classList.add("unasked");
    if (critical.has(position)) span.classList.add("critical");
    // A line break has no width to shade.
    const isMarked = delta !== null || critical.has(position);
    span.append(isMarked ? inert(token).replaceAll("\n", "↵\n") : inert(token));
    return span;
  });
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

function describeToken(trace, row) {
  const chip = tokenChip(row.token, characterAt(trace, row.position));
  const parts = [chip, ` at position ${row.position}, p = ${decimal(row.probability)}.`];
  if (row.delta !== null) {
    parts.push(` ${variantName(row.variant)} prefers `, tokenChip(row.top_token), `: Δ = ${decimal(row.delta)}.`);
  }
  if (row.delta_limit !== null) {
    parts.push(` Where it was not measured, Δ is at most ${decimal(row.delta_limit)}.`);
  }
  return make("span", "", parts);
}

function forkViews(trace) {
  return trace.forks.map((fork) =>
    make(
      "p",
      "fork",
      make("b", "", fork.rank ? "Also branched at " : "Critical token "),
      tokenChip(fork.token, characterAt(trace, fork.position)),
      ` at position ${fork.position}. Under paraphrase ${fork.variant} the model gives it `,
      `${decimal(fork.expected_probability)} and prefers `,
      tokenChip(fork.top_token),
      ` at ${decimal(fork.top_probability)}, so Δ = ${decimal(fork.delta)}.`,
    ),
  );
}
