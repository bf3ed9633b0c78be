// The methods of a template's `scope`. As in Puppet, a template gets the manifest's own arrays and hashes, not copies.
import type { Scope } from '../../evaluate/scope.ts';
import { type Entry, Hash, type Val } from '../../values/value.ts';
import type { Named } from '../objects.ts';
import { argument, listArgument, type Methods, textArgument } from './method.ts';

/** `scope.to_hash`: every variable that is not undef. Reading one key gathers no other fact. */
class Variables extends Hash {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    super();
    this.#scope = scope;
  }

  override get size(): number {
    return this.entries().length;
  }

  override get(key: Val): Val | undefined {
    const isName = typeof key === 'string' && /^[a-z_]\w*$/.test(key);
    return super.get(key) ?? (isName ? this.#scope.find(key) : null) ?? undefined;
  }

  override entries(): Entry[] {
    const namesIn = (scope: Scope | undefined): Val[] =>
      scope ? [...namesIn(scope.outer), ...scope.variables.keys()] : this.#scope.compiler.globals.facts.keys();
    const names = new Set([...namesIn(this.#scope), ...super.entries().map(([key]) => key)]);
    return [...names].map((name): Entry => [name, this.get(name) ?? null]).filter(([, value]) => value !== null);
  }
}

export const SCOPE: Methods<Named> = {
  '[] lookupvar': (_, call) => call.scope.find(textArgument(call)) ?? null,
  'exist? include?': (_, call) => call.scope.find(textArgument(call)) !== undefined,
  call_function: (_, call) => call.callPuppet(textArgument(call), listArgument({ ...call, args: call.args.slice(1) })),
  'setvar []=': (_, call) => {
    call.scope.assign(textArgument(call), argument(call, 1));
    return argument(call, 1);
  },
  to_hash: (_, { scope }) => new Variables(scope),
};
