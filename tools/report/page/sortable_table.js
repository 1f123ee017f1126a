/**
 * A table with a row for each item, which a click on a heading sorts. Items without a figure come
 * last, in either direction. The order is kept in `order`, so that it outlives the table.
 * @template Item
 * @param {Column<Item>[]} columns @param {Item[]} items @param {Order} order
 * @param {(item: Item) => HTMLElement[]} beneath rows that stay with an item's own
 * @param {HTMLElement[]} last rows that stay at the end
 */
function sortableTable(columns, items, order, beneath = () => [], last = []) {
  const made = table(
    columns.map(({ className }) => ["", className]),
    items.map((item) => columns.map(({ cell }) => cell(item))),
  );
  const body = made.tBodies[0];
  const groups = [...body.rows].map((row, index) => ({ item: items[index], rows: [row, ...beneath(items[index])] }));
  const headings = [...made.querySelectorAll("th")];

  const sort = () => {
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[order.column].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    const key = columns[order.column].key ?? (() => null);
    const sorted = [...groups].sort((first, second) => {
      const [a, b] = [key(first.item), key(second.item)];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return order.sign * (Number(a > b) - Number(a < b));
    });
    body.replaceChildren(...sorted.flatMap(({ rows }) => rows), ...last);
  };
  columns.forEach(({ heading, key, largestFirst }, index) => {
    if (!key) return headings[index].append(heading);
    const button = element("button", { type: "button" }, heading);
    button.addEventListener("click", () => {
      order.sign = order.column === index ? -order.sign : largestFirst ? -1 : 1;
      order.column = index;
      sort();
    });
    headings[index].append(button);
  });
  sort();
  return made;
}
