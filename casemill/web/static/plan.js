// Which job the form's contents ask for.

import { isRecords, isZip } from "./names.js";

// `problem` is null unless one is chosen. Returns the job's `kind` and its `files` by field, with
// `words` on what will happen and any earlier job that it takes the `testsOf`; or else what is `lacking`.
export function plan({ solution, input, expected, reference, checker, interactor, problem }) {
  const job = (kind, words, files) => ({ kind, words, files });
  const lack = (kind, lacking) => ({ kind, lacking });
  const hasTests = isZip(input) || input?.testsOf;

  if (isRecords(solution) || problem?.kind === "dataset" || (isRecords(input) && !solution && !problem)) {
    if (!input && !problem) return lack("eval", "Add the data set’s problems as the input, or choose a published data set.");
    if ((solution || problem) && !isRecords(solution)) return lack("eval", "Add a file of samples: JSON Lines, JSON or Parquet.");
    const words = `Runs ${solution ? "each sample" : "its own solutions"} on the tests of ${(input ?? problem).name}.`;
    return job("eval", words, { problems: input, samples: solution, checker });
  }
  if (hasTests || (problem?.tests && !input)) {
    if (!solution) return lack("judge", "Add the solution that is to be judged on the tests.");
    if (hasTests && problem) return lack("judge", "Give a zip of tests or choose a problem, not both.");
    const files = { program: solution, tests: input?.testsOf ? null : input, checker, interactor };
    return { ...job("judge", `Judges it on the tests of ${(input ?? problem).name}.`, files), testsOf: input?.testsOf };
  }
  const kind = expected || reference || (solution && problem) ? "check" : "solve";
  if (!input) return lack(kind, "Choose a file, or paste some input.");
  if (problem && !problem.canSolve && !expected && !reference) {
    return lack(kind, `${problem.name} has no solver, so add a solution and expected answers.`);
  }
  if (kind === "solve") {
    return job(kind, solution ? "Gives your solution’s output." : "", { file: input, solver: solution });
  }
  if (!solution) return lack(kind, "Add the solution whose answers are to be checked.");
  const against = expected ? "the expected answers" : (reference ?? problem).name;
  const files = { file: input, program: solution, expect: expected, solver: reference, checker };
  return job(kind, `Checks it against ${against}.`, files);
}
