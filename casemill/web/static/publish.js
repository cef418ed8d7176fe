// The form with which an admin publishes a problem.

import { refuse, refuseAnswer } from "./refusal.js";
import { slotsOf } from "./slots.js";
import { upload } from "./upload.js";

const form = document.getElementById("publish");
const slots = slotsOf(form, ([file], aimedAt) => slots[aimedAt ?? "tests"].hold(file));
let isBusy = false;

slots.tests.element.addEventListener("change", () => {
  form.elements.problem.value ||= (slots.tests.content()?.name ?? "").split(".")[0].replaceAll(/[^\w-]+/g, "-");
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const files = Object.entries(slots).map(([field, slot]) => [field, slot.content()]).filter(([, file]) => file);
  const { problem, ...query } = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const tests = slots.tests.content();
  if (!tests) return refuse("Choose a zip of the tests.");
  if (isBusy) return;
  isBusy = true;
  const path = `/problems/${encodeURIComponent(problem)}`;
  const outcome = await upload("PUT", `/v1${path}`, files, { ...query, filename: tests.name });
  isBusy = false;
  if (outcome?.status !== 200) return outcome && refuseAnswer(outcome, files);
  sessionStorage.setItem(`notes-${path}`, JSON.stringify(outcome.answer.notes));
  location.assign(path);
});
