// A place in the form for one file, which is chosen, dropped or pasted.

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

// It holds one thing at a time: a file replaces the text, and typing replaces the file.
export class Slot {
  // Kept here, not in the input, which a browser refills unseen after Back.
  #file = null;

  constructor(element) {
    this.element = element;
    this.picker = element.querySelector("input");
    this.text = element.querySelector("textarea");
    this.prompt = element.querySelector(".drop strong").textContent;
    // Emptied, so that choosing the same file again is a change too.
    this.picker.addEventListener("click", () => (this.picker.value = ""));
    this.picker.addEventListener("change", () => this.takePicked());
    this.text.addEventListener("input", () => this.#file && this.hold(null));
    element.querySelector(".drop button").addEventListener("click", () => {
      this.hold(null);
      this.picker.focus();
    });
  }

  get isPasted() {
    return !this.#file && this.text.value.trim() !== "";
  }

  // The file, or the pasted text as a file of this name, or else null.
  content(name) {
    if (this.element.disabled) return null;
    if (!this.isPasted) return this.#file;
    return new File([this.text.value, this.text.value.endsWith("\n") ? "" : "\n"], name);
  }

  takePicked() {
    if (this.picker.files.length) this.hold(this.picker.files[0]);
  }

  hold(file) {
    this.#file = file;
    if (file) this.text.value = "";
    if (file !== this.picker.files[0]) this.picker.value = "";
    const drop = this.element.querySelector(".drop");
    drop.classList.toggle("chosen", Boolean(file));
    drop.querySelector("strong").textContent = file ? file.name : this.prompt;
    drop.querySelector("span").textContent = file ? size(file.size) : "";
    drop.querySelector("button").hidden = !file;
    this.element.dispatchEvent(new Event("change", { bubbles: true }));
  }
}
