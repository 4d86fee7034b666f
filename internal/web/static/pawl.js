// The pages work without this script, which keeps them up to date and guards against repeated clicks.
// It builds no markup: all HTML comes from the server, which escapes it.
//
// An element with the attribute data-region is updated in place by Idiomorph, which changes only what differs.

const CONTROLS = "a, button, summary, input, textarea, select";
const POLL_INTERVAL = 5000;

const byId = (id) => document.getElementById(id);
const notice = (id, shown) => (byId(id).hidden = !shown);

// The control that the user is pointing at. No update may move or replace it.
let aimed = null;
// The newest HTML of each region that has not been applied yet, by the region's ID.
const pending = new Map();
// Whether a form has been sent, so that the browser is about to leave the page.
let leaving = false;
// What the user had typed in a decision that was replaced, by the field's selector, until there is such a field again.
const unsent = new Map();

// What the user has opened or typed is kept, and so is the field that makes a form take effect only once.
const keepUserState = {
  beforeNodeMorphed: (node) => !node.matches?.("textarea, input:not([type=hidden]), input[name=once]"),
  beforeAttributeUpdated: (name) => name !== "open",
};
const morph = (region, html) => Idiomorph.morph(region, html, { morphStyle: "innerHTML", callbacks: keepUserState });

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// meaning describes what a click on each of the controls below a node would do.
function meaning(node) {
  const describe = (c) =>
    c.name === "wait" ? c.value : [c.getAttribute("href"), c.form?.getAttribute("action"), c.textContent];
  return JSON.stringify([...node.querySelectorAll(CONTROLS)].map(describe));
}

function position(element) {
  const { x, y } = element.getBoundingClientRect();
  return `${x} ${y}`;
}

// isOutdated reports whether a region asks for a decision about another state than its new HTML does. Such a region
// stays until the user asks for the new one. Otherwise a click that was meant for one question could answer the next.
function isOutdated(region, html) {
  const state = (node) => node.querySelector("[data-decides]")?.dataset.decides;
  return state(region) !== undefined && state(region) !== state(parse(html));
}

// tryUpdate updates a region, unless that would disturb the control that the user is pointing at.
function tryUpdate(region, html) {
  if (!aimed || region.compareDocumentPosition(aimed) === Node.DOCUMENT_POSITION_PRECEDING) {
    morph(region, html);
    return true;
  }
  if (region.contains(aimed) && meaning(region) !== meaning(parse(html))) return false;
  const before = { html: region.innerHTML, position: position(aimed) };
  if (!region.contains(aimed)) {
    // The region comes before the control, so it keeps its height for now.
    region.style.height ||= `${region.getBoundingClientRect().height}px`;
    morph(region, html);
    return region.scrollHeight <= region.clientHeight + 1;
  }
  morph(region, html);
  if (position(aimed) === before.position) return true;
  morph(region, before.html);
  return false;
}

function applyPending() {
  if (leaving) return;
  if (!aimed?.matches(":hover, :active")) aimed = null;
  if (!aimed) for (const region of document.querySelectorAll("[data-region]")) region.style.height = "";
  let outdated = false;
  let held = false;
  for (const [id, html] of pending) {
    const region = byId(id);
    if (region.classList.toggle("outdated", isOutdated(region, html))) outdated = true;
    else if (tryUpdate(region, html)) pending.delete(id);
    else held = true;
  }
  restoreUnsent();
  notice("outdated", outdated);
  notice("held", held && !outdated);
}

function restoreUnsent() {
  for (const [selector, text] of unsent) {
    const field = document.querySelector(selector);
    if (!field) continue;
    field.value = text;
    field.closest("details")?.setAttribute("open", "");
    unsent.delete(selector);
  }
}

// showNewDecision replaces an outdated decision, and carries over what the user has typed.
function showNewDecision() {
  const region = document.querySelector(".outdated");
  for (const selector of ["#decide textarea", "#rewind textarea"]) {
    const text = region.querySelector(selector)?.value;
    if (text) unsent.set(selector, text);
  }
  region.innerHTML = pending.get(region.id);
  applyPending();
  scrollTo(0, 0);
  const field = [...region.querySelectorAll("textarea")].find((textarea) => textarea.checkVisibility());
  (field ?? region.querySelector("summary") ?? byId("main")).focus();
}

