// Gradio runs this once, with `element` and `trigger` in scope. The form inside is replaced at
// every step, so the listeners sit above it.
const form = () => element.querySelector("form");
const options = () => [...element.querySelectorAll("input[name=option]")];

// An answer sent twice counts once, but the second reply would pass over the training's feedback.
const RESEND_AFTER_MS = 3000;
let answeredAt = 0;

watch("value", () => {
  answeredAt = 0;
  form()?.reset(); // Gradio patches the old form into the new one, which would keep the ticks.
});

function send(button) {
  const ticked = options().filter((option) => option.checked).map((option) => option.value);
  if ("answers" in button.dataset) {
    element.querySelector(".problem").textContent = ticked.length ? "" : "Choose an answer first.";
    if (!ticked.length || Date.now() - answeredAt < RESEND_AFTER_MS) return;
    answeredAt = Date.now();
  }
  trigger("submit", { action: button.value, token: form().dataset.token, ticked });
  checkConnection();
}

let pressedButton = false;
element.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // The second click of a double click could land on the next screen's button or tick its option.
  if (event.detail > 1 && pressedButton) event.preventDefault();
  else if (button) send(button);
  if (event.detail < 2) pressedButton = Boolean(button);
  button?.blur();
});

element.addEventListener("change", ({ target }) => {
  for (const other of options()) {
    const conflicts = "alone" in target.dataset || "alone" in other.dataset;
    if (other !== target && target.checked && conflicts) other.checked = false;
  }
});

// Once a button or the name box has done its job, the digit keys and Enter belong to the task.
document.addEventListener("click", ({ target }) => target.closest("#organiser button")?.blur());

document.addEventListener("keydown", (event) => {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (modified) return;
  if (event.target.matches("#organiser input")) {
    if (event.key === "Enter") setTimeout(() => event.target.blur());
  } else if (event.key === "Enter" && !event.target.closest("button, a")) {
    event.preventDefault();
    if (!event.repeat) element.querySelector("button.main")?.click();
  } else if (!event.repeat) {
    const option = options().find((option) => option.dataset.key === event.key);
    option?.click();
    if (option) event.target.closest("button, a")?.blur();
  }
});
