// Builds shell scripts. Brooklyn pastes values into a script. Here a value goes into a variable, which the script
// reads.
import type { Problems } from '../../problems/problems.ts';
import type { Place } from '../../yaml/node.ts';
import { unusedName, variableName } from '../names.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, refuse } from '../refusal.ts';
import { type Hole, type Lazy, nativeOf, type Part, partsOf, type Result } from '../values/results.ts';

type Quoting = 'none' | 'single' | 'double' | 'document' | 'literal document';

const TOKEN = /\\.|(?<![^\s;])#[^\n]*|<<<|<<-?[ \t]*(\\?)(["']?)([A-Za-z_][\w-]*)\2|\$\(|["'()\n]/gs;

/** The quoting that is in force at the end of the start of a script. */
function quotingAfter(script: string): Quoting {
  const open: string[] = [];
  let documents: { end: string; isLiteral: boolean }[] = [];
  const tokens = new RegExp(TOKEN);
  for (let match = tokens.exec(script); match; match = tokens.exec(script)) {
    const [token, backslash, mark, end] = match;
    if (open.at(-1) === '"') {
      if (token === '"') open.pop();
      else if (token === '$(') open.push('(');
      else if (token[0] !== '\\') tokens.lastIndex = match.index + 1;
    } else if (token === "'") {
      tokens.lastIndex = script.indexOf("'", tokens.lastIndex) + 1;
      if (tokens.lastIndex === 0) return 'single';
    } else if (['"', '(', '$('].includes(token)) open.push(token.slice(-1));
    else if (token === ')') open.pop();
    else if (end) documents.push({ end, isLiteral: Boolean(backslash || mark) });
    else if (token === '\n') {
      for (const document of documents) {
        const last = new RegExp(`^\\t*${document.end}\\n`, 'gm');
        last.lastIndex = tokens.lastIndex;
        if (!last.test(script)) return document.isLiteral ? 'literal document' : 'document';
        tokens.lastIndex = last.lastIndex;
      }
      documents = [];
    }
  }
  return open.at(-1) === '"' ? 'double' : 'none';
}

/** The `env` of an application or of an action. */
export class Variables {
  readonly #values = new Map<string, { value: ReturnType<typeof nativeOf>; place: Place }>();
  readonly #outer: Variables | undefined;

  constructor(outer?: Variables) {
    this.#outer = outer;
  }

  get tree(): Tree {
    return Object.fromEntries([...this.#values].map(([name, { value, place }]) => [name, at(place, value)]));
  }

  has(name: string): boolean {
    return this.#values.has(name) || (this.#outer?.has(name) ?? false);
  }

  set(name: string, result: Result, place: Place): void {
    this.#values.set(name, { value: nativeOf(result), place });
  }

  setAll(entries: Map<string, Lazy>, problems: Problems): void {
    for (const [name, { get, place }] of entries) attempt(problems, () => this.set(name, get(), place));
  }

  script(parts: Part[], place: Place): string {
    let script = '';
    for (const part of parts) {
      if (typeof part === 'string') script += part;
      else script += this.#reference(part, quotingAfter(script), parts, place);
    }
    return script;
  }

  /** A line that sets a variable for one script alone. */
  assignment(name: string, result: Result, place: Place): string {
    if (!/^[A-Za-z_]\w*$/.test(name)) refuse(place, 'a variable has only letters, digits and "_" in its name');
    const value = partsOf(result).map((part) =>
      typeof part === 'string' ? part.replace(/["$`\\]/g, '\\$&') : { ...part, unquoted: undefined },
    );
    return this.script([`export ${name}="`, ...value, '"\n'], place);
  }

  #reference(hole: Hole, quoting: Quoting, parts: Part[], place: Place): string {
    if (quoting === 'literal document') {
      const advice = 'take the quotes off its end marker, or pass the value in "shell.env"';
      refuse(place, `cannot put ${hole.name} into a quoted here-document, where no variable is read; ${advice}`);
    }
    const value = (quoting === 'none' || quoting === 'double' ? hole.unquoted : undefined) ?? hole.template;
    // A name that appears anywhere in the script is avoided, since it may be one of the script's own variables.
    const isTaken = (name: string): boolean =>
      this.has(name) || parts.some((part) => typeof part === 'string' && part.includes(name));
    const name =
      [...this.#values].find(([each, { value: held }]) => each.startsWith('VALUE_') && held === value)?.[0] ??
      unusedName(`VALUE_${variableName(hole.name)}`, isTaken);
    this.#values.set(name, { value, place });
    return quoting === 'single' ? `'"\${${name}}"'` : `\${${name}}`;
  }
}
