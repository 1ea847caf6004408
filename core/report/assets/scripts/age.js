// How long ago each time on the page was. A page older than data.staleAfter seconds is marked stale.
const UNITS = [["day", 86400, 2], ["hour", 3600, 1], ["minute", 60, 1]];
const secondsSince = (time) => (Date.now() - Date.parse(time.dateTime)) / 1000;

function ageText(seconds) {
  const [unit, length] = UNITS.find(([, length, fewest]) => seconds >= fewest * length) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit) : "just now";
}

function showAges() {
  for (const time of document.querySelectorAll("time")) {
    time.lastChild.textContent = ` (${ageText(secondsSince(time))})`;
  }
  // A night's own page is the same file as the index, and is expected to grow old.
  const isDated = location.pathname.endsWith(`/${data.night}.html`);
  const isStale = !isDated && secondsSince(byId("updated")) > (data.staleAfter ?? Infinity);
  document.body.classList.toggle("is-stale", isStale);
}

showAges();
setInterval(showAges, 10_000);
