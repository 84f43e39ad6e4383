// The state behind one Tensor object, and the list of those that are in the heap.
import { core } from "./wasm.js";

/** A running or finished `scope` call. */
export class Scope {
  isClosed = false;
  /** A rule that was recorded in it may use its tensors in the backward pass, so it hands them on. */
  isNeededLater = false;
  /** The scope that it handed its tensors to. Those that were parked still name this one. */
  heir: Scope | undefined = undefined;
  /** Its tensors that the program may hold where no search can tell. It parks them instead of freeing them. */
  shared: Set<Slot> | undefined = undefined;
  /** The storages that its parked tensors hold in the heap. */
  claims: Set<{ dropIfUnwanted(): void }> | undefined = undefined;

  /** `name` is the call that opened it. Slots that joined the list later have serials from `firstSerial` up. */
  constructor(
    readonly name: string,
    readonly firstSerial: number,
  ) {}
}

/** The scope of tensors that were made outside any, or kept. */
export const rootScope = new Scope("", 0);

export const residents = {
  newest: undefined as Slot | undefined,
  count: 0,
  nextSerial: 0,
  scope: rootScope,
};

/** A tensor that is out of the heap: core/spill.ts. */
export interface Parked {
  /** Puts it back, and gives its new handle. */
  restore(scope: Scope): number;
  /** Tells its storage that the tensor has gone to another scope, or with none, that it is gone. */
  move(from: Scope, to?: Scope): void;
  descriptor: ArrayLike<number>;
}

/** Resident with a handle, parked, or with neither, disposed. */
export class Slot {
  handle = 0;
  parked: Parked | undefined = undefined;
  scope = residents.scope;
  /** The last public call that used it. */
  lastCall = 0;
  /** An op has given it a new value in place. */
  isUpdated = false;
  /** See core/residency.ts. */
  lastEpoch = 0;
  patience = 0;
  serial = 0;
  older: Slot | undefined = undefined;
  newer: Slot | undefined = undefined;

  enter(handle: number): void {
    this.handle = handle;
    this.serial = residents.nextSerial++;
    this.older = residents.newest;
    if (this.older) this.older.newer = this;
    residents.newest = this;
    residents.count++;
  }

  /** Gives up the handle. The list held the only reference that the collector cannot drop. */
  leave(): void {
    const { older, newer } = this;
    if (older) older.newer = newer;
    if (newer) newer.older = older;
    else residents.newest = older;
    this.older = this.newer = undefined;
    residents.count--;
    core.release(this.handle);
    this.handle = 0;
  }

  get isDisposed(): boolean {
    return this.handle === 0 && (!this.parked || this.scope.isClosed);
  }

  moveTo(scope: Scope): void {
    this.parked?.move(this.scope, scope);
    this.scope = scope;
  }

  dispose(): void {
    if (this.handle !== 0) this.leave();
    this.parked?.move(this.scope);
    this.parked = undefined;
    this.scope = rootScope;
  }

  /** The scope whose end decides what becomes of it. */
  get owner(): Scope {
    let { scope } = this;
    while (scope.heir) scope = scope.heir;
    return scope;
  }

  /** Tells its scope that the program may hold it for longer. */
  share(): void {
    const { owner } = this;
    if (owner === rootScope) return;
    owner.shared ??= new Set();
    owner.shared.add(this);
  }

  /** The word of its descriptor that has the byte at `offset`. */
  word(offset: number): number {
    const index = offset >> 2;
    return this.parked ? this.parked.descriptor[index] : core.HEAP32[core.descriptorAddress(this.handle) / 4 + index];
  }

  /** A signed byte of its descriptor. */
  byte(offset: number): number {
    return (this.word(offset) << (24 - 8 * (offset & 3))) >> 24;
  }
}
