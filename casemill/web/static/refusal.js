// Says why a form was refused, and shows a refused line among its neighbours.

export const NO_CODE = ["This server does not allow code.", "To allow it, start it with casemill serve --allow-code."];
const CONTEXT_LINES = 3;
const LONGEST_LINE = 300;

const $ = (id) => document.getElementById(id);
let refusals = 0;

export function refuse(reason, hint = "") {
  refusals++;
  $("reason").textContent = reason;
  $("hint").textContent = hint;
  $("hint").hidden = !hint;
  showLines([]);
  $("refusal").hidden = false;
  $("refusal").focus();
}

// For what `upload` gives. `files` are the fields that were sent, of which the answer may name one.
export async function refuseAnswer({ status, answer }, files) {
  if (status === 401) return document.dispatchEvent(new Event("signed-out"));
  if (answer?.code === "code-not-allowed") return refuse(...NO_CODE);
  if (!answer?.detail) {
    return status ? refuse(`The server answered ${status}.`) : refuse("The upload broke off.", "Try again. If a file has changed, choose it anew.");
  }
  const { line, parts: { file: name, excerpt, hint, parameter } = {} } = answer;
  const [reason, ...more] = answer.detail.split("\n").map((text) => text.trim());
  refuse(reason, parameter === "problem" ? "Choose the problem from the list above." : name ? hint : more.join(" "));
  if (!line) return;
  if (excerpt) showLines([[line, excerpt]], line);
  // The server keeps nothing of a refused file, so the neighbours are read here.
  const [turn, file] = [refusals, files.find(([, each]) => each.name === name)?.[1]];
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
