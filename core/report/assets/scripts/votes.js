// A method's responses, with the tally if it voted. Select one for its text.
function ballotsView(question, ballots) {
  if (ballots[0].is_option) return tallyView(question, ballots);
  const hasWordings = ballots.some((row) => row.variant > 0);
  const isVote = ballots.some((row) => row.share !== null);
  const hasProbabilities = !isVote && ballots.some((row) => row.probability !== null);
  const shown = make("div", "rollout");
  const rows = ballots.map((row, n) => {
    const button = make("button", "", optionText(row.answer, question));
    button.onclick = (event) => {
      press(button, button.closest("table"));
      const title = make("p", "caption", `Response ${n + 1}: `, make("b", "", answerText(row.answer)));
      shown.replaceChildren(title, make("div", "text", responseText(row.text, question), endingBadge(row.finish_reason)));
      if (event.isTrusted) title.scrollIntoView({ block: "nearest" });
    };
    return make(
      "tr",
      row.is_winner ? "winner" : "",
      make("th", "", `${n + 1}`),
      hasWordings && make("td", "note", variantName(row.variant)),
      make("td", "", button, !isVote && row.is_correct === true && badge("correct")),
      isVote && make("td", "weight", row.weight === null ? "unknown" : percent(row.weight)),
      hasProbabilities && make("td", "weight", row.probability?.toPrecision(2) ?? "unknown"),
    );
  });
  const names = ["Response", hasWordings && "Wording", "Answer", isVote && "Weight", hasProbabilities && "p per token"];
  const table = makeTable("ballots", names, rows);
  (table.querySelector(".winner button") ?? table.querySelector("button")).click();
  const list = make("div", "", isVote && tallyView(question, ballots), make("div", "scroll", table));
  return make("div", "sides vote", list, shown);
}

function tallyView(question, ballots) {
  const isVote = !ballots[0].is_option;
  const groups = [...Map.groupBy(ballots.filter((row) => row.answer !== null), (row) => row.answer).values()];
  const wins = (group) => group.some((row) => row.is_winner);
  groups.sort((one, other) => wins(other) - wins(one) || other[0].share - one[0].share);
  const rows = groups.map((group) => {
    const [{ answer, share, is_correct }] = group;
    const bar = make("i", "");
    bar.style.width = percent(share);
    return make(
      "tr",
      wins(group) ? "winner" : "",
      make("th", "", optionText(answer, question), is_correct === true && badge("correct", "gold")),
      make("td", "bar", bar),
      isVote && make("td", "", `${group.length}`),
      make("td", "", share === null ? "unknown" : percent(share)),
    );
  });
  const isTied = groups.some((group) => !wins(group) && group[0].share === groups[0][0].share);
  const isShared = groups.reduce((sum, [{ share }]) => sum + share, 0) > 1.001;
  return [
    makeTable("tally", [isVote ? "Answer" : "Option", "", isVote && "Votes", "Share"], rows),
    !isVote && note("Each option's share of the probability that the model gives to all the options' texts."),
    isVote && isTied && !isShared && note("The vote is tied, and the earliest response wins."),
    ballots.some((row) => row.answer === null) && note("The rest went to responses that state no answer."),
    isShared && note("Answers that are equal, though written differently, share their votes."),
  ];
}
