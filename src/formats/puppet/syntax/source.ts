import type { Position } from '../../../model/errors.ts';

/** A manifest, template or other text, which can turn an offset into a line and a column. */
export class Source {
  readonly file: string;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(file: string, text: string) {
    this.file = file;
    this.text = text;
  }

  positionAt(offset: number): Position {
    this.#lineStarts ??= lineStarts(this.text);
    const starts = this.#lineStarts;
    let low = 0;
    for (let high = starts.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { file: this.file, line: low + 1, column: offset - (starts[low] as number) + 1 };
  }
}

function lineStarts(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
  return starts;
}

export interface Place {
  source: Source;
  offset: number;
}

export function positionOf({ source, offset }: Place): Position {
  return source.positionAt(offset);
}

/** `site.pp:12`, for a message that names a second place. */
export function describePlace(at: Place): string {
  const { file, line } = positionOf(at);
  return `${file}:${line}`;
}

/** An inline template is named for the place of its call. */
export function inlineSource(caller: string, at: Place | undefined, text: string): Source {
  return new Source(at ? `${caller} at ${describePlace(at)}` : caller, text);
}
