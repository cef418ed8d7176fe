// Says why a job was refused, and shows a refused line among its neighbours.

const CONTEXT_LINES = 3;
const LONGEST_LINE = 300;
const CHOOSE = "Choose the problem from the list above";

const $ = (id) => document.getElementById(id);
let refusals = 0;

// `files` are those that were sent, of which the refusal may name one.
export async function refuse({ detail, line }, files = []) {
  const turn = ++refusals;
  const [reason, ...more] = detail.split("\n").map((text) => text.trim());
  const excerpt = more[0]?.startsWith("|") ? more.shift().slice(2) : null;
  $("reason").textContent = reason;
  $("hint").textContent = more.join(" ").replace(/Name the problem in place of `auto`/, CHOOSE);
  $("hint").hidden = !more.length;
  showLines(excerpt && line ? [[line, excerpt]] : [], line);
  $("refusal").hidden = false;
  $("refusal").focus();
  const file = files.find(({ name }) => reason.startsWith(`${name}:`));
  if (!line || !file) return;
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
