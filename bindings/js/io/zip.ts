// The members of a zip archive, each as a stream. unzipit reads the central directory, and fflate inflates.
import crc32 from "crc-32";
import { Inflate } from "fflate";
import { unzipRaw } from "unzipit";
import { type NextChunk, Reader, viewOf } from "./reader.js";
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
import { type Seekable, seekable } from "./seekable.js";
import type { Stream } from "./source.js";

/** Deflate expands at most 1,032 times, so this bounds what one step holds. */
const STEP_BYTES = 4096;
const [STORED, DEFLATED] = [0, 8];
const [LOCAL_HEADER_BYTES, MOST_DESCRIPTOR_BYTES, END_RECORD_BYTES, MOST_COMMENT_BYTES] = [30, 24, 22, 0xffff];

/** An entry of the central directory, which unzipit keeps in a field that its types do not show. */
interface Member {
  name: string;
  nameBytes: Uint8Array;
  compressionMethod: number;
  compressedSize: number;
  uncompressedSize: number;
  crc32: number;
  relativeOffsetOfLocalHeader: number;
}

const damaged = (detail: string): never => malformed(`the zip archive is damaged: ${detail}`);

/** Where the archive ends. unzipit would refuse what follows, such as the zeros that pad a pipe's last block. */
async function endOf({ size, readAt }: Seekable): Promise<number> {
  const start = Math.max(size - END_RECORD_BYTES - MOST_COMMENT_BYTES, 0);
  const tail = await readAt(start, size - start);
  const record = new TextDecoder("latin1").decode(tail).lastIndexOf("PK\x05\x06", tail.length - END_RECORD_BYTES);
  if (record < 0 || tail.length < END_RECORD_BYTES) malformed("the zip archive is truncated: its directory is missing");
  return start + record + END_RECORD_BYTES + viewOf(tail).getUint16(record + END_RECORD_BYTES - 2, true);
}

/** In the order of their data. */
async function membersOf(archive: Seekable): Promise<Member[]> {
  const end = await endOf(archive);
  if (end > archive.size) malformed("the zip archive is truncated within its comment");
  async function read(offset: number, count: number) {
    if (offset < 0 || offset + count > end) throw new Error("its directory lies outside it");
    checkHeaderSize(count);
    return (await archive.readAt(offset, count)) as Uint8Array<ArrayBuffer>;
  }
  const { entries } = await unzipRaw({ getLength: async () => end, read }).catch((error) => damaged(messageOf(error)));
  checkTensorCount(entries.length);
  const locked = entries.find(({ encrypted }) => encrypted);
  if (locked) malformed(`${quote(locked.name)} is encrypted; unpack the archive first`);
  return entries
    .map((entry) => (entry as unknown as { _rawEntry: Member })._rawEntry)
    .sort((a, b) => a.relativeOffsetOfLocalHeader - b.relativeOffsetOfLocalHeader);
}

/** Moves to a member's data. Only the directory's sizes count, since a writer to a pipe leaves these out. */
async function skipLocalHeader(reader: Reader, member: Member, what: string): Promise<void> {
  if (member.relativeOffsetOfLocalHeader < reader.position) damaged(`${what} overlaps another member`);
  await reader.pour(member.relativeOffsetOfLocalHeader - reader.position, what);
  const header = viewOf(await reader.read(LOCAL_HEADER_BYTES, what));
  const [nameBytes, extraBytes] = [header.getUint16(26, true), header.getUint16(28, true)];
  if ((await reader.read(nameBytes, what)).join() !== member.nameBytes.join())
    damaged(`${what} is not where the directory puts it`);
  await reader.pour(extraBytes, what);
  reader.expect(member.compressedSize, what);
}

/** The content of the member at which `reader` stands. Its end comes only if the checksum is right. */
function contentOf(reader: Reader, member: Member, what: string): NextChunk {
  const { compressionMethod: method } = member;
  if (method !== STORED && method !== DEFLATED)
    malformed(`${what} is compressed by method ${method}, and only deflate is supported`);
  const end = reader.position + member.compressedSize;
  const ready: Uint8Array[] = [];
  const inflater = method === DEFLATED ? new Inflate((chunk) => ready.push(chunk)) : undefined;
  let checksum = 0;
  let size = 0;
  return async () => {
    while (ready.length === 0 && reader.position < end) {
      await reader.fill(1, what);
      const piece = reader.take(Math.min(end - reader.position, reader.buffered, inflater ? STEP_BYTES : Infinity));
      try {
        // fflate keeps what it has not finished with, and the reader's buffer is reused.
        if (inflater) inflater.push(new Uint8Array(piece), reader.position === end);
        else ready.push(piece);
      } catch (error) {
        damaged(`${what} cannot be inflated: ${messageOf(error)}`);
      }
    }
    const chunk = ready.shift();
    if (chunk) {
      checksum = crc32.buf(chunk, checksum);
      size += chunk.length;
    }
    if (size > member.uncompressedSize || (!chunk && checksum >>> 0 !== member.crc32))
      damaged(`${what} does not have the directory's size and checksum`);
    return chunk;
  };
}

/** Hands each member to `read`. What that leaves unread is skipped. */
export async function forEachMember(
  source: Reader,
  stream: Stream,
  read: (name: string, content: Reader) => Promise<void>,
): Promise<void> {
  const head = await source.peek(HEAD_BYTES);
  if (!/^PK[^ -~]{2}/.test(asCharacters(head))) wrongFormat(head, "a .npz archive");
  const archive = await seekable(source, stream);
  const { reader } = archive;
  const members = await membersOf(archive);
  for (const member of members) {
    const what = quote(member.name);
    await skipLocalHeader(reader, member, what);
    const next = contentOf(reader, member, what);
    await read(member.name, new Reader(next, member.uncompressedSize));
    while (await next());
  }
  const after = asCharacters(await reader.peek(MOST_DESCRIPTOR_BYTES + 4));
  if (!after.includes(members.length > 0 ? "PK\x01\x02" : "PK\x05\x06")) damaged("its directory leaves members out");
  await reader.pour(archive.size - reader.position, "the directory");
}
