// The form that makes a job of a solution, an input and expected answers.

import { plan } from "./plan.js";
import { refuse } from "./refusal.js";
import { Slot, size } from "./slots.js";
import { upload } from "./upload.js";

const ANSWERS_NAME = /\.(ans|out|a|exp)(\.|$)|^(out|ans|expect)/i;
const NO_CODE = "This server does not allow code.\nTo allow it, start it with casemill serve --allow-code.";
const BROKEN_OFF = "The upload broke off.\nTry again. If a file has changed, choose it anew.";
const VERBS = { solve: "Solve", check: "Check", judge: "Judge" };

const $ = (id) => document.getElementById(id);
const form = $("submit");
const fields = form.elements;
const [solution, input, expected] = ["solution", "input", "expected"].map(
  (name) => $(`${name}-slot`) && new Slot($(`${name}-slot`)),
);
const slots = [solution, input, expected].filter(Boolean);
let isBusy = false;

function chosenProblem() {
  const { value, dataset } = fields.problem.selectedOptions[0];
  if (value === "auto") return null;
  const takesInput = !["tests", "package"].includes(dataset.kind);
  return { name: value, tests: Number(dataset.tests), canSolve: "canSolve" in dataset, takesInput };
}

function currentPlan() {
  const ending = $("language")?.selectedOptions[0].dataset.ending ?? "";
  return plan({
    solution: solution?.content(`pasted${ending}`),
    input: input.content("pasted.in"),
    expected: expected?.content("pasted.ans"),
    reference: $("reference-file")?.files[0],
    checker: $("checker-file")?.files[0],
    interactor: $("interactor-file")?.files[0],
    problem: chosenProblem(),
  });
}

const optionsOf = (kind) => [...form.querySelectorAll(`[data-kinds~=${kind}]`)].map(({ name }) => name);

// Says what the button will do, and greys out what has no part in that.
function showPlan() {
  for (const slot of slots) slot.element.disabled = slot !== solution && chosenProblem()?.takesInput === false;
  const { kind, words } = currentPlan();
  const taken = [...optionsOf(kind), kind !== "solve" && "checker-file", kind === "judge" ? "interactor-file" : "reference-file"];
  for (const field of form.querySelectorAll("#more :is(input, select)")) {
    field.closest("label").classList.toggle("unused", !taken.includes(field.name || field.id));
  }
  expected?.element.classList.toggle("unused", kind === "judge");
  $("solve").lastElementChild.textContent = VERBS[kind];
  $("plan").textContent = words ?? "";
  const byDefault = kind === "check" ? form.dataset.programSeconds : "The default";
  fields.time_limit.placeholder = kind === "solve" ? "No limit" : byDefault;
}

function chosen(names) {
  const values = new FormData(form);
  const all = names.map((name) => [name, values.get(name)]);
  return Object.fromEntries(all.filter(([, value]) => value));
}

function submit() {
  const { kind, files, lacking } = currentPlan();
  if (lacking) return refuse({ detail: !solution && kind === "judge" ? NO_CODE : lacking });
  const query = chosen(optionsOf(kind));
  const codeField = ["program", "solver"].find((field) => files[field]);
  if (chosenProblem() || !codeField) query.problem = fields.problem.value;
  if (!files.checker && !files.interactor) delete query.checker_style;
  if (codeField && $("language").value) query[`${codeField}_language`] = $("language").value;
  else if (codeField && solution.isPasted) {
    refuse({ detail: "Choose the language of the pasted solution." });
    return $("language").focus();
  }
  send(files, query);
}

