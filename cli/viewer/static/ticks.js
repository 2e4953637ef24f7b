// Remembers the runs that are ticked for comparison, from one page of the list to another.

const ticked = () => JSON.parse(sessionStorage.getItem("ticked") ?? "[]");

function show() {
  const form = document.querySelector("#runs");
  if (!form) return;
  const ids = ticked();
  for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = ids.includes(box.value);
  form.querySelector("output").value = ids.length ? `Ticked: ${ids.join(" and ")}` : "";
  form.querySelector("[type=reset]").hidden = ids.length === 0;
  form.querySelector("[type=submit]").disabled = ids.length !== 2;
}

function keep(ids) {
  sessionStorage.setItem("ticked", JSON.stringify(ids.slice(-2)));
  show();
}

function onRuns(type, handle) {
  document.addEventListener(type, (event) => event.target.closest("#runs") && handle(event));
}

onRuns("change", ({ target }) => {
  const others = ticked().filter((id) => id !== target.value);
  keep(target.checked ? [...others, target.value] : others);
});
onRuns("reset", () => keep([]));
onRuns("submit", (event) => {
  event.preventDefault();
  const query = new URLSearchParams(ticked().map((id) => ["id", id]));
  keep([]);
  location.assign(`compare?${query}`);
});
document.addEventListener("updated", show);
window.addEventListener("pageshow", show);
show();
