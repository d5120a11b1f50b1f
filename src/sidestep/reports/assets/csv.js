// Export of a table as a CSV file that Excel opens correctly.
function downloadCsv(fileName, rows) {
  const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel does not decode the file as UTF-8.

  function formatCell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value; // The prefix stops formula evaluation.
    return `"${text.replaceAll('"', '""')}"`;
  }

  const lines = rows.map((row) => `${row.map(formatCell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, ...lines], { type: "text/csv;charset=utf-8" }));
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
