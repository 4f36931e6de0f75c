import { ArrowDown } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { IconButton } from "../ui/actions";

const NEAR_END_PIXELS = 40;

/** Follows the end of its content until the reader scrolls up, and again with each new turn. */
export function Transcript({ lastTurnId, children }: { lastTurnId?: string; children: ReactNode }): ReactNode {
  const viewport = useRef<HTMLDivElement>(null);
  const position = useRef(0);
  const [leftAt, setLeftAt] = useState<string>();
  const following = leftAt === undefined || leftAt !== lastTurnId;

  useLayoutEffect(() => {
    const element = viewport.current;
    if (!following || !element) return;
    const observer = new ResizeObserver(() => {
      element.scrollTo(0, element.scrollHeight);
      position.current = element.scrollTop;
    });
    for (const target of [element, ...element.children]) observer.observe(target);
    return () => observer.disconnect();
  }, [following]);

  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    const below = scrollHeight - scrollTop - clientHeight;
    // At once, or the observer would pull the reader back in this same frame.
    if (scrollTop < position.current && below > 2) flushSync(() => setLeftAt(lastTurnId));
    else if (below < NEAR_END_PIXELS) setLeftAt(undefined);
    position.current = scrollTop;
  };

  return (
    <div className="transcript">
      <div
        ref={viewport}
        className="viewport"
        style={{ overflowAnchor: following ? "none" : "auto" }}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <div role="log" aria-label="Conversation">
          {children}
        </div>
      </div>
      {!following && (
        <IconButton label="Go to the latest message" className="to-end" onClick={() => setLeftAt(undefined)}>
          <ArrowDown />
        </IconButton>
      )}
    </div>
  );
}
