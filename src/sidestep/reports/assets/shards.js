// Returns a function that loads one call's entry from the compressed shards that match `selector`.
function createShardLoader(selector, callsPerShard) {
  const elements = document.querySelectorAll(selector);
  let cached = {};

  function decompressShard(element) {
    const bytes = new Blob([Uint8Array.from(atob(element.textContent), (character) => character.charCodeAt(0))]);
    return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  return async function loadCall(callIndex) {
    const shardIndex = Math.floor(callIndex / callsPerShard);
    if (cached.shardIndex !== shardIndex) cached = { shardIndex, calls: decompressShard(elements[shardIndex]) };
    return (await cached.calls)[callIndex % callsPerShard];
  };
}

// Converts lists by column name to a list of records.
function convertToRecords(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1] ?? []).map((_, index) => Object.fromEntries(entries.map(([name, cells]) => [name, cells[index]])));
}