function aim(control) {
  if (control === aimed) return;
  aimed = control;
  applyPending();
}
for (const type of ["pointermove", "pointerdown"]) {
  document.addEventListener(type, (event) => {
    const control = event.target.closest?.(CONTROLS);
    aim(control?.closest("main") ? control : null);
  });
}
document.addEventListener("pointerup", (event) => {
  if (event.pointerType === "touch") setTimeout(() => aim(null), 500);
});

// The second click of a double click may arrive on the next page, where another control is under the pointer.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("a, button")) event.preventDefault();
  else if (event.target.id === "show-new") showNewDecision();
});

document.addEventListener("submit", (event) => {
  if (leaving) return event.preventDefault();
  const setLeaving = (value) => {
    leaving = value;
    event.submitter?.classList.toggle("sent", value);
    notice("sent", value);
  };
  setLeaving(true);
  setTimeout(() => setLeaving(false), 10_000); // The user may have cancelled the request.
});

// Ctrl+Enter or Cmd+Enter sends a text.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit(event.target.form.querySelector("button"));
  }
});

// A time shows its value in the user's time zone on hover.
document.addEventListener("pointerover", ({ target }) => {
  if (target.matches?.("time")) target.title = new Date(target.dateTime).toLocaleString();
});

// followRun applies a run's event stream to its page. It returns a function that reconnects if the stream has ended.
function followRun(entries) {
  const url = new URL(entries.dataset.live, location);
  let source;
  const receive = (event) => {
    const update = JSON.parse(event.data);
    const atEnd = innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
    url.searchParams.set("after", event.lastEventId);
    entries.insertAdjacentHTML("beforeend", update.entries);
    for (const [id, html] of Object.entries(update.regions)) pending.set(id, html);
    applyPending();
    const wouldDisturb = (aimed && !aimed.closest(".sticky")) || document.activeElement.matches("textarea, input");
    if (update.entries && atEnd && !wouldDisturb) scrollTo(0, document.documentElement.scrollHeight);
  };
  // A browser allows only a few connections to each host, so a hidden page closes its stream.
  return () => {
    if (document.hidden) return source?.close();
    if (source && source.readyState !== EventSource.CLOSED) return;
    source = new EventSource(url);
    source.onmessage = receive;
    source.onerror = () => notice("offline", byId("signed-out").hidden);
  };
}

// poll finds out whether the page is still connected and signed in. It also updates a page that has no stream.
async function poll(hasStream) {
  const reloads = !hasStream && document.querySelector("[data-region]") !== null;
  const response = await fetch(reloads ? location.href : "/session").catch(() => null);
  notice("signed-out", response?.status === 401);
  notice("offline", response === null || response.status >= 500);
  notice("gone", response?.status === 404);
  if (!reloads || !response?.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  document.title = page.title;
  for (const region of page.querySelectorAll("[data-region]")) pending.set(region.id, region.innerHTML);
  applyPending();
}

document.addEventListener("DOMContentLoaded", () => {
  for (const link of document.querySelectorAll(".bar nav a")) {
    const here = link.pathname === "/" ? location.pathname === "/" : location.pathname.startsWith(link.pathname);
    link.ariaCurrent = here ? "page" : null;
  }
  document.documentElement.addEventListener("pointerleave", () => aim(null));
  const entries = document.querySelector("[data-live]");
  const connect = entries ? followRun(entries) : null;
  const tick = () => {
    connect?.();
    if (!document.hidden) poll(Boolean(entries));
  };
  connect?.();
  setInterval(tick, POLL_INTERVAL);
  document.addEventListener("visibilitychange", tick);
});

// A page that the browser restores from its history is out of date.
addEventListener("pageshow", (event) => event.persisted && location.reload());
