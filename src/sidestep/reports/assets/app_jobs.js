// The web app's upload queue. An upload is a list of [relative path, File], and gives one stored result.
const DOWNLOAD_NAMES = { html: "Report", xlsx: "Excel", csv: "CSV", jsonl: "JSON Lines" };

async function* readEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = part.value.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
  if (pending) yield JSON.parse(pending);
}

// Posts `body` and returns the result, or throws an Error whose message is for the user.
async function requestResult(path, body, { signal, onProgress } = {}) {
  let message = "The server stopped before it had finished.";
  try {
    const response = await fetch(path, { method: "POST", body, signal });
    if (response.status === 401) message = "Your session has expired. Reload this page to sign in again.";
    else {
      for await (const event of readEvents(response)) {
        if (event.result) return event.result;
        if (event.detail) message = event.detail;
        else onProgress?.(event);
      }
    }
  } catch {
    message = "The server did not reply, or a file could not be read. Check that the server is running, and try again.";
  }
  throw new Error(message);
}

function decodeDownload({ type, content }) {
  return new Blob([Uint8Array.fromBase64?.(content) ?? Uint8Array.from(atob(content), (character) => character.charCodeAt(0))], { type });
}

function createDownloadLinks(result) {
  const stem = result.title.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-").slice(0, 80).replace(/^-|-$/g, "");
  return Object.entries(result.downloads).map(([extension, download]) =>
    createElement("a", { className: "button", href: URL.createObjectURL(decodeDownload(download)), download: `${stem}-scores.${extension}` }, DOWNLOAD_NAMES[extension]),
  );
}

function describeResult({ exchangeCount, failureCount }) {
  return format.count(exchangeCount, "exchange") + (failureCount ? `, ${format.count(failureCount, "read error")}` : "");
}

async function listEntryFiles(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const children = [];
  // readEntries returns a directory in batches, and an empty batch at its end.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) children.push(...batch);
  const visible = children.filter((child) => !child.name.startsWith(".")).sort((a, b) => (a.name < b.name ? -1 : 1));
  return (await Promise.all(visible.map(listEntryFiles))).flat();
}

// Scores uploads in order, shows them in `list`, and accepts drops on the whole document. Returns `enqueueUpload`.
function createJobQueue(list, onResultSaved = () => {}) {
  const maxBytes = Number(list.dataset.maxBytes);
  const maxFiles = Number(list.dataset.maxFiles);
  let lastJob = Promise.resolve();
  let pendingCount = 0;

  function buildUploadBody(files) {
    if (!files.length) throw new Error("The directory contains no files.");
    if (files.length > maxFiles) throw new Error(`That is more than the limit of ${format.count(maxFiles, "file")}. A zip archive counts as one.`);
    if (files.reduce((size, [, file]) => size + file.size, 0) > maxBytes) throw new Error(`That is more than this server's limit of ${maxBytes / 1e6} MB.`);
    const body = new FormData();
    for (const [path, file] of files) body.append("files", file, path);
    return body;
  }

  // Returns the stored result's URL, or null if the job's row shows an error or downloads instead.
  async function runJob(files, { row, status, progress, signal }) {
    const onProgress = ({ done, total }) => {
      status.textContent = `Scored ${format.integer(done)} of ${format.count(total, "exchange")}`;
      Object.assign(progress, { max: total, value: done });
    };
    status.textContent = "Reading…";
    progress.hidden = false;
    const result = await requestResult("app/score", buildUploadBody(await files), { signal, onProgress });
    // crypto.randomUUID is unavailable over plain HTTP on a network.
    Object.assign(result, { id: crypto.getRandomValues(new Uint32Array(2)).join("-"), createdAt: Date.now() });
    const isSaved = result.downloads.html && (await resultStore.saveResult(result).then(() => true, () => false));
    if (!isSaved) {
      status.textContent = result.downloadErrors.join("\n") || "This browser's storage is full or disabled, so download the result.";
      row.append(createElement("p", { className: "controls" }, ...createDownloadLinks(result)));
      return null;
    }
    const href = resultStore.getResultUrl(result.id);
    status.replaceChildren(createElement("a", { href }, `Open ${result.title}`), ` · ${describeResult(result)}`);
    onResultSaved();
    return href;
  }

  // `files` can be a promise. A lone job opens its result; several stay listed, so that none is overlooked.
  function enqueueUpload(names, files) {
    if (!names.length) return;
    if (!pendingCount) list.replaceChildren();
    const controller = new AbortController();
    const status = createElement("p", { role: "status" }, "Queued");
    const progress = createElement("progress", { ariaLabel: "Progress", hidden: true });
    const button = createElement("button", { type: "button" }, "Stop");
    const title = names[0] + (names.length > 1 ? ` and ${format.integer(names.length - 1)} more` : "");
    const row = createElement("li", { className: "card" }, createElement("b", {}, title), status, progress, button);
    button.onclick = () => {
      controller.abort();
      row.remove();
    };
    list.append(row);
    pendingCount += 1;
    lastJob = lastJob.then(async () => {
      const href = await runJob(files, { row, status, progress, signal: controller.signal }).catch((error) => {
        row.classList.add("fully_evasive");
        status.replaceWith(createElement("p", { role: "alert" }, error.message));
      });
      progress.remove();
      button.textContent = "Dismiss";
      pendingCount -= 1;
      if (href && !pendingCount && row.isConnected && list.children.length === 1) {
        row.remove();
        location.assign(href);
      }
    });
  }

  function enqueueDrop({ items }) {
    // The items are valid only during the drop event. A file that is not on disk has no entry.
    const sources = [...items].filter((item) => item.kind === "file").map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    const lists = sources.map((source) => (source instanceof File ? [[source.name, source]] : listEntryFiles(source)));
    enqueueUpload(sources.map((source) => source.name), Promise.all(lists).then((files) => files.flat()));
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") enqueueDrop(event.dataTransfer);
    });
  }
  addEventListener("beforeunload", (event) => {
    if (pendingCount) event.preventDefault();
  });
  return enqueueUpload;
}
