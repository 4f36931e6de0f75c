/** The system's theme holds until the user picks one. */
export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if ((localStorage.getItem("theme") ?? system) === system)
    localStorage.setItem("theme", system === "dark" ? "light" : "dark");
  else localStorage.removeItem("theme");
  applyTheme();
}
