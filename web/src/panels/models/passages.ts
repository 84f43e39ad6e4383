// Cuts a text into pieces that the model reads whole.

export interface Passage {
  text: string;
  line: number;
}

/** The model takes 256 tokens, and a token is at least a character. */
const MOST_CHARACTERS = 250;

/** As many whole words as fit, or else a part of one word. */
const PIECE = new RegExp(`\\S.{0,${MOST_CHARACTERS - 1}}(?=\\s|$)|\\S{1,${MOST_CHARACTERS}}`, "gsu");

const piecesOf = (line: string): string[] =>
  (line.length > MOST_CHARACTERS ? line.split(/(?<=[.!?…]["”')]?)\s+/) : [line]).flatMap(
    (sentence) => sentence.trim().match(PIECE) ?? [],
  );

/** Each line; or of a long line, each sentence. */
export const passagesOf = (text: string): Passage[] =>
  text.split(/\r\n?|\n/).flatMap((line, index) => piecesOf(line).map((piece) => ({ text: piece, line: index + 1 })));

/** The model knows the letters of some other scripts, but none of their words. */
export function isMostlyLatin(text: string): boolean {
  const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
  return 2 * count(/[\p{Script=Latin}\d]/gu) > count(/[\p{L}\p{N}\p{So}]/gu);
}
