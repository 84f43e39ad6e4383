// Moves tensors out of the wasm heap, into memory that the garbage collector can see, and back.
import { DESCRIPTOR_WORDS } from "#boundary";
import { writeList } from "./area.js";
import type { Parked, Scope, Slot } from "./slot.js";
import { checked, core, numberFrom } from "./wasm.js";

/** The storages in the heap that parked tensors have a claim on, by address. */
const claimed = new Map<number, Claim>();

/**
 * One storage, as parked tensors see it. While anything in the heap still uses the storage, it is held
 * there, so views never copy. After that only these tensors hold its bytes.
 */
class Claim {
  private holder = 0;
  private address = 0;
  private bytes: Uint8Array | undefined;
  /** Parked tensors by scope, since a closing scope cannot reach them to say that they are gone. */
  private readonly counts = new Map<Scope, number>();

  hold(holder: number): this {
    this.holder = holder;
    this.address = core.storageAddress(holder);
    claimed.set(this.address, this);
    return this;
  }

  count(scope: Scope, change: number): void {
    const count = (this.counts.get(scope) ?? 0) + change;
    if (count > 0) this.counts.set(scope, count);
    else this.counts.delete(scope);
    scope.hasParked = true;
  }

  private get isWanted(): boolean {
    for (const scope of this.counts.keys()) if (scope.isClosed) this.counts.delete(scope);
    return this.counts.size > 0;
  }

  private letGo(): void {
    claimed.delete(this.address);
    core.release(this.holder);
    this.holder = 0;
  }

  dropIfUnwanted(): void {
    if (this.holder !== 0 && !this.isWanted) this.letGo();
  }

  spillIfUnused(): void {
    this.dropIfUnwanted();
    if (this.holder === 0 || this === restoring || core.storageOwners(this.holder) > 1) return;
    this.bytes = core.HEAPU8.slice(this.address, this.address + core.storageBytes(this.holder));
    this.letGo();
  }

  /** A handle on the storage in the heap. */
  resident(): number {
    if (this.bytes) {
      this.hold(checked(core.newStorage(this.bytes.length)));
      core.HEAPU8.set(this.bytes, this.address);
      this.bytes = undefined;
    }
    return this.holder;
  }
}

/** A restore allocates, which may spill others, but must not spill the storage that it is about to use. */
let restoring: Claim | undefined;

class ParkedTensor implements Parked {
  constructor(
    private readonly claim: Claim,
    readonly descriptor: number[],
    private readonly historyTicket: number,
  ) {}

  restore(scope: Scope): number {
    restoring = this.claim;
    try {
      const handle = checked(core.unpark(this.claim.resident(), writeList(this.descriptor), this.historyTicket));
      this.move(scope);
      return handle;
    } finally {
      restoring = undefined;
    }
  }

  move(from: Scope, to?: Scope): void {
    if (to) this.claim.count(to, 1);
    this.claim.count(from, -1);
    this.claim.dropIfUnwanted();
  }
}

/** Takes a tensor's handle away. Its storage follows at the next `spillUnused`. */
export function park(slot: Slot): void {
  const { handle } = slot;
  const historyTicket = numberFrom(core.parkHistory(handle));
  const claim = claimed.get(core.storageAddress(handle)) ?? new Claim().hold(checked(core.holdStorage(handle)));
  const start = core.descriptorAddress(handle) / 4;
  const heap = core.HEAP32;
  const descriptor = new Array<number>(DESCRIPTOR_WORDS);
  for (let i = 0; i < descriptor.length; i++) descriptor[i] = heap[start + i];
  claim.count(slot.scope, 1);
  slot.parked = new ParkedTensor(claim, descriptor, historyTicket);
  slot.leave();
}

export function spillUnused(): void {
  for (const claim of claimed.values()) claim.spillIfUnused();
}

export function dropUnwanted(): void {
  for (const claim of claimed.values()) claim.dropIfUnwanted();
}
