// Moves tensors out of the wasm heap, into memory that the garbage collector can see, and back.
import { DESCRIPTOR_WORDS } from "#boundary";
import { writeList } from "./area.js";
import { type Parked, rootScope, type Scope, type Slot } from "./slot.js";
import { checked, core, numberFrom } from "./wasm.js";

/** The storages in the heap that parked tensors have a claim on, by address. */
const claimed = new Map<number, Claim>();

/**
 * One storage, as parked tensors see it. While anything in the heap still uses the storage, it is held
 * there, so views never copy. After that only these tensors hold its bytes.
 */
export class Claim {
  private holder = 0;
  private address = 0;
  private bytes: Uint8Array | undefined;
  /** Parked tensors by scope, since a closing scope cannot reach them to say that they are gone. */
  private readonly counts = new Map<Scope, number>();

  hold(holder: number): this {
    this.holder = holder;
    this.address = core.storageAddress(holder);
    claimed.set(this.address, this);
    for (const scope of this.counts.keys()) this.tell(scope);
    return this;
  }

  /** A scope knows only of claims in the heap, so that it never keeps the collector from spilled bytes. */
  private tell(scope: Scope): void {
    if (this.holder === 0 || scope === rootScope) return;
    scope.claims ??= new Set();
    scope.claims.add(this);
  }

  get isInHeap(): boolean {
    return this.holder !== 0;
  }

  count(scope: Scope, change: number): void {
    const count = (this.counts.get(scope) ?? 0) + change;
    if (count > 0) {
      this.counts.set(scope, count);
      this.tell(scope);
    } else {
      this.counts.delete(scope);
      scope.claims?.delete(this);
    }
  }

  private get isWanted(): boolean {
    for (const scope of this.counts.keys()) if (scope.isClosed) this.counts.delete(scope);
    return this.counts.size > 0;
  }

  private release(): void {
    for (const scope of this.counts.keys()) scope.claims?.delete(this);
    claimed.delete(this.address);
    core.release(this.holder);
    this.holder = 0;
  }

  dropIfUnwanted(): void {
    if (this.holder !== 0 && !this.isWanted) this.release();
  }

  spillIfUnused(): void {
    this.dropIfUnwanted();
    if (this.holder === 0 || this === restoring || core.storageOwners(this.holder) > 1) return;
    this.bytes = core.HEAPU8.slice(this.address, this.address + core.storageBytes(this.holder));
    this.release();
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

/** The descriptor of a tensor in the heap. */
export function descriptorOf({ handle }: Slot): number[] {
  const start = core.descriptorAddress(handle) / 4;
  const heap = core.HEAP32;
  const descriptor = new Array<number>(DESCRIPTOR_WORDS);
  for (let i = 0; i < descriptor.length; i++) descriptor[i] = heap[start + i];
  return descriptor;
}

/** Takes a tensor's handle away. Its storage follows at the next `spillUnused`. Gives the claim, if it is new. */
export function park(slot: Slot): Claim | undefined {
  const { handle } = slot;
  const historyTicket = numberFrom(core.parkHistory(handle));
  const earlier = claimed.get(core.storageAddress(handle));
  const claim = earlier ?? new Claim().hold(checked(core.holdStorage(handle)));
  claim.count(slot.scope, 1);
  slot.parked = new ParkedTensor(claim, descriptorOf(slot), historyTicket);
  slot.leave();
  return earlier ? undefined : claim;
}

export function spillUnused(): void {
  for (const claim of claimed.values()) claim.spillIfUnused();
}
