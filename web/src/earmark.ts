import { type BillingBlockEnvelope, createClient } from "@earmark/client";
import { Store } from "./ui/store";

/** The block that the billing dialog shows. */
export const currentBlock = new Store<BillingBlockEnvelope | undefined>(undefined);

export const earmark = createClient({ url: location.origin, onBillingBlock: (block) => currentBlock.set(block) });
