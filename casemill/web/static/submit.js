// The form that makes a job of a solution, an input and expected answers.

import { fill, replaceDraft, restoreDraft, saveDraft } from "./draft.js";
import { isRecords, isZip, slotFor } from "./names.js";
import { plan } from "./plan.js";
import { NO_CODE, refuse, refuseAnswer } from "./refusal.js";
import { slotsOf } from "./slots.js";
import { upload } from "./upload.js";

const VERBS = { solve: "Solve", check: "Check", judge: "Judge", eval: "Evaluate" };
const SLOTS_OF = {
  solve: ["expected", "reference"],
  check: ["expected", "reference", "checker"],
  judge: ["checker", "interactor"],
  eval: ["checker"],
};

const $ = (id) => document.getElementById(id);
const form = $("submit");
const fields = form.elements;
const endings = form.dataset.endings.split(" ");
const slots = slotsOf(form, takeDropped);
// The chosen problem's record with its limits, if it is published.
let publication = null;
let isBusy = false;

function chosenProblem() {
  const { value, dataset } = fields.problem.selectedOptions[0];
  if (value === "auto") return null;
  const takesInput = !["tests", "package", "dataset"].includes(dataset.kind);
  return { name: value, kind: dataset.kind, tests: Number(dataset.tests), canSolve: "canSolve" in dataset, takesInput };
}

function currentPlan() {
  const ending = $("language")?.selectedOptions[0].dataset.ending ?? "";
  const pasted = { solution: `pasted${ending}`, input: "pasted.in", expected: "pasted.ans" };
  const contents = Object.entries(slots).map(([name, slot]) => [name, slot.content(pasted[name])]);
  return plan({ ...Object.fromEntries(contents), problem: chosenProblem() });
}

const optionsOf = (kind) => [...form.querySelectorAll(`[data-kinds~=${kind}]`)].map(({ name }) => name);

// Says what the button will do, and greys out what has no part in that.
function showPlan() {
  for (const slot of [slots.input, slots.expected].filter(Boolean)) {
    slot.element.disabled = chosenProblem()?.takesInput === false;
  }
  const { kind, words } = currentPlan();
  for (const field of form.querySelectorAll("[data-kinds]")) {
    field.closest("label").classList.toggle("unused", !optionsOf(kind).includes(field.name));
  }
  for (const name of ["expected", "reference", "checker", "interactor"]) {
    slots[name]?.element.classList.toggle("unused", !SLOTS_OF[kind].includes(name));
  }
  $("solve").lastElementChild.textContent = VERBS[kind];
  $("plan").textContent = words ?? "";
  const own = kind === "judge" || kind === "eval" ? publication : null;
  const byDefault = { solve: "No limit", check: form.dataset.programSeconds }[kind] ?? "The default";
  fields.time_limit.placeholder = own?.time_limit ?? byDefault;
  fields.memory_limit.placeholder = own?.memory_limit ?? "No limit";
}

async function showProblem() {
  const { value, dataset } = fields.problem.selectedOptions[0];
  const response = "published" in dataset && (await fetch(`/v1/problems/${value}`).catch(() => null));
  const found = response?.ok ? await response.json() : null;
  if (value !== fields.problem.value) return;
  publication = found;
  showPlan();
  if (!$("limits-of")) return;
  const limits = [found?.time_limit && `${found.time_limit} s`, found?.memory_limit && `${found.memory_limit} MB`].filter(Boolean);
  $("limits-of").hidden = !found;
  $("limits-of").firstElementChild.textContent = limits.length ? `${value} allows ${limits.join(" and ")} for each test.` : "";
  $("limits-of").lastElementChild.href = `/problems/${value}`;
}

function chosen(names) {
  const values = new FormData(form);
  const all = names.map((name) => [name, values.get(name)]);
  return Object.fromEntries(all.filter(([, value]) => value));
}

