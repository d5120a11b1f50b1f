// The Copy button of one call's report. The note's text is rendered into data attributes by reports/call/note.py.

// Returns the note of the asks that are shown in `section`. `filters` describes each filter that is set.
function buildCallNote(section, filters) {
  const listItems = (selector) =>
    [...section.querySelectorAll(`${selector} > .threads > .thread:not([hidden])`)].map((thread, index) => `${index + 1}. ${thread.dataset.note}`);
  const answeredLater = listItems(".answered-later");
  return [
    section.dataset.noteHeader,
    ...(filters.length ? [`A filter applies, so only some are listed: ${filters.join(", ")}.`] : []),
    ...listItems(".open-asks"),
    ...(answeredLater.length ? [`${section.querySelector(".answered-later h2").textContent}:`, ...answeredLater] : []),
    section.dataset.noteFooter,
  ].join("\n\n");
}

// Copies `text` and returns whether that succeeded. navigator.clipboard does not exist on a page served over plain HTTP.
function copyPlainText(text) {
  const setClipboardData = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", setClipboardData);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", setClipboardData);
  return Promise.resolve(isCopied || navigator.clipboard?.writeText(text).then(() => true, () => false));
}

function attachCopyButton(section, describeFilters) {
  const button = section.querySelector(".copy");
  const label = button.textContent;
  button.addEventListener("click", async () => {
    button.textContent = (await copyPlainText(buildCallNote(section, describeFilters()))) ? "Copied" : "Could not copy";
    setTimeout(() => (button.textContent = label), 2000);
  });
  button.hidden = false;
}
