// The pages work without this script, which only keeps them up to date.
// It builds no markup: all HTML comes from the server, which escapes it.
const offline = document.getElementById("offline");

// decorate shows each time in the user's time zone on hover, and marks the current page in the navigation bar.
function decorate() {
  for (const time of document.querySelectorAll("time")) time.title = new Date(time.dateTime).toLocaleString();
  for (const link of document.querySelectorAll(".bar nav a")) {
    const here = link.pathname === "/" ? location.pathname === "/" : location.pathname.startsWith(link.pathname);
    link.ariaCurrent = here ? "page" : null;
  }
}

// replace swaps a part of the page, and keeps what the user has opened, typed or focused in it.
function replace(part, html) {
  const controls = () => [...part.querySelectorAll("a, button, summary, textarea, input")];
  const opened = new Set([...part.querySelectorAll("details[open] > summary")].map((s) => s.textContent));
  const typed = new Map([...part.querySelectorAll("textarea")].map((t) => [t.ariaLabel, t.value]));
  const focused = controls().indexOf(document.activeElement);
  const label = document.activeElement.textContent;
  part.innerHTML = html;
  for (const summary of part.querySelectorAll("summary")) summary.parentElement.open = opened.has(summary.textContent);
  for (const area of part.querySelectorAll("textarea")) area.value = typed.get(area.ariaLabel) ?? "";
  if (controls()[focused]?.textContent === label) controls()[focused].focus({ preventScroll: true });
  decorate();
}

// A run's page follows the run's event stream.
const live = document.querySelector("[data-live]");
if (live) {
  // A browser allows only a few connections to each host, so a hidden page closes its stream.
  let source;
  const url = new URL(live.dataset.live, location);
  const follow = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(url);
    source.onopen = () => (offline.hidden = true);
    source.onerror = () => (offline.hidden = false);
    source.onmessage = (event) => {
      const update = JSON.parse(event.data);
      url.searchParams.set("after", event.lastEventId);
      document.getElementById("entries").insertAdjacentHTML("beforeend", update.entries);
      replace(live, update.summary);
    };
  };
  document.addEventListener("visibilitychange", follow);
  follow();
}

// The other pages reload their content periodically, unless they are hidden or the user has selected text.
const refreshed = document.querySelector("[data-refresh]");
if (refreshed) {
  setInterval(async () => {
    if (document.hidden || !getSelection().isCollapsed) return;
    const response = await fetch(location.href).catch(() => null);
    offline.hidden = Boolean(response?.ok);
    if (!offline.hidden) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    document.title = page.title;
    replace(refreshed, page.querySelector("[data-refresh]").innerHTML);
  }, 5000);
}

// Ctrl+Enter or Cmd+Enter submits a form.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
decorate();