function submit() {
  const { kind, files, testsOf, lacking } = currentPlan();
  if (lacking) return refuse(...(!slots.solution && kind !== "solve" ? NO_CODE : [lacking]));
  const query = { ...chosen(optionsOf(kind)), ...(testsOf && { tests_of: testsOf }) };
  const codeField = ["program", "solver", "samples", "problems"].find((field) => files[field]);
  if (chosenProblem() || !codeField) query.problem = fields.problem.value;
  if (!files.checker && !files.interactor) delete query.checker_style;
  const [code, language] = [files[codeField], $("language")?.value];
  if (code && language) query[kind === "eval" ? "language" : `${codeField}_language`] = language;
  else if (code && kind !== "eval" && !isZip(code) && slotFor(code, endings) !== "solution") {
    refuse(`Choose the language of ${slots.solution.isPasted ? "the pasted solution" : code.name}.`);
    return $("language").focus();
  }
  const filename = (files.file ?? files.tests)?.name;
  send(files, { ...query, ...(filename && { filename }) }, kind !== "eval");
}

async function send(files, query, canBeFilledAgain) {
  if (isBusy) return;
  isBusy = true;
  const given = Object.entries(files).filter(([, file]) => file);
  const outcome = await upload("POST", "/v1/jobs", given, query, ({ id }) => `/v1/jobs/${id}`);
  // After a success it stays busy, since the form can be clicked until the next page has loaded.
  isBusy = outcome?.status === 202;
  if (!isBusy) return outcome && refuseAnswer(outcome, given);
  const { id, notes, remarks } = outcome.answer;
  sessionStorage.setItem(`notes-/jobs/${id}`, JSON.stringify(notes.filter((note) => !remarks.includes(note))));
  if (canBeFilledAgain) replaceDraft(id);
  location.assign(`/jobs/${id}`);
}

// A file goes where it is dropped, unless it is plainly data on a place for code, or the reverse.
function placeOf(file, aimedAt, others) {
  const named = slotFor(file, endings);
  const isData = (slot) => slot === "input" || slot === "expected";
  if (aimedAt && (!named || isData(named) === isData(aimedAt))) return aimedAt;
  if (named === "solution" || !slots.input) return named ?? "solution";
  if (!slots.expected) return "input";
  const hasInput = others.some((other) => slotFor(other, endings) === "input");
  return named ?? (!hasInput ? "input" : isRecords(file) ? "solution" : "expected");
}

function takeDropped(files, aimedAt) {
  const places = files.map((file) => placeOf(file, files.length === 1 && aimedAt, files));
  if (places.some((slot) => !slots[slot])) return refuse(...(slots.solution ? ["This problem takes only a solution."] : NO_CODE));
  if (new Set(places).size < places.length) {
    const advice = slots.solution ? "Drop each on its own place, or give many tests as one zip." : "Drop one at a time.";
    return refuse("Several of these files are of one kind.", advice);
  }
  places.forEach((slot, at) => slots[slot].hold(files[at]));
  $("refusal").hidden = true;
  $("solve").focus();
}

const earlier = JSON.parse(form.dataset.filled ?? "{}");
for (const [name, file] of Object.entries(earlier.files ?? {})) slots[name]?.hold(file);
fill(form, earlier.values ?? {});
restoreDraft(form);
if (form.querySelector("#more :is(.chosen, input:checked, input[placeholder]:not(:placeholder-shown))")) $("more").open = true;
showProblem();

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("click", ({ target }) => {
  const { sample, problem } = target.dataset;
  const filename = `${problem}-sample.in`;
  if (sample) send({ file: new File([sample], filename) }, { ...chosen(["time_limit", "memory_limit"]), problem, filename });
});
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
// A language that was chosen for pasted code must not pass to a file that names another.
slots.solution?.element.addEventListener("change", ({ target }) => {
  const name = target === slots.solution.element && !slots.solution.isPasted && slots.solution.content()?.name;
  if (name && !name.endsWith($("language").selectedOptions[0].dataset.ending)) $("language").value = "";
});
fields.problem.addEventListener("change", showProblem);
for (const type of ["input", "change"]) {
  form.addEventListener(type, () => {
    showPlan();
    saveDraft(form);
  });
}
// A field that is wrong cannot be pointed at while it is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
