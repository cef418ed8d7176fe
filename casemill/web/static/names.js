// What a file is, as far as its name tells.

const WORDS = {
  input: /^(in|inp|inputs?|problems?)$/,
  expected: /^(out|outputs?|ans|answers?|exp|expect(ed)?|results?)$/,
};
const SAMPLES = /sample|completion|generation|prediction/i;

export const isZip = (file) => /\.zip$/i.test(file?.name ?? "");
export const isRecords = (file) => /\.(jsonl?|parquet)(\.gz)?$/i.test(file?.name ?? "");

// The slot that it belongs in, or null. Of several telling words the last decides, as in `out.in`.
export function slotFor(file, sourceEndings) {
  const { name } = file;
  if (sourceEndings.some((ending) => name.endsWith(ending))) return "solution";
  if (isRecords(file) && SAMPLES.test(name)) return "solution";
  if (name.endsWith(".a")) return "expected";
  const words = name.match(/[A-Z]?[a-z]+|[A-Z]+/g) ?? [];
  const told = words.map((word) => Object.keys(WORDS).find((slot) => WORDS[slot].test(word.toLowerCase())));
  const slot = told.findLast(Boolean) ?? null;
  return isRecords(file) && slot === "expected" ? "solution" : slot;
}
