// Keeps the regions marked data-live up to date, and sends the buttons' actions to the API.

import { forget, isSameCaller } from "./session.js";

// After an action, other buttons move under the pointer, so clicks count again only after this.
const SETTLE_MILLISECONDS = 500;

const signInForm = document.getElementById("sign-in");
let timer;
let latest = 0;

const queryOf = (form) => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

function schedule(milliseconds = Number(document.body.dataset.refresh)) {
  clearTimeout(timer);
  if (milliseconds) timer = setTimeout(refresh, milliseconds);
}

async function refresh() {
  if (document.hidden) return schedule(500);
  const turn = ++latest;
  const started = performance.now();
  const offline = document.getElementById("offline");
  let fresh;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
    if (response.status === 401) return askToSignIn();
    // Deleted elsewhere: the server has a page that says so.
    if (response.status === 404) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    offline.hidden = false;
    return schedule(2000);
  }
  if (turn !== latest) return;
  if (!isSameCaller(fresh)) return forget();
  offline.hidden = true;
  if (signInForm) signInForm.hidden = true;
  document.title = fresh.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    morph(region, fresh.getElementById(region.id));
  }
  const period = Number((document.body.dataset.refresh = fresh.body.dataset.refresh));
  // A page that is slow to make is asked for less often.
  schedule(period && Math.max(period, 4 * (performance.now() - started)));
}

// Changes only what differs, so that focus, selection, typed text and what was unfolded stay.
function morph(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  if (node.open) model.open = true;
  if (node.nodeName === "SELECT" && node !== document.activeElement) node.value = model.value;
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const kind = (child) => `${child.nodeName}#${child.id ?? ""}`;
  const spare = Map.groupBy(node.childNodes, kind);
  const pairs = [...model.childNodes].map((child) => [spare.get(kind(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = node.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) morph(kept, child);
    // A focused element would lose its focus by moving, so others make way for it.
    if (kept?.contains(document.activeElement)) next = kept;
    if (kept && kept === next) next = kept.nextSibling;
    else node.insertBefore(kept ?? child, next);
  }
}

// A page with the form asks in place, so that nothing in the form is lost.
function askToSignIn() {
  if (!signInForm) return location.reload();
  clearTimeout(timer);
  signInForm.hidden = false;
  for (const region of document.querySelectorAll("section[data-live]")) region.replaceChildren();
}

async function signIn() {
  const body = new URLSearchParams(new FormData(signInForm));
  const response = await fetch("/login", { method: "POST", body }).catch(() => null);
  signInForm.querySelector("[role=alert]").hidden = response?.status !== 401;
  if (response?.ok) signInForm.reset();
  else if (response?.status !== 401) report("Signing in failed. Try again.");
  refresh();
}

function report(words) {
  const trouble = document.getElementById("trouble");
  trouble.textContent = words;
  trouble.hidden = false;
  setTimeout(() => (trouble.hidden = true), 10_000);
}

async function succeeds(method, path) {
  document.getElementById("trouble").hidden = true;
  try {
    const response = await fetch(`/v1/jobs/${path}`, { method });
    // The refresh that follows asks for the token.
    if (!response.ok && response.status !== 401) report((await response.json()).detail);
    return response.ok;
  } catch {
    report("The server did not answer. Try again.");
    return false;
  }
}

async function act(action, job) {
  const state = document.body.classList;
  const limits = action === "retry" && document.getElementById("limits");
  if (state.contains("acting") || (limits && !limits.reportValidity())) return;
  state.add("acting");
  clearTimeout(timer);
  if (action !== "delete") {
    await succeeds("POST", `${job}/${action}?${limits ? queryOf(limits) : ""}`);
  } else if ((await succeeds("DELETE", job)) && document.querySelector("[data-page-of]")) {
    return location.replace("/");
  }
  await refresh();
  setTimeout(() => state.remove("acting"), SETTLE_MILLISECONDS);
}

document.addEventListener("click", (event) => {
  const { action, job, name } = event.target.closest("[data-action]")?.dataset ?? {};
  if (!action || event.detail > 1) return;
  if (action !== "delete" || confirm(`Delete ${name}, with its inputs and answers?`)) act(action, job);
});

document.addEventListener("submit", (event) => {
  const job = event.target.dataset.retry;
  if (job) act("retry", job);
  else if (event.target === signInForm) signIn();
  else if (!event.target.matches(".filter")) return;
  event.preventDefault();
});

// A list's tabs, filters and pages change only the list, so that a form keeps its files and upload.
document.addEventListener("click", (event) => {
  const link = event.target.closest("section[data-live] nav a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(history.state, "", link.href);
  refresh();
});
document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches(".filter")) return;
  history.replaceState(history.state, "", `?${queryOf(form)}`);
  refresh();
});
addEventListener("popstate", refresh);
document.addEventListener("signed-out", () => {
  askToSignIn();
  signInForm?.elements.token.focus();
});

// What was mended in an upload is told only in its answer, which the form passes on.
for (const text of JSON.parse(sessionStorage.getItem(`notes-${location.pathname}`) ?? "[]").reverse()) {
  document.getElementById("main").prepend(Object.assign(document.createElement("p"), { className: "banner", textContent: text }));
}
schedule();