async function send(files, query) {
  if (isBusy) return;
  const given = Object.entries(files).filter(([, file]) => file);
  const sent = given.map(([, file]) => file);
  const [bytes, most] = [sent.reduce((sum, file) => sum + file.size, 0), Number(form.dataset.maxBytes)];
  if (bytes > most) {
    const what = sent.length > 1 ? "The files have" : `${sent[0].name} has`;
    return refuse({ detail: `${what} ${size(bytes)}; the limit is ${size(most)}.` });
  }
  const body = new FormData();
  for (const [field, file] of given) body.append(field, file);
  $("refusal").hidden = true;
  isBusy = true;
  const filename = (files.file ?? files.tests)?.name;
  const outcome = await upload(sent.length > 1 || !files.file ? body : files.file, {
    ...query,
    ...(filename && { filename }),
  });
  // After a success it stays busy, since the form can be clicked until the next page has loaded.
  isBusy = outcome?.status === 202;
  if (outcome) conclude(outcome, sent);
}

function conclude({ status, answer }, sent) {
  if (status === 202) {
    if (answer.notes.length) sessionStorage.setItem(`notes-${answer.id}`, JSON.stringify(answer.notes));
    location.assign(`/jobs/${answer.id}`);
  } else if (status === 401) {
    document.dispatchEvent(new Event("signed-out"));
    $("sign-in")?.elements.token.focus();
  } else if (!answer?.detail) {
    refuse({ detail: status ? `The server answered ${status}.` : BROKEN_OFF });
  } else {
    refuse({ ...answer, detail: inFormWords(answer) }, sent);
  }
}

// The API names parameters and fields, where the form has labels.
function inFormWords({ code, detail }) {
  const label = (name) => fields.namedItem(name)?.labels?.[0]?.textContent.trim().split("\n")[0];
  if (code === "code-not-allowed") return NO_CODE;
  if (code !== "bad-request") return detail;
  return detail
    .replace(/(?<=^|; )\w+(?=: )/g, (name) => label(name) ?? name)
    .replace(/Give the file a name with its ending, or the parameter `language`/, "Choose its language");
}

// Files go where they are dropped or, if that does not tell, where their names suggest.
function takeDropped(files, target) {
  const aimedAt = files.length === 1 && slots.find(({ element }) => element.contains(target));
  const isSource = (name) => form.dataset.endings.split(" ").some((ending) => name.endsWith(ending));
  const byName = ({ name }) => (isSource(name) ? solution : (ANSWERS_NAME.test(name) && expected) || input);
  const places = files.map((file) => aimedAt || byName(file));
  if (places.includes(null)) return refuse({ detail: NO_CODE });
  if (new Set(places).size < places.length) {
    const advice = solution ? "Drop each on its own place, or give many tests as one zip." : "Drop one at a time.";
    return refuse({ detail: `Several of these files are of one kind.\n${advice}` });
  }
  places.forEach((slot, index) => slot.hold(files[index]));
  $("refusal").hidden = true;
  $("solve").focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("click", ({ target }) => {
  const { sample, problem } = target.dataset;
  if (sample) send({ file: new File([sample], `${problem}-sample.in`) }, { ...chosen(["time_limit", "memory_limit"]), problem });
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
// A language that was chosen for pasted code must not pass to a file that names another.
solution?.element.addEventListener("change", ({ target }) => {
  const name = target === solution.element && !solution.isPasted && solution.content()?.name;
  if (name && !name.endsWith($("language").selectedOptions[0].dataset.ending)) $("language").value = "";
});
form.addEventListener("input", showPlan);
form.addEventListener("change", showPlan);
// A field that is wrong cannot be pointed at while it is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

// A file may be dropped anywhere: otherwise a near miss would make the browser open it.
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files") || event.target.closest?.("#more input")) return;
    event.preventDefault();
    for (const { element } of slots) {
      element.classList.toggle("hovered", name === "dragover" && element.contains(event.target));
    }
    if (name === "drop") takeDropped([...event.dataTransfer.files], event.target);
  });
}

// After Back, the browser has put back what the form held.
addEventListener("pageshow", () =>
  setTimeout(() => {
    isBusy = false;
    for (const slot of slots) slot.takePicked();
    if ([...form.querySelectorAll("#more [type=file]")].some(({ value }) => value)) $("more").open = true;
    showPlan();
  }),
);
showPlan();
