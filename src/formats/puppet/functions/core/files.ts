import { renderErb } from '../../erb/interpreter.ts';
import { parseErb } from '../../erb/syntax/parser.ts';
import { fail } from '../../errors.ts';
import { bindByName } from '../../evaluate/named-arguments.ts';
import type { BuiltIn, Call, Scope } from '../../evaluate/scope.ts';
import { readBytes, readSource } from '../../modules/files.ts';
import { parseTemplate, type Template } from '../../syntax/parser.ts';
import { inlineSource } from '../../syntax/source.ts';
import { display } from '../../values/display.ts';
import { Binary, flatten, type Hash, Sensitive, type Val } from '../../values/value.ts';
import { type Functions, scoped } from '../define.ts';

type Directory = 'files' | 'templates';

function findFirst({ scope }: Call, names: Val, within: Directory): string | undefined {
  return flatten(names)
    .map((name) => scope.compiler.modules.findFile(display(name), within))
    .find(Boolean);
}

function need(call: Call, names: Val, within: Directory): string {
  const advice = `give an absolute path, or MODULE/NAME for a file in that module's ${within} directory`;
  return findFirst(call, names, within) ?? fail(`cannot find ${flatten(names).map(display).join(' or ')}; ${advice}`);
}

const finder = (within: Directory): BuiltIn =>
  scoped(
    'Variant[String, Array[String]] *$names',
    (call: Call, names: Val[]) => findFirst(call, names, within) ?? null,
  );

function renderEpp(template: Template, args: Hash | null, outer: Scope, name: string): Val {
  const scope = outer.local();
  const output = { text: '', sensitive: false };
  scope.output = output;
  scope.captures = undefined;
  for (const [key, value] of args?.entries() ?? []) {
    if (!template.declaresParameters) scope.variables.set(display(key), value);
    else if (!template.parameters.some((parameter) => parameter.name === key))
      fail(`${name} has no parameter "${display(key)}"`);
  }
  bindByName(template.parameters, (parameter) => args?.get(parameter.name), scope, name);
  scope.compiler.budget.call(() => scope.run(template.body));
  return output.sensitive ? new Sensitive(output.text) : output.text;
}

const EPP = 'String $template, Optional[Hash[String, Any]] $parameters = undef';

export const FILES: Functions = {
  file: scoped('String *$names', (call: Call, names: string[]) => readSource(need(call, names, 'files')).text),
  binary_file: scoped('String $name', (call: Call, name: string) => new Binary(readBytes(need(call, name, 'files')))),
  find_file: finder('files'),
  find_template: finder('templates'),
  module_directory: scoped(
    'Variant[String, Array[String]] *$names',
    ({ scope }: Call, names: Val[]) =>
      flatten(names)
        .map((name) => scope.compiler.modules.directoryOf(display(name)))
        .find(Boolean) ?? null,
  ),
  template: scoped('String *$names', (call: Call, names: string[]) => {
    const render = (name: string): string => {
      const source = call.scope.compiler.once(`source ${name}`, () => readSource(need(call, name, 'templates')));
      return renderErb(
        source,
        call.scope.compiler.once(`erb ${name}`, () => parseErb(source)),
        call.scope,
      );
    };
    return names.map(render).join('');
  }),
  inline_template: scoped('String *$templates', (call: Call, texts: string[]) =>
    texts
      .map((text) => inlineSource(call.name, call.at, text))
      .map((source) => renderErb(source, parseErb(source), call.scope))
      .join(''),
  ),
  epp: scoped(EPP, (call: Call, name: string, args: Hash | null) => {
    const { compiler } = call.scope;
    const template = compiler.once(`epp ${name}`, () =>
      parseTemplate(readSource(need(call, name.endsWith('.epp') ? name : [`${name}.epp`, name], 'templates'))),
    );
    return renderEpp(template, args, compiler.top, `the template ${name}`);
  }),
  inline_epp: scoped(EPP, (call: Call, text: string, args: Hash | null) =>
    renderEpp(parseTemplate(inlineSource(call.name, call.at, text)), args, call.scope, 'the inline template'),
  ),
};
