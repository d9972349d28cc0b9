// In Gradio, a request that fails or finds its sign-in forgotten ends without a word.
function banner(id, textContent) {
  const made = Object.assign(document.createElement("p"), { id, role: "alert", textContent, hidden: true });
  document.body.prepend(made);
  return made;
}
const lost = banner("lost", "The server does not answer. Trying again…");
const unsaved = banner("unsaved", "Your last answer or change was not saved, as far as this page can tell. Please try it again.");

async function checkConnection() {
  const reply = await fetch(`${gradio_config.root}/gradio_api/login_check`, {
    cache: "no-store",
    signal: AbortSignal.timeout(30000),
  }).catch(() => null);
  if (reply?.status === 401) location.reload();
  lost.hidden = Boolean(reply?.ok);
}
setInterval(checkConnection, 3000);

// The warning outlasts the reload and the sign-in that may follow, until something is saved.
function warnUnsaved(shown) {
  unsaved.hidden = !shown;
  sessionStorage.unsaved = shown ? "yes" : "";
}
warnUnsaved(Boolean(sessionStorage.unsaved));

const SLOW_MS = 15000;
const plainFetch = window.fetch.bind(window);
window.fetch = async (address, options) => {
  const saves = options?.method === "POST" && element.querySelector("form");
  if (!saves) return plainFetch(address, options);
  const slow = setTimeout(warnUnsaved, SLOW_MS, true);
  let reply;
  try {
    return (reply = await plainFetch(address, options));
  } finally {
    clearTimeout(slow);
    warnUnsaved(!reply?.ok);
    if (!reply?.ok) answeredAt = 0; // The form may send it again at once.
  }
};

