import { unsupported } from '../erb/methods/method.ts';
import { findMethod, METHODS, methodOf, plainFormOf } from '../erb/methods/methods.ts';
import { isClass, LIBRARIES, Named } from '../erb/objects.ts';
import type { Ruby } from '../erb/syntax/ast.ts';
import { parseErb } from '../erb/syntax/parser.ts';
import type { Place, Source } from '../syntax/source.ts';
import { rubyText } from '../values/display.ts';
import { Regexp } from '../values/rich/regexp.ts';
import type { Findings } from './findings.ts';
import { walk } from './walk.ts';

/** What a template asks of the manifest. An argument that is computed is undefined. */
interface Callbacks {
  call(name: string, args: (string | undefined)[], at: Place): void;
  read(variable: string, at: Place): void;
}

function textOf(node: Ruby | undefined): string | undefined {
  if (node?.kind === 'literal') return rubyText(node.value);
  return node?.kind === 'string' && node.parts.length === 1 ? textOf(node.parts[0]) : undefined;
}

const textsIn = (node: Ruby | undefined): (string | undefined)[] =>
  node?.kind === 'array' ? node.items.map(textOf) : [undefined];

/** Checks an ERB template. The class of a value is not known here, so a method is accepted if any class has it. */
export function checkErb(source: Source, findings: Findings, callbacks: Callbacks): void {
  const template = findings.attempt(undefined, () => parseErb(source));
  const own = new Set<string>();
  walk<Ruby>(template, (node) => node.kind === 'def' && own.add(node.name));

  walk<Ruby>(template, (node) => {
    const at = { source, offset: node.offset };
    const refuse = (what: string): void => findings.probe(at, () => unsupported(what));
    if (node.kind === 'constant' && !isClass(node.name)) refuse(`the constant ${node.name}`);
    if (node.kind === 'variable' && node.name.startsWith('@')) callbacks.read(node.name.slice(1), at);
    if (node.kind === 'string' && node.flags !== undefined)
      findings.attempt(at, () => new Regexp(textOf(node) ?? '', node.flags));
    if (node.kind !== 'call') return;

    const { receiver, name, args } = node;
    const first = textOf(args[0]);
    if (!receiver) {
      if (name === 'require' && !LIBRARIES.includes(first ?? '')) refuse(`the library ${first ?? 'that this names'}`);
      if (!own.has(name) && !methodOf('Kernel', name)) refuse(`the method ${name}`);
    } else if (receiver.kind === 'constant') {
      if (isClass(receiver.name) && !findMethod(new Named('Class', receiver.name), name))
        refuse(`the method ${name} of ${receiver.name}`);
    } else if (receiver.kind === 'call' && receiver.name === 'scope' && !receiver.receiver) {
      if (name.startsWith('function_')) callbacks.call(name.slice('function_'.length), textsIn(args[0]), at);
      else if (name === 'call_function' && first) callbacks.call(first, textsIn(args[1]), at);
      else if ((name === '[]' || name === 'lookupvar') && first) callbacks.read(first, at);
      else if (!findMethod(new Named('Scope', 'scope'), name)) refuse(`the method ${name} of scope`);
    } else if (!Object.keys(METHODS).some((owner) => methodOf(owner, plainFormOf(name) ?? name)))
      refuse(`the method ${name}`);
  });
}
