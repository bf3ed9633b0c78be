// Carries the mark of a secret through what Liquid writes, and through the tags that would drop it.
import type { CaptureTag, Context, CycleTag, EchoTag, Emitter, ForTag, Liquid, TablerowTag, Template } from 'liquidjs';
import { MIN_SECRET_LENGTH } from '../../../model/util/mask.ts';
import { same } from '../../../model/value.ts';
import { liquidjs } from '../library.ts';
import { isTainted, leavesOf, secretForms, Tainted, taint, untaint } from './value.ts';

/** Carries a value to the emitter with its marks, since Liquid would unwrap a Drop on the way. */
export class Printed {
  readonly value: unknown;

  constructor(value: unknown) {
    this.value = value;
  }
}

/** Pieces of a secret that are written within this many characters of each other may be joined into one form. */
const MAX_GAP = 32;

class TaintEmitter implements Emitter {
  buffer = '';
  readonly #forms: string[] = [];
  /**
   * Runs of secret text that stand close together. A loop may write a secret in pieces that are each too short to be
   * masked.
   */
  readonly #runs: { start: number; end: number; hasShortPiece: boolean }[] = [];

  get result(): unknown {
    const joined = this.#runs.filter((run) => run.hasShortPiece).map(({ start, end }) => this.buffer.slice(start, end));
    return taint(this.buffer, [...this.#forms, ...joined]);
  }

  write(written: unknown): void {
    for (const leaf of leavesOf(written instanceof Printed ? written.value : written, false)) {
      const text = String(liquidjs().toValue(leaf) ?? '');
      this.buffer += text;
      if (isTainted(leaf)) this.#note(text, Tainted.formsOf(leaf));
    }
  }

  #note(text: string, forms: string[]): void {
    this.#forms.push(...forms);
    if (!forms.includes(text)) return;
    const end = this.buffer.length;
    const start = end - text.length;
    const isShort = text.length < MIN_SECRET_LENGTH;
    const run = this.#runs.at(-1);
    if (run && start - run.end <= MAX_GAP) Object.assign(run, { end, hasShortPiece: run.hasShortPiece || isShort });
    else this.#runs.push({ start, end, hasShortPiece: isShort });
  }
}

/** Renders to text, which is marked if a secret was written into it. */
export function renderText(liquid: Liquid, templates: Template[], context: Context): unknown {
  const emitter = new TaintEmitter();
  liquidjs().toValueSync(liquid.renderer.renderTemplates(templates, context, emitter));
  return emitter.result;
}

/**
 * Finds the marked form of a printed value among a tag's arguments, since `echo` and `cycle` unwrap what they print.
 */
function withMarks(printed: unknown, tag: EchoTag | CycleTag, context: Context): unknown {
  if (!(printed instanceof Printed)) return printed;
  const { evalToken, toValueSync, Value } = liquidjs();
  for (const argument of tag.arguments()) {
    const value = toValueSync(
      argument instanceof Value ? argument.value(context, true) : evalToken(argument, context, true),
    );
    if (secretForms(value).length > 0 && same(untaint(value), printed.value)) return new Printed(value);
  }
  return printed;
}

/**
 * Returns a copy of a loop tag that loops over a one-item list of its marked text. Liquid's own loop would unwrap the
 * text.
 */
function withMarkedCollection<Loop extends ForTag | TablerowTag>(tag: Loop, context: Context): Loop {
  const { evalToken, toValueSync } = liquidjs();
  const collection = toValueSync(evalToken(tag.collection, context));
  if (!isTainted(collection) || typeof collection.valueOf() !== 'string') return tag;
  const literal = Object.create(tag.collection, { content: { value: [collection] } });
  return Object.create(tag, { collection: { value: literal } });
}

export function trackTags(liquid: Liquid): void {
  const { CaptureTag, CycleTag, EchoTag, ForTag, TablerowTag } = liquidjs();

  class Capture extends CaptureTag {
    // biome-ignore lint/correctness/useYield: the tag that it extends is a generator.
    override *render(context: Context): ReturnType<CaptureTag['render']> {
      Object.assign(context.bottom(), { [this.variable]: renderText(this.liquid, this.templates, context) });
    }
  }

  class Echo extends EchoTag {
    override render(context: Context, emitter: Emitter): ReturnType<EchoTag['render']> {
      return super.render(context, {
        buffer: '',
        write: (printed) => emitter.write(withMarks(printed, this, context)),
      });
    }
  }

  class Cycle extends CycleTag {
    override *render(context: Context, emitter: Emitter): ReturnType<CycleTag['render']> {
      return withMarks(yield* super.render(context, emitter), this, context);
    }
  }

  class For extends ForTag {
    override render(context: Context, emitter: Emitter): ReturnType<ForTag['render']> {
      return super.render.call(withMarkedCollection(this, context), context, emitter);
    }
  }

  class Tablerow extends TablerowTag {
    override render(context: Context, emitter: Emitter): ReturnType<TablerowTag['render']> {
      return super.render.call(withMarkedCollection(this, context), context, emitter);
    }
  }

  const tags = { capture: Capture, echo: Echo, cycle: Cycle, for: For, tablerow: Tablerow };
  for (const [name, tag] of Object.entries(tags)) liquid.registerTag(name, tag);
}
