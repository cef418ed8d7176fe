// The form that uploads a file, and shows a refused line among its neighbours.

const CONTEXT_LINES = 3;
const LONGEST_LINE = 300;

const $ = (id) => document.getElementById(id);
const form = $("submit");
const prompts = [$("file-name").textContent, $("file-size").textContent];
let request = null;
let refusals = 0;

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

// There is one input at a time: a file replaces the text, and typing replaces the file.
function showChoice() {
  const [file] = $("file").files;
  $("drop").classList.toggle("chosen", Boolean(file));
  $("file-name").textContent = file ? file.name : prompts[0];
  $("file-size").textContent = file ? size(file.size) : prompts[1];
  if (file) $("text").value = "";
}

function upload(file, options) {
  if (request) return;
  $("refusal").hidden = true;
  const most = Number(form.dataset.maxBytes);
  if (file.size > most) {
    return refuse({ detail: `${file.name} has ${size(file.size)}; the limit is ${size(most)}.` });
  }
  const [bar, words] = $("sending").children;
  bar.value = 0;
  words.textContent = "Uploading…";
  $("sending").hidden = false;
  // Only XMLHttpRequest reports an upload's progress.
  const sent = (request = new XMLHttpRequest());
  sent.open("POST", `/v1/jobs?${new URLSearchParams({ ...options, filename: file.name })}`);
  sent.setRequestHeader("Content-Type", "application/octet-stream");
  sent.responseType = "json";
  sent.upload.onprogress = ({ loaded }) => {
    bar.value = loaded / (file.size || 1);
    words.textContent = loaded < file.size ? `${size(loaded)} of ${size(file.size)}` : "Checking…";
  };
  sent.onloadend = () => {
    request = null;
    $("sending").hidden = true;
  };
  sent.onerror = () =>
    refuse({ detail: "The upload broke off.\nTry again. If the file has changed, choose it anew." });
  sent.onload = () => {
    const answer = sent.response ?? { detail: `The server answered ${sent.status}.` };
    if (sent.status !== 202) return refuse(answer, file);
    if (answer.notes.length) sessionStorage.setItem(`notes-${answer.id}`, JSON.stringify(answer.notes));
    location.assign(`/jobs/${answer.id}`);
  };
  sent.send(file);
}

async function refuse({ detail, line }, file) {
  const turn = ++refusals;
  const [reason, ...more] = detail.split("\n").map((text) => text.trim());
  const excerpt = more[0]?.startsWith("|") ? more.shift().slice(2) : null;
  $("reason").textContent = reason;
  $("hint").textContent = more.join(" ");
  $("hint").hidden = !more.length;
  showLines(excerpt && line ? [[line, excerpt]] : [], line);
  $("refusal").hidden = false;
  $("refusal").focus();
  if (!line) return;
  // The server keeps nothing of a refused file, so the neighbours are read here.
  const lines = await linesAround(file, line).catch(() => []);
  const found = lines.find(([number]) => number === line);
  if (turn !== refusals || !found) return;
  // The server's excerpt spells out invisible characters, and finds the place in a long line.
  if (excerpt && (found[1].length >= LONGEST_LINE || /[^\t -~]/.test(found[1]))) found[1] = excerpt;
  showLines(lines, line);
}

function showLines(lines, marked) {
  const width = String(lines.at(-1)?.[0]).length;
  const rows = lines.map(([number, text]) => {
    const row = document.createElement(number === marked ? "mark" : "div");
    row.textContent = `${number === marked ? ">" : " "} ${String(number).padStart(width)} │ ${text}`;
    return row;
  });
  $("context").replaceChildren(...rows);
  $("context").hidden = !rows.length;
}

async function linesAround(file, wanted) {
  const lines = [];
  let number = 1;
  let held = "";
  let afterReturn = false;
  for await (let text of textOf(file)) {
    if (afterReturn && text.startsWith("\n")) text = text.slice(1);
    afterReturn = text.endsWith("\r");
    const ended = (held + text).split(/\r\n|\r|\n/);
    held = ended.pop().slice(0, LONGEST_LINE);
    for (const line of ended) {
      if (number >= wanted - CONTEXT_LINES) lines.push([number, line.slice(0, LONGEST_LINE)]);
      if (number++ >= wanted + CONTEXT_LINES) return lines;
    }
  }
  return held || number === wanted ? [...lines, [number, held]] : lines;
}

async function* textOf(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  let stream = file.stream();
  if (first === 0x1f && second === 0x8b) stream = stream.pipeThrough(new DecompressionStream("gzip"));
  const reader = stream.getReader();
  let decoder;
  for (let { value } = await reader.read(); value; { value } = await reader.read()) {
    decoder ??= new TextDecoder(encodingOf(value));
    yield decoder.decode(value, { stream: true });
  }
}

function encodingOf([first, second]) {
  if (first === 0xff || second === 0) return "utf-16le";
  return first === 0xfe || first === 0 ? "utf-16be" : "utf-8";
}

const chosenOptions = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = $("text").value;
  const file = $("file").files[0] ?? (text.trim() && new File([text], "pasted.in"));
  if (file) upload(file, chosenOptions());
  else refuse({ detail: "Choose a file, or paste some input." });
});

form.addEventListener("click", ({ target }) => {
  const { sample, problem } = target.dataset;
  if (sample) upload(new File([sample], `${problem}-sample.in`), { ...chosenOptions(), problem });
});

$("sending").querySelector("button").addEventListener("click", () => request?.abort());
$("file").addEventListener("change", showChoice);
$("text").addEventListener("input", () => {
  $("file").value = "";
  showChoice();
});
$("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});

// A file may be dropped anywhere: otherwise a near miss would make the browser open it.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("hovered", name === "dragover");
    if (name !== "drop") return;
    if (event.dataTransfer.files.length > 1) return refuse({ detail: "Drop one file at a time." });
    $("file").files = event.dataTransfer.files;
    showChoice();
    $("solve").focus();
  });
}

showChoice();
