// Fetches a case's picture, and plays it through time.

const LONGEST_PLAY_MILLISECONDS = 8000;
const STEP_MILLISECONDS = 450;

async function load(holder) {
  try {
    const response = await fetch(holder.dataset.source);
    if (!response.ok) throw new Error(response.statusText);
    const part = new DOMParser().parseFromString(await response.text(), "text/html");
    holder.replaceChildren(...part.body.childNodes);
  } catch {
    holder.firstElementChild.textContent = "The picture could not be fetched. Reload to try again.";
  }
  if (document.getElementById("time")) animate(holder);
}

function animate(holder) {
  const [play, slider, clock] = ["play", "time", "clock"].map((id) => document.getElementById(id));
  const pieces = holder.querySelectorAll("[data-from]");
  const steps = Number(slider.max);
  let frame = null;

  function show(time) {
    slider.value = time;
    clock.textContent = slider.ariaValueText = `${clock.dataset.unit} ${time} of ${steps}`;
    for (const piece of pieces) piece.classList.toggle("later", Number(piece.dataset.from) > time);
  }

  function stop() {
    cancelAnimationFrame(frame);
    frame = null;
    play.lastElementChild.textContent = "Play";
  }

  function start() {
    const from = slider.valueAsNumber % steps;
    const pace = Math.min(STEP_MILLISECONDS, LONGEST_PLAY_MILLISECONDS / steps);
    const started = performance.now();
    play.lastElementChild.textContent = "Stop";
    (function tick() {
      const time = Math.min(steps, from + Math.floor((performance.now() - started) / pace));
      show(time);
      if (time < steps) frame = requestAnimationFrame(tick);
      else stop();
    })();
  }

  play.addEventListener("click", () => (frame === null ? start() : stop()));
  slider.addEventListener("input", () => {
    stop();
    show(slider.valueAsNumber);
  });
  show(steps);
}

const holder = document.getElementById("picture");
if (holder) load(holder);
