// A place in a form for one file, which is chosen, dropped or pasted.

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

// A file is used in place of the text, which stays, and counts again once the file is removed.
//
// Besides a File it holds those of an earlier job: a `name` with a `url`, with `testsOf`, or with
// a `text` that is then edited here.
export class Slot {
  #file = null;

  constructor(element) {
    this.element = element;
    this.picker = element.querySelector("input");
    this.text = element.querySelector("textarea");
    this.prompt = element.querySelector(".drop strong").textContent;
    this.picker.addEventListener("change", () => this.picker.files.length && this.hold(this.picker.files[0]));
    this.text?.addEventListener("input", () => this.#file && !this.#isEdited && this.hold(null));
    element.querySelector(".drop button").addEventListener("click", () => {
      this.hold(null);
      this.picker.focus();
    });
  }

  get #isEdited() {
    return typeof this.#file?.text === "string";
  }

  get isPasted() {
    return !this.#file && Boolean(this.text?.value.trim());
  }

  // The file, or the pasted text as a file of this name, or else null.
  content(name) {
    if (this.element.disabled) return null;
    if (!this.isPasted && !this.#isEdited) return this.#file;
    return new File([this.text.value, this.text.value.endsWith("\n") ? "" : "\n"], this.#file?.name ?? name);
  }

  hold(file) {
    this.#file = file;
    if (this.#isEdited) this.text.value = file.text;
    if (this.#isEdited && file.name.startsWith("pasted.")) this.#file = null;
    // Emptied, so that choosing the same file again is a change too.
    this.picker.value = "";
    this.#show(this.#file);
    this.element.dispatchEvent(new Event("change", { bubbles: true }));
  }

  #show(file) {
    const drop = this.element.querySelector(".drop");
    const note = file instanceof File ? size(file.size) : this.#isEdited ? "edit it below" : "as before";
    drop.classList.toggle("chosen", Boolean(file));
    drop.querySelector("strong").textContent = file ? file.name : this.prompt;
    drop.querySelector("span").textContent = file ? note : "";
    drop.querySelector("button").hidden = !file;
    this.text?.classList.toggle("unused", Boolean(file) && !this.#isEdited);
  }
}

// The form's slots by name. Files may be dropped anywhere, since a near miss would make
// the browser open them. `take` gets them with the name of the slot that they fell on.
export function slotsOf(form, take) {
  const slots = Object.fromEntries([...form.querySelectorAll("[data-slot]")].map((each) => [each.dataset.slot, new Slot(each)]));
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const aimedAt = Object.keys(slots).find((name) => slots[name].element.contains(event.target));
      for (const [name, { element }] of Object.entries(slots)) {
        element.classList.toggle("hovered", type === "dragover" && name === aimedAt);
      }
      if (type === "drop") take([...event.dataTransfer.files], aimedAt);
    });
  }
  return slots;
}
