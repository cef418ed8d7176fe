// Keeps the regions marked data-live up to date, and sends the buttons' actions to the API.

let timer;
let latest = 0;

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
    // Signed out, or deleted elsewhere: the server has a page that says so.
    if ([401, 404].includes(response.status)) return location.reload();
    if (!response.ok) throw new Error(response.statusText);
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    offline.hidden = false;
    return schedule(2000);
  }
  if (turn !== latest) return;
  offline.hidden = true;
  document.title = fresh.title;
  for (const region of document.querySelectorAll("[data-live]")) {
    morph(region, fresh.getElementById(region.id));
  }
  const period = Number((document.body.dataset.refresh = fresh.body.dataset.refresh));
  // A page that is slow to make is asked for less often.
  schedule(period && Math.max(period, 4 * (performance.now() - started)));
}

// Changes only what differs, so that focus, selection and typed text stay where they are.
function morph(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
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

async function act(method, path) {
  const trouble = document.getElementById("trouble");
  trouble.hidden = true;
  try {
    const response = await fetch(`/v1/jobs/${path}`, { method });
    if (response.ok) return true;
    trouble.textContent = (await response.json()).detail;
  } catch {
    trouble.textContent = "The server did not answer. Try again.";
  }
  trouble.hidden = false;
  setTimeout(() => (trouble.hidden = true), 10_000);
  return false;
}

document.addEventListener("click", async (event) => {
  const { action, job, name } = event.target.closest("[data-action]")?.dataset ?? {};
  if (!action) return;
  if (action !== "delete") {
    await act("POST", `${job}/${action}`);
  } else if (confirm(`Delete ${name}, with its inputs and answers?`)) {
    clearTimeout(timer);
    const ownPage = document.querySelector("[data-page-of]");
    if ((await act("DELETE", job)) && ownPage) return location.replace("/");
  }
  refresh();
});

document.addEventListener("submit", async (event) => {
  const job = event.target.dataset.retry;
  if (!job) return;
  event.preventDefault();
  await act("POST", `${job}/retry?${new URLSearchParams(new FormData(event.target))}`);
  refresh();
});

// What the reader mended is told only in the answer to the upload, which submit.js passes on.
function showNotes() {
  const page = document.querySelector("[data-page-of]");
  const notes = page && sessionStorage.getItem(`notes-${page.dataset.pageOf}`);
  for (const text of JSON.parse(notes ?? "[]")) {
    page.before(Object.assign(document.createElement("p"), { className: "banner", textContent: text }));
  }
}

schedule();
showNotes();
