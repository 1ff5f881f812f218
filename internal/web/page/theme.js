// Runs before the first paint, so that a chosen theme does not flash. Without a choice the system decides.
{
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const apply = () => (root.dataset.theme = localStorage.getItem("theme") ?? systemTheme());
  system.addEventListener("change", apply);
  addEventListener("storage", apply);
  addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const chosen = root.dataset.theme === "dark" ? "light" : "dark";
    if (chosen === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", chosen);
    apply();
  });
  apply();
}
