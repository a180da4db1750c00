// Copy and Download buttons, for the parts that hand something to the user.

const FEEDBACK_MS = 1500;

/** Make each button with `data-copy` copy that text. It is JSON, as HTML would alter line ends. */
export function enableCopying(section) {
  for (const button of section.querySelectorAll("[data-copy]")) {
    const label = button.textContent;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(JSON.parse(button.dataset.copy));
        button.textContent = "Copied";
      } catch {
        button.textContent = "Not allowed to copy";
      }
      setTimeout(() => (button.textContent = label), FEEDBACK_MS);
    });
  }
}

/** Save what the server sends as a file. A refusal is thrown as {error}, and saves nothing. */
export async function download(path, params = {}) {
  let response;
  try {
    response = await fetch(`${path}?${new URLSearchParams(params)}`);
  } catch {
    throw { error: "The workbench has stopped, so nothing was downloaded." };
  }
  if (!response.ok) {
    throw await response.json().catch(() => ({ error: "The workbench could not write this file." }));
  }
  const name = response.headers.get("Content-Disposition").match(/filename="?([^";]+)/)[1];
  saveAs(name, await response.blob());
}

export function saveAs(name, blob) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
