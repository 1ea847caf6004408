async function unpackTrace(index) {
  const packed = atob(byId("traces").children[index].textContent);
  const bytes = Uint8Array.from(packed, (character) => character.charCodeAt(0));
  const reader = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("gzip"))
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let json = "";
  for (let part; !(part = await reader.read()).done; ) json += part.value;
  const { formulas: found, ...parts } = JSON.parse(json);
  learnFormulas(found);
  const rows = Object.entries(parts).map(([name, columns]) => [name, toRows(columns)]);
  // Only a run with a baseline has the first two.
  return { flips: [], explanations: [], ...Object.fromEntries(rows) };
}

function toRows(columns) {
  const named = Object.entries(columns);
  const row = (_, n) => Object.fromEntries(named.map(([name, values]) => [name, values[n]]));
  return named[0]?.[1].map(row) ?? [];
}
