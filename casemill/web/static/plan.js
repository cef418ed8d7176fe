// Which job the form's contents ask for.

// `problem` is null unless one is chosen. Returns the job's `kind` and its `files` by field, with
// `words` on what will happen; or else what is `lacking`.
export function plan({ solution, input, expected, reference, checker, interactor, problem }) {
  const job = (kind, words, files) => ({ kind, words, files });
  const lack = (kind, lacking) => ({ kind, lacking });
  const isZip = /\.zip$/i.test(input?.name ?? "");

  if (isZip || (problem?.tests && !input)) {
    if (!solution) return lack("judge", "Add the solution that is to be judged on the tests.");
    if (isZip && problem) return lack("judge", "Give a zip of tests or choose a problem, not both.");
    const tests = isZip ? input.name : `the tests of ${problem.name}`;
    return job("judge", `Judges it on ${tests}.`, { program: solution, tests: input, checker, interactor });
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
