// What was typed into the form, kept for Back under a key of this entry in the tab's history.

import "./session.js";

const key = history.state?.draft ?? `draft-${Math.random()}`;
history.replaceState({ draft: key }, "");

const controls = (form) => [...form.querySelectorAll("textarea, select, input:not([type=file])")];
const nameOf = (control) => control.name || control.id;
const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);

// `values` are by the controls' names. One that the form does not offer is passed over.
export function fill(form, values) {
  for (const control of controls(form).filter((each) => nameOf(each) in values)) {
    const value = values[nameOf(control)];
    if (control.type === "checkbox") control.checked = value;
    else if (!control.options || [...control.options].some((each) => each.value === value)) control.value = value;
  }
}

export function restoreDraft(form) {
  fill(form, JSON.parse(sessionStorage.getItem(key) ?? "{}"));
}

export function saveDraft(form) {
  // Browsers hold about 5 MB, so a huge input must not cost the code its place.
  const small = controls(form).filter(({ value }) => value.length < 1_000_000);
  try {
    sessionStorage.setItem(key, JSON.stringify(Object.fromEntries(small.map((each) => [nameOf(each), valueOf(each)]))));
  } catch {
    sessionStorage.removeItem(key);
  }
}

// From now on Back leads to the form as the server fills it from this job, files and all.
export function replaceDraft(job) {
  sessionStorage.removeItem(key);
  history.replaceState(null, "", `?again=${job}`);
}
