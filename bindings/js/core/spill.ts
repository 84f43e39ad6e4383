// Moves tensors out of the wasm heap, into memory that the garbage collector can see, and back.
import { DESCRIPTOR_WORDS } from "#boundary";
import { handleList, writeList } from "./area.js";
import { type Parked, rootScope, type Scope, type Slot } from "./slot.js";
import { checked, core, numberFrom } from "./wasm.js";

/** The storages in the heap that parked tensors have a claim on, by `storageId`. */
const claimed = new Map<number, Claim>();

function wordsAt(address: number, count: number): number[] {
  const heap = core.HEAP32;
  const words = new Array<number>(count);
  for (let i = 0; i < count; i++) words[i] = heap[(address >>> 2) + i];
  return words;
}

/** Bytes outside the heap. */
type Contents = number[] | Uint8Array;

/** Up to this size, a plain array is made and collected sooner than an `ArrayBuffer`. */
const MOST_BYTES_IN_ARRAY = 1024;

function copyOut(address: number, bytes: number): Contents {
  if (bytes <= MOST_BYTES_IN_ARRAY) return wordsAt(address, Math.ceil(bytes / 4));
  // Unlike `slice`, the constructor does not clear the memory first.
  return new Uint8Array(core.HEAPU8.subarray(address, address + bytes));
}

/** It may write up to three bytes more, into the padding that every block has. */
function copyIn(holder: number, contents: Contents): void {
  const address = core.contentsAddress(holder);
  if (Array.isArray(contents)) core.HEAP32.set(contents, address / 4);
  else core.HEAPU8.set(contents, address);
}

/**
 * One storage, as parked tensors see it. While anything in the heap still uses the storage, it is held
 * there, so views never copy. After that only these tensors hold its bytes. A deferred storage leaves as the
 * few bytes that say how to work it out, with claims on its inputs.
 */
export class Claim {
  private holder = 0;
  private id = 0;
  private contents: Contents | undefined;
  private bytes = 0;
  /** While a deferred storage is out of the heap: its inputs. Each counts it once for each of its scopes. */
  private inputs: Claim[] = [];
  /** A restore allocates, which may spill others, but must not spill the storages that it is about to use. */
  pins = 0;
  /** Parked tensors by scope, since a closing scope cannot reach them to say that they are gone. */
  private readonly counts = new Map<Scope, number>();

  hold(holder: number): this {
    this.holder = holder;
    this.id = core.storageId(holder);
    claimed.set(this.id, this);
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
    const before = this.counts.get(scope) ?? 0;
    const count = before + change;
    if (count > 0) {
      this.counts.set(scope, count);
      this.tell(scope);
    } else {
      this.counts.delete(scope);
      scope.claims?.delete(this);
    }
    if (before > 0 !== count > 0) this.countInputs([scope], change);
  }

  private countInputs(scopes: Iterable<Scope>, change: number): void {
    for (const scope of scopes) for (const input of this.inputs) input.count(scope, change);
    if (change < 0) for (const input of this.inputs) input.dropIfUnwanted();
  }

  private get isWanted(): boolean {
    for (const scope of this.counts.keys()) if (scope.isClosed) this.counts.delete(scope);
    return this.counts.size > 0;
  }

  private release(): void {
    for (const scope of this.counts.keys()) scope.claims?.delete(this);
    claimed.delete(this.id);
    core.release(this.holder);
    this.holder = 0;
  }

  dropIfUnwanted(): void {
    if (this.holder !== 0 && !this.isWanted) this.release();
  }

  /** Nothing may be evaluated in the middle of an op, which is when the allocator asks for room. */
  spillIfUnused(mayEvaluate: boolean): void {
    this.dropIfUnwanted();
    const { holder } = this;
    if (holder === 0 || this.pins > 0 || core.storageOwners(holder) > 1) return;
    if (mayEvaluate) core.evaluateIfSmaller(holder);
    const inputs = Array.from({ length: core.pendingInputCount(holder) }, (_, index) => {
      const input = checked(core.holdPendingInput(holder, index));
      const earlier = claimed.get(core.storageId(input));
      if (earlier) core.release(input);
      return earlier ?? new Claim().hold(input);
    });
    this.bytes = core.contentsBytes(holder);
    this.contents = copyOut(core.contentsAddress(holder), this.bytes);
    this.inputs = inputs;
    this.countInputs(this.counts.keys(), 1);
    this.release();
    for (const input of inputs) input.spillIfUnused(mayEvaluate);
  }

  /** A handle on the storage in the heap. The caller pins it. */
  resident(): number {
    const { bytes, contents, inputs } = this;
    if (!contents) return this.holder;
    for (const input of inputs) input.pins++;
    try {
      const holders = inputs.map((input) => input.resident());
      this.hold(checked(inputs.length > 0 ? core.newDeferredStorage(handleList(holders)) : core.newStorage(bytes)));
    } finally {
      for (const input of inputs) input.pins--;
    }
    copyIn(this.holder, contents);
    this.contents = undefined;
    this.countInputs(this.counts.keys(), -1);
    this.inputs = [];
    return this.holder;
  }
}

class ParkedTensor implements Parked {
  constructor(
    private readonly claim: Claim,
    readonly descriptor: number[],
    private readonly historyTicket: number,
  ) {}

  restore(scope: Scope): number {
    this.claim.pins++;
    try {
      const handle = checked(core.unpark(this.claim.resident(), writeList(this.descriptor), this.historyTicket));
      this.move(scope);
      return handle;
    } finally {
      this.claim.pins--;
    }
  }

  move(from: Scope, to?: Scope): void {
    if (to) this.claim.count(to, 1);
    this.claim.count(from, -1);
    this.claim.dropIfUnwanted();
  }
}

/** The descriptor of a tensor in the heap. */
export const descriptorOf = ({ handle }: Slot): number[] => wordsAt(core.descriptorAddress(handle), DESCRIPTOR_WORDS);

/** A tensor that had its storage to itself, as most garbage does. It needs no claim. */
class UnsharedTensor implements Parked {
  readonly descriptor: number[];
  private readonly contents: Contents;

  constructor(
    slot: Slot,
    private readonly bytes: number,
  ) {
    this.descriptor = descriptorOf(slot);
    this.contents = copyOut(core.contentsAddress(slot.handle), bytes);
  }

  restore(): number {
    const holder = checked(core.newStorage(this.bytes));
    try {
      copyIn(holder, this.contents);
      return checked(core.unpark(holder, writeList(this.descriptor), 0));
    } finally {
      core.release(holder);
    }
  }

  move(): void {}
}

/** Takes a tensor's handle away. A shared storage follows at the next `spillUnused`. Gives the claim, if it is new. */
export function park(slot: Slot): Claim | undefined {
  const { handle } = slot;
  const bytes = core.bytesIfUnshared(handle);
  if (bytes > 0) {
    slot.parked = new UnsharedTensor(slot, bytes);
    slot.leave();
    return undefined;
  }
  const historyTicket = numberFrom(core.parkHistory(handle));
  const earlier = claimed.get(core.storageId(handle));
  const claim = earlier ?? new Claim().hold(checked(core.holdStorage(handle)));
  claim.count(slot.scope, 1);
  slot.parked = new ParkedTensor(claim, descriptorOf(slot), historyTicket);
  slot.leave();
  return earlier ? undefined : claim;
}

export function spillUnused(mayEvaluate: boolean): void {
  for (const claim of claimed.values()) claim.spillIfUnused(mayEvaluate);
}
