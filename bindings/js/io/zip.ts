// The members of a zip archive, one after another, each as a stream. fflate finds and inflates them.
import { strFromU8, Unzip, type UnzipFile, UnzipInflate, ZipPassThrough } from "fflate";
import { joined, Reader, viewOf } from "./reader.js";
import {
  asCharacters,
  checkHeaderSize,
  checkTensorCount,
  HEAD_BYTES,
  malformed,
  messageOf,
  quote,
  wrongFormat,
} from "./refusal.js";

/** Deflate expands at most 1,032 times, so this bounds what one step holds. */
const STEP_BYTES = 4096;
const [STORED, DEFLATED] = [0, 8];

const DIRECTORY_ENTRY = 0x02014b50;
const DIRECTORY_END = 0x06054b50;
const DIRECTORY_END_64 = 0x06064b50;
const [ENTRY_BYTES, END_BYTES, END_64_BYTES] = [46, 22, 76];
const UTF8_FLAG = 1 << 11;

interface Member {
  name: string;
  size: number | undefined;
  chunks: Uint8Array[];
  isComplete: boolean;
  /** Used only to take the CRC-32. */
  checksum: ZipPassThrough;
}

/** The directory's entries, from bytes that end the archive. */
function* directoryOf(tail: Uint8Array): Generator<{ name: string; crc: number }> {
  const view = viewOf(tail);
  const half = (offset: number) => view.getUint16(offset, true);
  const word = (offset: number) => view.getInt32(offset, true);
  let end = tail.length - END_BYTES;
  while (end >= 0 && word(end) !== DIRECTORY_END) end--;
  if (end < 0) malformed("the zip archive is truncated: its directory is missing");
  const isWide = end >= END_64_BYTES && word(end - END_64_BYTES) === DIRECTORY_END_64;
  if (isWide) end -= END_64_BYTES;
  for (let offset = end - word(end + (isWide ? 40 : 12)); offset !== end; ) {
    const nameStart = offset + ENTRY_BYTES;
    if (offset < 0 || nameStart > end || word(offset) !== DIRECTORY_ENTRY)
      malformed("the zip archive's directory is damaged");
    const nameEnd = nameStart + half(offset + 28);
    yield {
      name: strFromU8(tail.subarray(nameStart, nameEnd), !(half(offset + 8) & UTF8_FLAG)),
      crc: word(offset + 16),
    };
    offset = nameEnd + half(offset + 30) + half(offset + 32);
  }
}

export class Archive {
  private readonly members: Member[] = [];
  /** What has been read since the last member's data, which ends up holding the directory. */
  private tail: Uint8Array[] = [];
  private tailStart = 0;
  /** A position that is certainly before the end of the stored member under way. */
  private plainUntil = 0;
  private isAtEnd = false;
  private readonly unzip = new Unzip((file) => this.add(file));

  constructor(private readonly reader: Reader) {
    this.unzip.register(UnzipInflate);
  }

  private add(file: UnzipFile): void {
    const { name, originalSize: size, compression } = file;
    if (compression !== STORED && compression !== DEFLATED) {
      throw new Error(`${quote(name)} is compressed by method ${compression}, and only deflate is supported`);
    }
    const member: Member = { name, size, chunks: [], isComplete: false, checksum: new ZipPassThrough(name) };
    checkTensorCount(this.members.push(member));
    if (compression === STORED) this.plainUntil = this.reader.position + (file.size ?? 0) - 2 * STEP_BYTES;
    member.checksum.ondata = () => {};
    file.ondata = (error, chunk, isLast) => {
      if (error) throw error;
      member.checksum.push(chunk, isLast);
      member.chunks.push(chunk);
      member.isComplete = isLast;
      this.tail = this.tail.slice(-2);
      this.tailStart = this.reader.position;
    };
    file.start();
  }

  private async step(): Promise<void> {
    if (this.isAtEnd) malformed("the zip archive is truncated");
    const inside = this.plainUntil - this.reader.position;
    // fflate keeps what it has not finished with, so only the inside of a stored member can go without a copy.
    const bytes = inside > 0 ? await this.reader.some(inside) : new Uint8Array(await this.reader.some(STEP_BYTES));
    this.isAtEnd = bytes.length === 0;
    if (inside <= 0) this.tail.push(bytes);
    checkHeaderSize(this.reader.position - this.tailStart);
    try {
      if (!this.isAtEnd) this.unzip.push(bytes);
    } catch (error) {
      malformed(`the zip archive cannot be read: ${messageOf(error)}`);
    }
  }

  /** fflate reads neither checksums nor the directory, and so would miss damage, or a cut between members. */
  private verify(): void {
    const listed = Array.from(directoryOf(joined(this.tail)));
    const keys = new Set(listed.map(({ name, crc }) => `${crc} ${name}`));
    for (const { name, checksum } of this.members) {
      if (!keys.has(`${checksum.crc | 0} ${name}`))
        malformed(`${quote(name)} is damaged: its name or checksum is not the directory's`);
    }
    if (listed.length !== this.members.length)
      malformed("the zip archive is damaged: its directory lists other members");
  }

  /** Hands each member to `read`. What that leaves unread is skipped. */
  async forEach(read: (name: string, content: Reader) => Promise<void>): Promise<void> {
    const head = await this.reader.peek(HEAD_BYTES);
    if (!/^PK[^ -~]{2}/.test(asCharacters(head))) wrongFormat(head, "a .npz archive");
    for (let index = 0; ; index++) {
      while (index === this.members.length && !this.isAtEnd) await this.step();
      const member = this.members[index];
      if (!member) return this.verify();
      const next = async () => {
        while (member.chunks.length === 0 && !member.isComplete) await this.step();
        return member.chunks.shift();
      };
      await read(member.name, new Reader(next, member.size));
      while (await next());
    }
  }
}
