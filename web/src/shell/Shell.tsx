import { Menu } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { useLocation } from "wouter";
import { IconButton } from "../ui/actions";
import { Brand, Sidebar } from "./Sidebar";

/** The sidebar is a popover, which the styles pin open on a wide screen. */
export function Shell({ children }: { children: ReactNode }): ReactNode {
  const [location] = useLocation();
  const sidebar = useRef<HTMLElement>(null);
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!location) return;
    sidebar.current?.togglePopover(false);
    main.current?.scrollTo(0, 0);
  }, [location]);
  return (
    <div className="shell">
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header className="top-bar">
        <IconButton label="Menu" popoverTarget="sidebar">
          <Menu />
        </IconButton>
        <Brand />
      </header>
      <aside id="sidebar" ref={sidebar} popover="auto">
        <Sidebar />
      </aside>
      <main ref={main} tabIndex={-1}>
        {children}
      </main>
    </div>
  );
}
