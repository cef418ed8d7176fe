// Sends a job's files, with progress, and stops in a way that leaves no job behind.

import { size } from "./slots.js";

// With less than this to go, the rest may be on its way already, and aborting would not stop it.
const NEARLY_SENT_MILLISECONDS = 1000;

const panel = document.getElementById("sending");
const [bar, words, stopButton] = panel.children;

// Resolves to the server's status and answer, or to null if the user stopped it.
export async function upload(body, query) {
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
    request.open("POST", `/v1/jobs?${new URLSearchParams(query)}`);
    request.responseType = "json";
    if (body instanceof File) request.setRequestHeader("Content-Type", "application/octet-stream");
    await new Promise((resolve) => {
      request.onloadend = resolve;
      request.send(body);
    });
    const outcome = { status: request.status, answer: request.response };
    if (!isStopped) return outcome;
    // The server had it all, and has made a job. If that stays, the user is to see it.
    return outcome.status !== 202 || (await remove(outcome.answer.id)) ? null : outcome;
  } finally {
    removeEventListener("beforeunload", warn);
    panel.hidden = true;
  }
}

async function remove(job) {
  const response = await fetch(`/v1/jobs/${job}`, { method: "DELETE" }).catch(() => null);
  return response?.ok;
}
