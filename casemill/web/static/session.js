// Keeps one user's text from the next user of this browser.
//
// All that a tab remembers is in its sessionStorage. Forms have autocomplete="off", so the browser
// itself puts nothing back.

const tabs = new BroadcastChannel("signed-out");

export function forget() {
  sessionStorage.clear();
  location.replace("/");
}

export const isSameCaller = (page) => page.body.dataset.caller === document.body.dataset.caller;

if (sessionStorage.getItem("caller") !== document.body.dataset.caller) sessionStorage.clear();
sessionStorage.setItem("caller", document.body.dataset.caller);

document.getElementById("sign-out")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  sessionStorage.clear();
  const response = await fetch("/logout", { method: "POST", redirect: "manual" }).catch(() => null);
  // The browser then shows what went wrong.
  if (response?.type !== "opaqueredirect") return event.target.submit();
  tabs.postMessage(null);
  forget();
});
tabs.addEventListener("message", forget);

// A browser may keep a whole page for Back, and show it without asking the server who may see it.
addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
