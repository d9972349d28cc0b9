// The frame takes its height from the page in it, and lends it the window's address and history.
const frame = () => element.querySelector("iframe");
const showAddress = () =>
  frame()?.contentWindow.postMessage({ boardView: location.hash.slice(1) }, "*");
window.addEventListener("popstate", showAddress);
window.addEventListener("message", ({ source, data }) => {
  if (!frame() || source !== frame().contentWindow) return;
  if (data.boardHeight > 0) frame().style.height = `${data.boardHeight}px`;
  if (data.boardReady) showAddress();
  if (data.boardView && data.boardView !== location.hash.slice(1)) {
    history[data.replace ? "replaceState" : "pushState"](null, "", `#${data.boardView}`);
  }
});
