import { hasCode, pages } from "@earmark/client";
import { earmark } from "../earmark";
import { blankExchange, type Exchange, fromHistory } from "./exchange";

export interface History {
  exchanges: Exchange[];
  /** The agent of the latest turn. */
  agent?: string;
}

async function all<Page>(source: AsyncIterable<Page>): Promise<Page[]> {
  const collected: Page[] = [];
  for await (const page of source) collected.push(page);
  return collected;
}

/** A session's stored turns. A running one comes last, with no answer, since its stream gives all of that. */
export async function loadHistory(sessionId: string): Promise<History> {
  try {
    const request = { sessionId, pageSize: 1000 };
    const [messagePages, turnPages] = await Promise.all([
      all(pages(earmark.listMessages, request)),
      all(pages(earmark.listTurns, request)),
    ]);
    const turns = turnPages.flatMap((page) => page.turns);
    const stored = fromHistory(
      messagePages.flatMap((page) => page.messages),
      turns,
    );
    const runningId = messagePages.findLast((page) => page.runningTurnId)?.runningTurnId;
    const exchanges = stored.filter(({ turnId }) => turnId !== runningId);
    if (runningId) {
      const { message = "", attachments = [] } = stored.find(({ turnId }) => turnId === runningId) ?? {};
      exchanges.push({ ...blankExchange(runningId, "running"), message, attachments });
    }
    return { exchanges, agent: turns[0]?.agent };
  } catch (error) {
    // A session begins with its first message that runs.
    if (hasCode(error, "not_found")) return { exchanges: [] };
    throw error;
  }
}
