// Sends a form's files, with progress, and stops in a way that leaves nothing behind.

import { refuse } from "./refusal.js";
import { size } from "./slots.js";

// With less than this to go, the rest may be on its way already, and aborting would not stop it.
const NEARLY_SENT_MILLISECONDS = 1000;

const panel = document.getElementById("sending");
const [bar, words, stopButton] = panel.children;

// Resolves to the server's status and answer, or to null if it was stopped or refused here.
// `files` are pairs of a field and a file. `addressOf` an answer is what to delete after a late Stop.
export async function upload(method, path, files, query, addressOf) {
  document.getElementById("refusal").hidden = true;
  const sent = await Promise.all(files.map(([, file]) => fetched(file))).catch(() => null);
  if (!sent) return refuse("A file of the earlier job could not be fetched.", "Choose it anew.");
  const [bytes, most] = [sent.reduce((sum, file) => sum + file.size, 0), Number(panel.dataset.maxBytes)];
  if (bytes > most) {
    return refuse(`${sent.length > 1 ? "The files have" : `${sent[0].name} has`} ${size(bytes)}; the limit is ${size(most)}.`);
  }
  const form = new FormData();
  files.forEach(([field], at) => form.append(field, sent[at]));
  const isLoneInput = files.length === 1 && form.has("file");
  const { isStopped, ...outcome } = await send(method, `${path}?${new URLSearchParams(query)}`, isLoneInput ? sent[0] : form);
  if (!isStopped) return outcome;
  // The server may have had it all. If what it made then stays, the user is to see it.
  const isMade = outcome.status >= 200 && outcome.status < 300;
  return !isMade || (addressOf && (await remove(addressOf(outcome.answer)))) ? null : outcome;
}

// A file of an earlier job is on the server.
async function fetched(file) {
  if (!file.url) return file;
  const response = await fetch(file.url);
  if (!response.ok) throw new Error(response.statusText);
  return new File([await response.blob()], file.name);
}

async function send(method, url, body) {
  // Only XMLHttpRequest reports an upload's progress.
  const request = new XMLHttpRequest();
  const started = performance.now();
  let isStopped = false;
  const warn = (event) => event.preventDefault();

  request.upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / (total || 1);
    if (!isStopped) words.textContent = `${size(loaded)} of ${size(total)}`;
  };
  request.upload.onload = () => {
    bar.value = 1;
    if (!isStopped) words.textContent = "Checking…";
  };
  stopButton.onclick = ({ detail }) => {
    // The second half of a double click, on whatever this panel has pushed aside.
    if (detail > 1) return;
    isStopped = true;
    words.textContent = "Stopping…";
    const toGo = ((performance.now() - started) * (1 - bar.value)) / bar.value;
    if (toGo > NEARLY_SENT_MILLISECONDS) request.abort();
  };

  bar.value = 0;
  words.textContent = "Uploading…";
  panel.hidden = false;
  addEventListener("beforeunload", warn);
  try {
    request.open(method, url);
    request.responseType = "json";
    if (body instanceof File) request.setRequestHeader("Content-Type", "application/octet-stream");
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(body);
    });
    return { status: request.status, answer: request.response, isStopped };
  } finally {
    removeEventListener("beforeunload", warn);
    panel.hidden = true;
  }
}

async function remove(address) {
  const response = await fetch(address, { method: "DELETE" }).catch(() => null);
  return response?.ok;
}
