// The baseline's response beside this run's, for a method whose result changed.
function flipView(question, flip, explanations) {
  const parting = partingOf(flip);
  const found = flip.is_plain && explanations[0];
  const isMarked = found && !found.is_noise && flip.base_text?.startsWith(found.text_before);
  const side = (name, key) => {
    const text = flip[`${key}_text`];
    const marks = [{ start: 0, end: parting.start, kind: "shared" }];
    if (!parting.isSame) marks.push(stretch(parting.start, parting[key], "parting"));
    if (isMarked && key === "base") marks.push(stretch(found.text_before.length, found.base_token, "breaking"));
    const end = isMarked && key === "base" && found.base_token === "" && make("i", "breaking", "the end");
    const answer = make("b", "", optionText(flip[`${key}_answer`], question));
    const score = Boolean(flip.score_name || flip.base_score % 1 || flip.new_score % 1) && make("small", "", `${inert(flip.score_name ?? "score")} ${decimal(flip[`${key}_score`])}`);
    const isOtherGold = flip.base_gold !== flip.new_gold;
    const gold = isOtherGold && make("small", "", " gold ", answerText(flip[`${key}_gold`]));
    return make(
      "div",
      key,
      make("p", "caption", `${name}: `, answer, " ", verdictBadge(flip[`${key}_verdict`]), score, gold),
      text === null ? note("No response is stored.") : make("div", "text", responseText(text, question, marks), end),
    );
  };
  return [
    found && make("p", "finding", inert(found.sentence)),
    make("div", "sides pair", side("Baseline", "base"), side("This run", "new")),
    make("p", "note key", question.kind !== "tool" && partingNote(flip, parting), isMarked && breakingNote(found)),
    found && folded("The two rollouts that show it", experimentView(found)),
  ];
}

const breakingNote = ({ position }) =>
  make("span", "", make("span", "breaking", "the breaking token's place"), `, at position ${position}`);

function experimentView(found) {
  const side = (name, key, token) => {
    const text = found[`${key}_response`];
    const marks = [stretch(0, found.text_before, "shared"), stretch(found.text_before.length, token, "breaking")];
    const title = make("p", "caption", `${name}: `, make("b", "", answerText(found[`${key}_answer`])));
    return make("div", "", title, make("div", "text", prose(text, marks)));
  };
  const right = side("With the baseline's token", "right", found.base_token);
  return make("div", "sides pair", right, side("With its own", "wrong", found.new_token));
}

// Where two responses first differ: at the tokens that SQL found, or else at a word.
function partingOf({ base_text, new_text, base_token, new_token, is_plain }) {
  if (base_text === null || new_text === null) return { start: 0, base: "", new: "" };
  if (base_text === new_text) return { start: 0, isSame: true };
  let shared = 0;
  while (base_text[shared] === new_text[shared]) shared += 1;
  const opens = (text, token, at) => (text.startsWith(token, at) ? token : at === text.length ? "" : null);
  for (let start = shared; is_plain && start >= 0; start -= 1) {
    const tokens = { base: opens(base_text, base_token, start), new: opens(new_text, new_token, start) };
    if (tokens.base !== null && tokens.new !== null) return { start, ...tokens, isAtToken: true };
  }
  const start = base_text.slice(0, shared).search(/\S*$/);
  const word = (text) => /^\s*\S*/.exec(text.slice(start))[0];
  return { start, base: word(base_text), new: word(new_text) };
}

function partingNote(flip, parting) {
  if (parting.isSame) return make("span", "", "The two responses are the same.");
  if (!parting.base && !parting.new) return null;
  const place = parting.isAtToken && flip.new_position !== null && `, at position ${flip.new_position}`;
  return make("span", "", make("span", "parting", "where they first differ"), place);
}
