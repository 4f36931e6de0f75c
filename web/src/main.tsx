import "./styles/index.css";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { signInFromLink } from "./auth/viewer";
import { applyTheme } from "./shell/theme";

applyTheme();
addEventListener("hashchange", () => location.reload());
await signInFromLink();
createRoot(document.getElementById("app") as HTMLElement).render(<App />);
