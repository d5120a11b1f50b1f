// The web app's recent results, in IndexedDB. Summaries are stored separately, so that listing them loads no report.
const resultStore = (() => {
  const MAX_RESULTS = 20;
  const STORE_NAMES = ["summaries", "contents"];

  function waitForRequest(request) {
    return new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  }

  async function runTransaction(mode, operation) {
    const request = indexedDB.open("sidestep", 1);
    request.onupgradeneeded = () => STORE_NAMES.forEach((name) => request.result.createObjectStore(name));
    const database = await waitForRequest(request);
    try {
      const transaction = database.transaction(STORE_NAMES, mode);
      const committed = new Promise((resolve, reject) => {
        transaction.oncomplete = resolve;
        transaction.onabort = () => reject(transaction.error);
      });
      const [value] = await Promise.all([operation(...STORE_NAMES.map((name) => transaction.objectStore(name))), committed]);
      return value;
    } finally {
      database.close();
    }
  }

  const readSummaries = async (summaries) => (await waitForRequest(summaries.getAll())).sort((a, b) => b.createdAt - a.createdAt);

  return {
    MAX_RESULTS,
    getResultUrl: (id) => `result?id=${id}`,
    listSummaries: () => runTransaction("readonly", readSummaries),
    loadResult: (id) => runTransaction("readonly", (_, contents) => waitForRequest(contents.get(id))),
    deleteResult: (id) => runTransaction("readwrite", (...stores) => stores.forEach((store) => store.delete(id))),
    clearResults: () => runTransaction("readwrite", (...stores) => stores.forEach((store) => store.clear())),
    saveResult: (result) =>
      runTransaction("readwrite", async (summaries, contents) => {
        const { id, createdAt, title, exchangeCount, failureCount } = result;
        summaries.put({ id, createdAt, title, exchangeCount, failureCount }, id);
        contents.put(result, id);
        for (const expired of (await readSummaries(summaries)).slice(MAX_RESULTS)) {
          summaries.delete(expired.id);
          contents.delete(expired.id);
        }
      }),
  };
})();
