import { Image } from "lucide-react";
import MarkdownIt, { type Token } from "markdown-it";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { CopyButton } from "../ui/actions";

// Tokens become elements, never HTML, and raw HTML in the source stays text.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);
// "notes.md" is a file, not a site in Moldova.
parser.linkify.set({ fuzzyLink: false });

/** Elements nested deeper than this are flattened, since a browser draws nesting by recursion. */
const DEEPEST = 40;

/** A model's text. It cannot run script, and it loads nothing until the reader follows a link. */
export const Markdown = memo(({ text }: { text: string }): ReactNode => {
  const blocks: Token[][] = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1)?.push(token);
  }
  return (
    <div className="prose" dir="auto">
      {[...blocks.entries()].map(([place, tokens]) => (
        <Block key={place} tokens={tokens} />
      ))}
    </div>
  );
});

/** While text streams in, only the blocks that changed are drawn again. */
const Block = memo(
  ({ tokens }: { tokens: Token[] }): ReactNode => render(tokens),
  (before, after) => same(before.tokens, after.tokens),
);

function same(before: Token[] | null, after: Token[] | null): boolean {
  if (!before || !after) return before === after;
  return (
    before.length === after.length &&
    before.every(({ tag, content, hidden, info, attrs, children }, index) => {
      const other = after[index] as Token;
      const alike = tag === other.tag && content === other.content && hidden === other.hidden && info === other.info;
      return alike && String(attrs) === String(other.attrs) && same(children, other.children);
    })
  );
}

function render(tokens: Token[]): ReactNode {
  const root: ReactNode[] = [];
  const open: { token: Token; children: ReactNode[] }[] = [];
  const siblings = (): ReactNode[] => open[Math.min(open.length, DEEPEST) - 1]?.children ?? root;
  for (const token of tokens) {
    if (token.nesting > 0) open.push({ token, children: [] });
    else if (token.nesting === 0) siblings().push(leaf(token, siblings().length));
    else {
      const closed = open.pop();
      if (closed && open.length < DEEPEST) siblings().push(branch(closed.token, closed.children, siblings().length));
    }
  }
  return root;
}

function branch(token: Token, children: ReactNode[], key: number): ReactNode {
  if (token.hidden) return <Fragment key={key}>{children}</Fragment>;
  if (token.tag === "a") return link(String(token.attrGet("href")), children, key);
  const start = token.attrGet("start") ?? undefined;
  // A table cell's only style is "text-align:SIDE".
  const className = token.attrGet("style")?.toString().split(":")[1];
  return createElement(token.tag, { key, start, className }, children);
}

function leaf(token: Token, key: number): ReactNode {
  switch (token.type) {
    case "inline":
      return <Fragment key={key}>{render(token.children ?? [])}</Fragment>;
    case "softbreak":
    case "hardbreak":
    case "hr":
      return createElement(token.tag, { key });
    case "code_inline":
      return <code key={key}>{token.content}</code>;
    case "fence":
    case "code_block":
      return (
        <div key={key} className="code">
          <header>
            <span>{token.info}</span>
            <CopyButton text={token.content} />
          </header>
          <pre>{token.content}</pre>
        </div>
      );
    case "image":
      return link(String(token.attrGet("src")), [<Image key="icon" />, token.content || "Image"], key);
    default:
      return token.content;
  }
}

function link(href: string, children: ReactNode, key: number): ReactNode {
  return (
    <a key={key} href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
