// The checked build's hooks.
import "../support/lib.js";

export const core = globalThis.smolderCheckedCore;

/** Everything that the core has allocated. */
export const allocatedBytes = () => core.HEAPU32[core.memoryUseAddress() / 4];
