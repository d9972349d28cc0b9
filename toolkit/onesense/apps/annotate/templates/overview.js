// Gradio runs this once, with `element` and `trigger` in scope.
element.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // The second click of a double click would land on the button that undoes the first.
  if (!button || event.detail > 1) return;
  if (button.dataset.confirm && !confirm(button.dataset.confirm)) return;
  trigger("submit", { action: button.value, token: button.dataset.token ?? "" });
  if ("opens" in button.dataset) document.getElementById("screen").scrollIntoView();
});
