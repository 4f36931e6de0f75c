import "@fontsource-variable/inter/wght.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/pages.css";
import "./styles/billing.css";
import "./styles/chart.css";
import "./styles/chat.css";
import "./styles/prose.css";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { signInFromLink } from "./auth/viewer";
import { applyTheme } from "./shell/theme";

applyTheme();
addEventListener("hashchange", () => location.reload());
await signInFromLink();
createRoot(document.getElementById("app") as HTMLElement).render(<App />);
