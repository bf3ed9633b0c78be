// Runs the YAML parser, and turns its errors into advice.
import { type Event, parseEvents, YAMLException } from 'js-yaml';
import { MAX_DEPTH } from '../common/limits.ts';
import type { Problems } from '../problems/problems.ts';
import type { Origin } from './node.ts';

export const TEMPLATE_ADVICE = 'put quotes around a value that starts with a template, as in "{{ inputs.name }}"';
export const NO_BREAK_SPACE = 'this is a no-break space, as copied from a web page; replace each with a plain space';
export const TOO_DEEP = `nested deeper than the limit of ${MAX_DEPTH} levels`;

const PADDING = ' '.repeat(64);
/** How much text may be parsed in all, since each line that is padded costs another pass. */
const MAX_REPARSED = 16 << 20;

export interface Events {
  events: Event[];
  /** The text that the events' offsets refer to. */
  source: string;
  /** Maps an offset in `source` to the offset in the file. */
  locate(offset: number): number;
}

function lineAt(text: string, offset: number): { start: number; line: string } {
  const start = offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
  return { start, line: /^.*/.exec(text.slice(start))?.[0] ?? '' };
}

function isOutdented({ reason }: YAMLException): boolean {
  return reason === 'deficient indentation';
}

function explain(error: YAMLException, text: string): { offset: number; message: string } {
  const offset = Math.min(error.mark?.position ?? 0, text.length);
  const { start, line } = lineAt(text, offset);
  if (error.reason.includes('maxDepth')) return { offset, message: TOO_DEEP };
  if (/^ *\t/.test(line))
    return { offset: start + line.indexOf('\t'), message: 'a tab cannot indent YAML; use spaces' };
  if (line.startsWith('```') || text.startsWith('```')) {
    return {
      offset: text.indexOf('```'),
      message: 'this is a Markdown fence, not YAML; remove the lines of backticks',
    };
  }
  // The parser fails a line or so after a no-break space, so earlier lines are searched too.
  const space = text.slice(0, start + line.length).search(/(?<=^|: ?| {2})\u00a0/m);
  if (space >= 0) return { offset: space, message: NO_BREAK_SPACE };
  if (isOutdented(error)) {
    return {
      offset,
      message: 'a bracket or quote from an earlier line is still open here; close it, or indent this line',
    };
  }
  let advice = 'check the indentation, quotes and brackets up to here';
  if (/(:|^\s*-) +\{[{%]/.test(line)) advice = TEMPLATE_ADVICE;
  else if (/: +[^\s"'[{].*: /.test(line.slice(0, 500))) advice = 'put quotes around a value that holds ": "';
  return { offset, message: `cannot read the YAML: ${error.reason}; ${advice}` };
}

/**
 * Parses a file into events. YAML requires every line inside brackets or quotes to be indented past their key. Most
 * parsers, Juju's among them, do not, and people put a closing bracket under its key. Spaces mean nothing there, so
 * such a line is padded and the file parsed again.
 */
export function readEvents(origin: Origin, problems: Problems): Events {
  const pads: number[] = [];
  const locate = (offset: number): number =>
    pads.reduce((moved, pad) => (pad < offset ? moved - PADDING.length : moved), offset);
  let source = origin.text;
  let first: YAMLException | undefined;
  for (;;) {
    try {
      return { events: parseEvents(source, { maxDepth: MAX_DEPTH }), source, locate };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      first ??= error;
      const position = error.mark?.position ?? source.length;
      const { start, line } = lineAt(source, position);
      const canPad = isOutdented(error) && position === start + line.search(/\S/) && line.trim() !== '';
      if (!canPad || pads.length * source.length > MAX_REPARSED) {
        // If only closing brackets were padded, the latest error is the real one. Otherwise the first error is
        // reported.
        const isFirst = pads.length === 0 || pads.some((pad) => !/^\s*[\]}]/.test(lineAt(source, pad).line));
        const { offset, message } = explain(isFirst ? first : error, isFirst ? origin.text : source);
        return problems.stop({ origin, offset: isFirst ? offset : locate(offset) }, message);
      }
      pads.push(start);
      source = source.slice(0, start) + PADDING + source.slice(start);
    }
  }
}
